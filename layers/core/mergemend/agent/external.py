"""The contract with `--agent-command` and `--evaluator-command`. docs/agents.md describes it for their authors."""

import json
from collections.abc import Sequence

from pydantic import ValidationError

from mergemend import limits
from mergemend.agent import process
from mergemend.agent.rounds import NoVerdict, Rejected, Verdict
from mergemend.agent.session import OutOfTime, Session
from mergemend.agent.tools import Given
from mergemend.agent.workspace import Workspace
from mergemend.git.bundle import BadBundle
from mergemend.git.process import GitError
from mergemend.outcomes import Outcome, Stop
from mergemend.results import Diagnostic
from mergemend.text.plain import code, shorten


def run_agent(session: Session, workspace: Workspace, context: str) -> str:
    """The agent's summary. What it staged is in the workspace."""
    if failure := _run(session, "agent", session.config.command, workspace, context, session.seconds_left()):
        session.seconds_left()
        raise Stop(Outcome.INFRA, session.redacted(f"The agent {failure}"))
    declined = output_file(workspace, "failure.md")
    if declined is not None:
        said = shorten(session.redacted(declined.strip()), 2_000) or "It gave no reason."
        raise Stop(Outcome.UNRESOLVED, f"The agent declined:\n\n{said}")
    return session.redacted(output_file(workspace, "summary.md") or "").strip()


def staged_tree(workspace: Workspace, parents: list[str]) -> str:
    try:
        if left := list(dict.fromkeys(stage.path for stage in workspace.checkout.unmerged())):
            raise Stop(Outcome.UNRESOLVED, f"The agent left {', '.join(map(code, left[:10]))} unmerged.")
        return workspace.staged_tree(parents)
    except (BadBundle, GitError) as error:
        raise Rejected([Diagnostic("objects", "", f"What the agent staged cannot be used: {error}.")]) from None


def start_evaluator(session: Session, workspace: Workspace, context: str) -> None:
    """In a new output folder, so that no file that an agent or a check left can pass for a verdict."""
    workspace.renew_output()
    try:
        # One hung evaluator may not use up the time of the rounds after it.
        seconds = min(session.seconds_left(), session.budget.seconds / 3)
    except OutOfTime as stop:
        raise NoVerdict(stop.reason) from None
    if failure := _run(session, "evaluator", session.config.evaluator_command, workspace, context, seconds):
        raise NoVerdict(f"It {failure}")


def run_evaluator(session: Session, workspace: Workspace, context: str) -> Verdict:
    start_evaluator(session, workspace, context)
    written = output_file(workspace, "verdict.json")
    if written is None:
        raise NoVerdict("It wrote no `verdict.json`.")
    try:
        (verdict,) = (value for key, value in json.loads(written, object_pairs_hook=tuple) if key == "verdict")
    except (ValueError, TypeError, RecursionError):
        verdict = None
    if verdict not in ("APPROVED", "NEEDS_REVISION") or not written.lstrip().startswith("{"):
        raise NoVerdict(f"Its `verdict.json` is not `APPROVED` or `NEEDS_REVISION`: {code(written[:100])}")
    return Verdict(verdict == "APPROVED", output_file(workspace, "feedback.md") or "")


def output_json(workspace: Workspace, name: str, shape: type[Given]) -> Given | None:
    try:
        return shape.model_validate_json(output_file(workspace, name) or "")
    except ValidationError:
        return None


def output_file(workspace: Workspace, name: str) -> str | None:
    """Never through a link: that would read, with this process's rights, whatever the command pointed it at."""
    path = workspace.output / name
    if path.resolve() != workspace.root.resolve() / workspace.output.name / name or not path.is_file():
        return None
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(limits.REPORT_BYTES // 8)


def _run(
    session: Session, role: str, command: Sequence[str], workspace: Workspace, context: str, seconds: float
) -> str | None:
    """How it failed, as the end of a sentence."""
    workspace.hide_agent_settings()
    context_file = workspace.root / "context.md"
    context_file.write_text(context, encoding="utf-8")
    environment = process.scrubbed_environment(workspace.home, session.config.passed_names)
    environment |= {"MERGEMEND_CONTEXT": str(context_file), "MERGEMEND_OUTPUT": str(workspace.output)}
    session.record(role, "brief", context)
    try:
        ended = process.run(command, workspace.work, environment, seconds)
    except OSError as error:
        return f"command {code(command[0])} could not start: {error.strerror}."
    session.record(role, "ended", {"status": ended.status, "output": ended.output})
    if ended.status == 0:
        return None
    if ended.status is None:
        return f"was stopped after {seconds:.0f} seconds."
    last = session.redacted(ended.output).strip().rpartition("\n")[2][-300:]
    how = f"was ended by signal {-ended.status}" if ended.status < 0 else f"exited with status {ended.status}"
    return how + (f": {code(last)}" if last else ".")
