"""`mergemend run`."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mergemend.cli import options, output
from mergemend.git.process import require_git
from mergemend.outcomes import Outcome, Stop

_COMMANDS = ("resolve", "review", "fix")


def run(
    command: Annotated[str, Argument(metavar="COMMAND", help=f"One of: {', '.join(_COMMANDS)}.")],
    url: Annotated[str, Argument(metavar="URL", help="The pull request, or for fix the issue.")],
    stack: Annotated[str | None, Option(metavar="NAME", help="Start it on this deployed stack, and follow it.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Move no branch, and post no review.")] = False,
    force: Annotated[bool, Option("--force", help="Also push to a Dependabot or Renovate branch.")] = False,
    guidance: Annotated[str, Option(metavar="TEXT", help="What to tell the agent.", show_default=False)] = "",
    forge: options.Forge = None,
    unsandboxed: options.Unsandboxed = False,
    model: options.Model = None,
    no_model: options.NoModel = False,
    agent_command: options.AgentCommand = None,
    evaluator_command: options.EvaluatorCommand = None,
    agent_env: options.AgentEnv = None,
    as_json: options.Json = False,
) -> None:
    """Work on a real pull request: from this machine with your own token, or on a deployed stack."""
    from mergemend.chain import request
    from mergemend.forges.address import parse

    name, address = command.lower().removeprefix("/"), parse(url, forge)
    if name not in _COMMANDS:
        raise Stop(Outcome.USAGE, f"COMMAND must be one of: {', '.join(_COMMANDS)}.")
    if address.on_issue != (name == "fix"):
        wanted = "an issue" if name == "fix" else "a pull request, and that is an issue's"
        raise Stop(Outcome.USAGE, f"`{name}` needs the URL of {wanted}.")
    if address.forge == "aone" and (name != "review" or stack):
        raise Stop(Outcome.USAGE, "On Aone Code, mergemend has only `context`, and `run review` from this machine.")
    where = {"forge": address.forge, "repository": address.repository, "number": address.number}
    asked = request.parse({"command": name, **where, "dry_run": dry_run, "force": force, "guidance": guidance})
    given = asked.model_dump(exclude_defaults=True)
    if stack:
        if model or no_model or agent_command or evaluator_command or agent_env:
            raise Stop(Outcome.USAGE, "With `--stack`, the stack's own parameters choose the model and the agent.")
        from mergemend.operate.connection import connected

        with connected(stack) as found:
            options.require_same_forge(found.parameters, address)
            output.progress(f"Started {(run_id := found.start(given))}. It goes on if you stop following it.")
            execution = found.follow(run_id, output.entered)
        output.finish_execution(execution, as_json)
    config = options.agent_config(model, no_model, agent_command, evaluator_command, agent_env)
    if (config.command or config.evaluator_command) and not unsandboxed:
        reason = "On this machine an external command can read your token. Add `--unsandboxed` if you accept that."
        raise Stop(Outcome.USAGE, reason)
    config = replace(config, allows_checks=unsandboxed)
    token = address.require_token()
    require_git()
    options.require_embedded_stack()
    from mergemend.local.laptop import deployed

    with (
        tempfile.TemporaryDirectory(prefix="mergemend-") as folder,
        deployed(Path(folder), address, token, config) as own,
    ):
        execution = own.follow(own.start(given), output.entered, longest_pause=0.5)
        output.keep_transcripts(own.transcripts())
    output.finish_execution(execution, as_json)
