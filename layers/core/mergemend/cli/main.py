"""The entry point. Every way of failing becomes one line, or one JSON object, and an exit status."""

import signal
import sys
from typing import Annotated

import typer

from mergemend import __version__, signals
from mergemend.cli import bench, context, demo, operator, output, resolve, run
from mergemend.git.process import GitError
from mergemend.outcomes import Outcome, Stop
from mergemend.results import Result

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for command in (
    resolve.resolve,
    resolve.verify,
    demo.demo,
    run.run,
    context.context,
    bench.bench,
    operator.setup,
    operator.doctor,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _options(
    called: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Resolve merge conflicts, and verify the merge before it goes anywhere."""
    if version:
        output.say(f"mergemend {__version__}")
        raise typer.Exit
    if not called.invoked_subcommand:
        typer.echo(called.get_help())
        raise typer.Exit(Outcome.USAGE.exit_status)


def main() -> None:
    try:
        with signals.as_exit():
            sys.exit(app(prog_name="mergemend", standalone_mode=False))
    except Stop as stop:
        failure = Result(stop.outcome, stop.reason)
    except typer.TyperException as error:
        failure = Result(Outcome.USAGE, f"{error.format_message().rstrip('.')}. See `mergemend --help`.")
    except GitError as error:
        failure = Result(Outcome.INFRA, f"git failed: {error}")
    except OSError as error:
        failure = Result(Outcome.INFRA, str(error))
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(128 + signal.SIGINT)
    output.finish(failure, "--json" in sys.argv)
