"""The outcome of a run that crashed, and what its operator is told."""

import json

from mergemend.chain.run import Crash, Run
from mergemend.outcomes import Outcome
from mergemend.text.plain import redact, shorten

_CRASHES = {
    "authorize": "The requester's permission could not be read.",
    "prepare": "The branches could not be fetched and compared, so their conflict status is unknown.",
    "agent": "The agent's task failed, or ran out of time.",
}
_ABRUPT = {"TIMED_OUT": "The run timed out.", "ABORTED": "The operator stopped the run."}


def settle(run: Run) -> None:
    """Give a run that has no outcome one. A crash after the outcome was reached does not change it."""
    if run.outcome:
        return
    stage, crash = next(iter(run.crash.items()), ("execution", Crash(Error=None, Cause=None)))
    if stage == "execution":
        run.end(Outcome.INFRA, _ABRUPT.get(crash.error or "", "The state machine failed."))
    else:
        run.end(Outcome.INFRA, _CRASHES.get(stage, f"The {stage} stage crashed."))


def advice(run: Run) -> str:
    """The cause of a Failed execution, or nothing for one that should end as Succeeded."""
    if run.outcome is Outcome.USAGE and not (isinstance(run.input, dict) and run.input.get("comment_id")):
        return run.reason
    if not run.outcome or not run.outcome.needs_operator:
        return ""
    crashes = [f"{stage}: {crash.error}: {_message(crash).rstrip('.')}." for stage, crash in run.crash.items()]
    remedy = (
        f"Search the stack's log group for {run.id}, or run `mergemend doctor --stack NAME`."
        ' Then choose "New execution" with the same input, which is always safe. Do not redrive.'
    )
    return " ".join([run.reason, *crashes, remedy])


def _message(crash: Crash) -> str:
    """A Lambda's message or a task's reason for stopping. The rest of a task's cause holds its manifest's URL."""
    try:
        cause = json.loads(crash.cause or "")
        said = cause.get("errorMessage") or cause.get("StoppedReason") or ""
    except (ValueError, AttributeError):
        said = crash.cause or ""
    return shorten(redact(said), 1_000)
