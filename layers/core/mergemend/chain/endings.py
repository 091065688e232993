"""The ending of a run that crashed, and what its operator is told of the crash."""

import json

from mergemend.chain.run import WHOLE_RUN, Crash, Ending, Run
from mergemend.chain.states import State
from mergemend.outcomes import Outcome
from mergemend.text.plain import redact, shorten

# The error of a stage that was given a run from before an update.
OUTDATED = "Outdated"

_BY_ERROR = {
    "TIMED_OUT": "The run timed out.",
    "ABORTED": "The operator stopped the run.",
    OUTDATED: "mergemend was updated during the run, which could not go on. It is safe to ask again.",
}
_BY_STATE = {
    WHOLE_RUN: "The state machine failed.",
    State.AUTHORIZE: "The requester's permission could not be read.",
    State.PREPARE: "The branches could not be fetched and compared, so their conflict status is unknown.",
    State.AGENT: "The agent's task failed, or ran out of time.",
}


def after_crash(run: Run) -> Ending | None:
    """The ending that the run's first crash gives it. A warning that crashed ends nothing."""
    for state, crash in run.crash.items():
        if state != State.WARN:
            usual = _BY_STATE.get(state, f"The {state.replace('_', ' ')} stage crashed.")
            return Ending(Outcome.INFRA, _BY_ERROR.get(crash.error or "", usual))
    return None


def has_failed(run: Run) -> bool:
    """Whether the run's operator has something to mend."""
    return run.is_operators_mistake or bool(run.outcome and run.outcome.needs_operator)


def cause(run: Run) -> str:
    """The run's reason, and what each crash said. It is for the operator, and never for a comment."""
    crashes = [f"{state}: {crash.error}: {_message(crash).rstrip('.')}." for state, crash in run.crash.items()]
    return " ".join([run.reason, *crashes])


def _message(crash: Crash) -> str:
    """A function's message, or a task's reason for stopping. The rest of a task's cause holds its manifest's URL."""
    try:
        parts = json.loads(crash.cause or "")
        said = parts.get("errorMessage") or parts.get("StoppedReason") or ""
    except (ValueError, AttributeError):
        said = crash.cause or ""
    return shorten(redact(said), 1_000)
