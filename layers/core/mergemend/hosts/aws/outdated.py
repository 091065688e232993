"""Ending a run of version 1, which began before the stack's update and still follows the earlier state machine.

That machine names no state, and may lack steps that today's stages count on, so its run does no more work. Each
function fails with `Outdated`, its catchers lead to the report and unlock functions, and those two close the run.
"""

from collections.abc import Sequence
from typing import Any

from mergemend.chain.run import Run
from mergemend.chain.states import State

_READ_AFTER_CLOSING = ("outcome", "reason", "commit", "verdict", "pull_request", "comments", "failure")


class Outdated(Exception):
    """The state machine does not retry on this name."""


def require_closable(flat: dict[str, Any], to_close: Sequence[State]) -> None:
    is_for_a_warning = flat.get("next") == "warn" and not flat.get("crash")
    # The report function may have been in the middle of its own update. A failed unlock has EventBridge call both.
    is_unanswered = State.UNLOCK in to_close and "report" in flat.get("crash", {})
    if not to_close or is_for_a_warning or is_unanswered:
        raise Outdated("the stack was updated during this run")


def run_of(flat: dict[str, Any]) -> Run:
    """Version 1 has the fields of today's parts side by side, under the same names."""
    parts = {"version": 2, "admission": flat, "delivery": flat}
    if flat.get("verified_attempt"):
        parts["verification"] = flat | {"attempt": flat["verified_attempt"]}
    if flat.get("outcome"):
        parts["ending"] = flat
    return Run.model_validate(flat | parts)


def updated(flat: dict[str, Any], output: dict[str, Any]) -> dict[str, Any]:
    return flat | {name: output[name] for name in _READ_AFTER_CLOSING}
