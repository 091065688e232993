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
    """Run the agent's command, and return its summary. What it staged is in the workspace."""
    if failure := _run(session, "agent", session.config.command, workspace, context, session.seconds_left()):
        # This raises OutOfTime if it was the budget that ended the agent.
        session.seconds_left()
        raise Stop(Outcome.INFRA, session.redacted(f"The agent {failure}"))
    declined = output_file(workspace, "failure.md")
    if declined is not None:
        said = shorten(session.redacted(declined.strip()), 2_000) or "It gave no reason."
        raise Stop(Outcome.UNRESOLVED, f"The agent declined:\n\n{said}")
    return session.redacted(output_file(workspace, "summary.md") or "").strip()


def staged_tree(workspace: Workspace, parents: list[str]) -> str:
    """The tree that the agent staged. Raises Stop if it is unfinished or cannot be used."""
    try:
        unmerged = list(dict.fromkeys(stage.path for stage in workspace.checkout.unmerged()))
        if unmerged:
            raise Stop(Outcome.UNRESOLVED, f"The agent left {', '.join(map(code, unmerged[:10]))} unmerged.")
        return workspace.staged_tree(parents)
    except (BadBundle, GitError) as error:
        raise Rejected([Diagnostic("objects", "", f"What the agent staged cannot be used: {error}.")]) from None


def start_evaluator(session: Session, workspace: Workspace, context: str) -> None:
    """Run the evaluator's command to its end. Raises NoVerdict if it fails.

    It gets a new output folder, so that no file that an agent or a check left can pass for a verdict.
    """
    workspace.renew_output()
    try:
        # One hung evaluator may not use up the time of the rounds after it.
        seconds = min(session.seconds_left(), session.budget.seconds / 3)
    except OutOfTime as stop:
        raise NoVerdict(stop.reason) from None
    if failure := _run(session, "evaluator", session.config.evaluator_command, workspace, context, seconds):
        raise NoVerdict(f"It {failure}")


def run_evaluator(session: Session, workspace: Workspace, context: str) -> Verdict:
    """Run the evaluator's command, and read the verdict that it wrote. Raises NoVerdict."""
    start_evaluator(session, workspace, context)
    written = output_file(workspace, "verdict.json")
    if written is None:
        raise NoVerdict("It wrote no `verdict.json`.")
    verdict = _only_verdict(written)
    if verdict not in ("APPROVED", "NEEDS_REVISION"):
        raise NoVerdict(f"Its `verdict.json` is not `APPROVED` or `NEEDS_REVISION`: {code(written[:100])}")
    return Verdict(verdict == "APPROVED", output_file(workspace, "feedback.md") or "")


def _only_verdict(written: str) -> object:
    """The value of `verdict` in a JSON object that has that key exactly once. None for any other text."""
    if not written.lstrip().startswith("{"):
        return None
    try:
        # It is read as pairs, because a dict would hide that a key stands twice.
        pairs = json.loads(written, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return None
    verdicts = [value for key, value in pairs if key == "verdict"]
    return verdicts[0] if len(verdicts) == 1 else None


def output_json(workspace: Workspace, name: str, shape: type[Given]) -> Given | None:
    """A JSON file that the command wrote, or None if it is missing or not of that shape."""
    try:
        return shape.model_validate_json(output_file(workspace, name) or "")
    except ValidationError:
        return None


def output_file(workspace: Workspace, name: str) -> str | None:
    """The text of a file that the command wrote, or None if there is none.

    No link is followed: that would read, with this process's rights, whatever the command pointed it at.
    """
    path = workspace.output / name
    without_links = workspace.root.resolve() / workspace.output.name / name
    if path.resolve() != without_links or not path.is_file():
        return None
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(limits.REPORT_BYTES // 8)


def _run(
    session: Session, role: str, command: Sequence[str], workspace: Workspace, context: str, seconds: float
) -> str | None:
    """Run a command under the contract. Returns how it failed, as the end of a sentence, or None if it did not."""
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
    last_line = session.redacted(ended.output).strip().rpartition("\n")[2]
    how = f"was ended by signal {-ended.status}" if ended.status < 0 else f"exited with status {ended.status}"
    return f"{how}: {code(last_line[-300:])}" if last_line else f"{how}."
