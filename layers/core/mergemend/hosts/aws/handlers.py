"""The handler of every function that runs stages. The state machine names the state that it calls it for."""

import json
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from mergemend.chain import endings
from mergemend.chain.run import WHOLE_RUN, Crash, Run
from mergemend.chain.states import State
from mergemend.hosts.aws import outdated, telemetry
from mergemend.hosts.aws.services import services_for
from mergemend.stages.step import step

Handler = Callable[[dict[str, Any], object], dict[str, Any]]

# The error of the state machine's own Fail state, which comes after Report and Unlock.
_ALREADY_HANDLED = "mergemend."


def handler_for(function: str, to_close: Sequence[State] = ()) -> Handler:
    """`to_close` are the function's states that end a run which the state machine can no longer take there."""

    def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
        if "state" in event:
            with telemetry.redacting_crashes():
                return _output(*_serve(function, Run.model_validate(event["run"]), [State(event["state"])]))
        if "detail-type" in event:
            with telemetry.redacting_crashes():
                if run := _ended_abruptly(event["detail"]):
                    _serve(function, run, to_close)
                return {}
        outdated.require_closable(event, to_close)
        with telemetry.redacting_crashes():
            output = _output(*_serve(function, outdated.run_of(event), to_close))
        return outdated.updated(event, output)

    return handler


def _serve(function: str, run: Run, states: Sequence[State]) -> tuple[Run, State]:
    services = services_for(run.id)
    following = State.DONE
    for state in states:
        telemetry.logger.append_keys(run=run.id, stage=function, state=state, attempt=run.attempt)
        started = time.monotonic()
        run, following = step(run, state, services)
        telemetry.measure_stage(function, time.monotonic() - started)
        telemetry.logger.info("finished", next=following, outcome=run.outcome)
    return run, following


def _output(run: Run, following: State) -> dict[str, Any]:
    """The run, with what the state machine's choices read and the public keys of an execution's output."""
    public = {
        "outcome": run.outcome,
        "reason": run.reason,
        "commit": run.commit,
        "verdict": run.delivery.verdict,
        "pull_request": run.delivery.pull_request,
    }
    return run.model_dump(mode="json") | public | {"next": following, "failure": _failure(run)}


def _failure(run: Run) -> str:
    """The cause of a Failed execution, or nothing for one that should end as Succeeded."""
    if not endings.has_failed(run):
        return ""
    if run.is_operators_mistake:
        return run.reason
    return (
        f"{endings.cause(run)} Search the stack's log group for {run.id}, or run `mergemend doctor --stack NAME`."
        ' Then choose "New execution" with the same input, which is always safe. Do not redrive.'
    )


def _ended_abruptly(detail: dict[str, Any]) -> Run | None:
    """The run in EventBridge's notice of an execution that timed out, was stopped or hit a runtime error."""
    if (detail.get("error") or "").startswith(_ALREADY_HANDLED) and detail["status"] == "FAILED":
        return None
    return Run(
        id=detail["name"],
        started=datetime.fromtimestamp(detail["startDate"] / 1000, UTC),
        input=json.loads(detail.get("input") or "null"),
        crash={WHOLE_RUN: Crash(Error=detail["status"], Cause=detail.get("cause"))},
    )
