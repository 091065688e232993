"""`mergemend setup` and `mergemend doctor`."""

import threading
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from mergemend.cli import options, output
from mergemend.outcomes import Outcome
from mergemend.results import Result
from mergemend.text.plain import count

_PUBLIC_FORGES = {"GitHubUrl": "https://github.com", "GitLabUrl": "https://gitlab.com"}


def setup(
    stack: Annotated[str, Option(metavar="NAME", help="The deployed stack.")] = "mergemend",
    org: Annotated[str | None, Option(metavar="NAME", help="The App's owner. Default: your own account.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace the stack's GitHub credentials.")] = False,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the page to open.")] = False,
) -> None:
    """Create the GitHub App, and store its keys in the stack."""
    import webbrowser

    from mergemend.operate.connection import connected
    from mergemend.operate.registration import create_app

    def show(page: str) -> None:
        output.progress(f"Open {page} in a browser on this machine, and confirm the App on GitHub.")
        if not no_browser:
            # A browser in the terminal would not return before the page is served.
            threading.Thread(target=webbrowser.open, args=(page,), daemon=True).start()

    with connected(stack) as found:
        install = create_app(found, org, replace, show)
    output.say(f"The App is made, and its keys are stored.\nInstall it on your repositories: {install}")
    output.say(f"Then run: mergemend doctor --stack {stack} --repo OWNER/NAME")


def doctor(
    directory: options.Directory = Path(),
    stack: Annotated[str | None, Option(metavar="NAME", help="A deployed stack to check.")] = None,
    repo: Annotated[str | None, Option(metavar="OWNER/NAME", help="A repository, by name or URL.")] = None,
    model: options.Model = None,
    no_model: options.NoModel = False,
    agent_command: options.AgentCommand = None,
    evaluator_command: options.EvaluatorCommand = None,
    as_json: options.Json = False,
) -> None:
    """Check git, the settings, the model and a stack, and say how to mend what fails."""
    from mergemend.forges.address import parse_repository
    from mergemend.operate import checks
    from mergemend.operate.connection import connected

    config = options.agent_config(model, no_model, agent_command, evaluator_command, None)
    show = output.progress if as_json else output.say
    done = []
    with connected(stack) if stack else nullcontext() as found:
        urls = found.parameters if found else _PUBLIC_FORGES
        address = None
        if repo:
            address = parse_repository(repo, urls["GitHubUrl"].rstrip("/"), urls["GitLabUrl"].rstrip("/"))
        if found and address:
            options.require_same_forge(found.parameters, address)
        for check in checks.run_all(directory, config, found, address):
            done.append(check)
            mark = "ok  " if check.passed else "FAIL"
            show(f"{mark} {check.name}: {check.detail}")
    failed = [check for check in done if not check.passed]
    if failed:
        result = Result(Outcome.REJECTED, f"{count(len(failed), 'check')} failed.")
    else:
        result = Result(Outcome.ACCEPTED, "All is well.")
    output.finish(result, as_json, checks=[asdict(check) for check in done])
