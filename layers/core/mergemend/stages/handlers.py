"""Turning a stage into a Lambda handler."""

import importlib
import json
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from aws_lambda_powertools.metrics import MetricUnit

from mergemend.chain.run import Crash, Run
from mergemend.chain.telemetry import logger, measure, redacting_crashes
from mergemend.outcomes import Stop

Work = Callable[[Run], None]
Handler = Callable[[dict[str, Any], object], dict[str, Any]]

# The errors of the state machine's own Fail states, which come after Report and Unlock.
_ALREADY_HANDLED = "mergemend."


def stage(name: str, work: Work | None = None) -> Handler:
    """With no `work`, the run's command supplies it."""

    def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
        with redacting_crashes():
            run = _ended_abruptly(event["detail"]) if "detail-type" in event else Run.model_validate(event)
            if not run:
                return {}
            logger.append_keys(run=run.id, stage=name, attempt=run.attempt)
            started = time.monotonic()
            try:
                (work or of_command(run.request.command, name).run_stage)(run)
            except Stop as stop:
                # The steps that follow an outcome, such as keeping the commit, cannot change it.
                run.end(run.outcome or stop.outcome, run.reason if run.outcome else stop.reason)
            measure("StageSeconds", time.monotonic() - started, MetricUnit.Seconds, stage=name)
            logger.info("finished", next=run.next, outcome=run.outcome)
            return run.model_dump(mode="json")

    return handler


def of_command(command: str, name: str) -> Any:
    """Loaded by name, so that a function imports no code of another stage or command."""
    return importlib.import_module(f"mergemend.{command}.stages.{name}")


def _ended_abruptly(detail: dict[str, Any]) -> Run | None:
    """From EventBridge's notice of an execution that timed out, was stopped or hit a runtime error."""
    if (detail.get("error") or "").startswith(_ALREADY_HANDLED) and detail["status"] == "FAILED":
        return None
    return Run(
        id=detail["name"],
        started=datetime.fromtimestamp(detail["startDate"] / 1000, UTC),
        input=json.loads(detail.get("input") or "null"),
        crash={"execution": Crash(Error=detail["status"], Cause=detail.get("cause"))},
    )
