"""`mergemend demo`."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from mergemend.cli import options, output
from mergemend.git.checkout import Checkout
from mergemend.git.process import require_git
from mergemend.outcomes import Outcome, Stop

_ADD_A_MODEL = (
    "No model is set. `/review`, `/fix` and the conflicts that the rules leave need one: add `--model bedrock:ID`, or"
    " `--model openai:NAME` with OPENAI_BASE_URL and OPENAI_API_KEY. Try your own repository with `--repo DIR"
    " --head REV --base REV`."
)


def demo(
    repo: Annotated[Path | None, Option(metavar="DIR", help="A repository to copy. Default: a small sample.")] = None,
    head: Annotated[str | None, Option(metavar="REV", help="With --repo, the pull request's head.")] = None,
    base: Annotated[str | None, Option(metavar="REV", help="With --repo, its base.")] = None,
    comment: Annotated[str | None, Option(metavar="TEXT", help="Default: @mergemend /resolve, or /fix.")] = None,
    issue: Annotated[
        str | None, Option(metavar="TEXT", help="Open an issue with this text, and ask for a fix.")
    ] = None,
    workdir: Annotated[Path | None, Option(metavar="DIR", help="Where to keep origin.git and the logs.")] = None,
    unsandboxed: options.Unsandboxed = False,
    model: options.Model = None,
    no_model: options.NoModel = False,
    agent_command: options.AgentCommand = None,
    evaluator_command: options.EvaluatorCommand = None,
    agent_env: options.AgentEnv = None,
    as_json: options.Json = False,
) -> None:
    """Run the whole chain on this machine, from a signed webhook to a pushed merge."""
    config = options.agent_config(model, no_model, agent_command, evaluator_command, agent_env)
    require_git()
    config = replace(config, allows_checks=unsandboxed)
    if issue is not None and not issue.strip():
        raise Stop(Outcome.USAGE, "`--issue` is empty.")
    if issue and repo:
        base = base or head or "HEAD"
        head = head or base
    source = _source(repo, head, base)
    options.require_embedded_stack()
    from mergemend.local import demo as local

    with ExitStack() as stack:
        if not workdir:
            workdir = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mergemend-")))
        folder = workdir.absolute()
        if folder.exists() and not folder.is_dir():
            raise Stop(Outcome.USAGE, "`--workdir` is not a directory.")
        title = local.make_origin(folder / "origin.git", local.Source(*source) if source else None)
        output.progress("Starting the embedded stack.")
        running = stack.enter_context(local.started(folder, config))
        if issue:
            title, _, body = issue.strip().partition("\n")
            topic = running.project.open_issue(running.forge.user(local.MAINTAINER), title.strip(), body.strip())
        else:
            topic = running.project.open_pull(running.forge.user("contributor"), title, "pr")
        if comment is None:
            comment = "@mergemend /fix" if issue else "@mergemend /resolve"
        output.progress(f"{local.MAINTAINER} comments on {'issue' if issue else 'pull request'} 1: {comment}")
        execution = running.comment(topic, comment, output.entered)
        output.keep_transcripts(running.deployment.transcripts())
        published = running.published()
    if published and not as_json:
        output.say(f"\n{published}")
    output.finish_execution(execution, as_json, "" if config.enabled else _ADD_A_MODEL)


def _source(repo: Path | None, head: str | None, base: str | None) -> tuple[Checkout, str, str] | None:
    if repo is None and head is None and base is None:
        return None
    if repo is None or head is None or base is None:
        raise Stop(Outcome.USAGE, "`--repo`, `--head` and `--base` go together.")
    checkout = Checkout(repo)
    return checkout, checkout.commit(head), checkout.commit(base)
