"""For each command: which stage serves a state, and where a run may go from it.

A row imports its stage only when it is asked for, so that a function loads no code of another state or command.
"""

from dataclasses import dataclass

from mergemend.chain.command import Command
from mergemend.chain.services import Stage
from mergemend.chain.states import State


@dataclass(frozen=True)
class Row:
    stage: Stage
    goes_to: set[State]


def row(command: Command, state: State) -> Row:
    """The command's own row for a state, or else the one that all commands share."""
    own_rows = {"resolve": _resolve, "review": _review, "fix": _fix, "help": _help}[command]
    found = own_rows(state) or _shared(state)
    if not found:
        raise LookupError(f"/{command} has no state {state}")
    return found


# fmt: off
def _shared(state: State) -> Row | None:
    match state:
        case State.AUTHORIZE:
            from mergemend.stages.authorize import authorize
            return Row(authorize, {State.LOCK, State.CONCLUDE})
        case State.LOCK:
            from mergemend.stages.turns import lock
            return Row(lock, {State.LOCK, State.PREPARE, State.CONCLUDE})
        case State.RESERVE:
            from mergemend.stages.turns import reserve
            return Row(reserve, {State.RESERVE, State.DISPATCH, State.CONCLUDE})
        case State.DISPATCH:
            from mergemend.stages.dispatch import dispatch
            return Row(dispatch, {State.AGENT})
        case State.KEEP:
            from mergemend.stages.keep import keep
            return Row(keep, {State.CONCLUDE})
        case State.UNLOCK:
            from mergemend.stages.turns import unlock
            return Row(unlock, {State.DONE})
    return None


def _resolve(state: State) -> Row | None:
    match state:
        case State.PREPARE:
            from mergemend.resolve.stages.prepare import prepare
            return Row(prepare, {State.RULES, State.KEEP, State.CONCLUDE})
        case State.RULES:
            from mergemend.resolve.stages.rules import apply_rules
            return Row(apply_rules, {State.VERIFY, State.WARN, State.RESERVE, State.KEEP, State.CONCLUDE})
        case State.WARN:
            from mergemend.resolve.stages.warn import warn
            return Row(warn, {State.RESERVE})
        case State.AGENT:
            from mergemend.resolve.stages.propose import propose
            return Row(propose, {State.VERIFY})
        case State.VERIFY:
            from mergemend.resolve.stages.verify import verify
            return Row(verify, {State.SIGN, State.PUBLISH, State.CONCLUDE})
        case State.SIGN:
            from mergemend.resolve.stages.publish import sign
            return Row(sign, {State.PUBLISH, State.PREPARE, State.KEEP, State.CONCLUDE})
        case State.PUBLISH:
            from mergemend.resolve.stages.publish import publish
            return Row(publish, {State.CHECK_BASE, State.CHECK_CONFLICTS, State.PREPARE, State.KEEP, State.CONCLUDE})
        case State.CHECK_BASE:
            from mergemend.resolve.stages.moved_base import check_base
            return Row(check_base, {State.PUBLISH, State.PREPARE, State.CONCLUDE})
        case State.CHECK_CONFLICTS:
            from mergemend.resolve.stages.moved_base import check_conflicts
            return Row(check_conflicts, {State.CONCLUDE})
        case State.CONCLUDE:
            from mergemend.resolve.stages.conclude import conclude
            return Row(conclude, {State.REPORT})
        case State.REPORT:
            from mergemend.resolve.stages.report import report
            return Row(report, {State.UNLOCK})
    return None


def _review(state: State) -> Row | None:
    match state:
        case State.PREPARE:
            from mergemend.review.stages.prepare import prepare
            return Row(prepare, {State.RESERVE, State.CONCLUDE})
        case State.AGENT:
            from mergemend.review.stages.propose import propose
            return Row(propose, {State.VERIFY})
        case State.VERIFY:
            from mergemend.review.stages.verify import verify
            return Row(verify, {State.PUBLISH, State.CONCLUDE})
        case State.PUBLISH:
            from mergemend.review.stages.publish import publish
            return Row(publish, {State.CONCLUDE})
        case State.CONCLUDE:
            from mergemend.review.stages.conclude import conclude
            return Row(conclude, {State.REPORT})
        case State.REPORT:
            from mergemend.review.stages.report import report
            return Row(report, {State.UNLOCK})
    return None


def _fix(state: State) -> Row | None:
    match state:
        case State.PREPARE:
            from mergemend.fix.stages.prepare import prepare
            return Row(prepare, {State.LOCK, State.RESERVE, State.CONCLUDE})
        case State.AGENT:
            from mergemend.fix.stages.propose import propose
            return Row(propose, {State.VERIFY})
        case State.VERIFY:
            from mergemend.fix.stages.verify import verify
            return Row(verify, {State.SIGN, State.PUBLISH, State.CONCLUDE})
        case State.SIGN:
            from mergemend.fix.stages.publish import sign
            return Row(sign, {State.PUBLISH, State.KEEP, State.CONCLUDE})
        case State.PUBLISH:
            from mergemend.fix.stages.publish import publish
            return Row(publish, {State.KEEP, State.CONCLUDE})
        case State.CONCLUDE:
            from mergemend.fix.stages.conclude import conclude
            return Row(conclude, {State.REPORT})
        case State.REPORT:
            from mergemend.fix.stages.report import report
            return Row(report, {State.UNLOCK})
    return None


def _help(state: State) -> Row | None:
    match state:
        case State.AUTHORIZE:
            from mergemend.stages.authorize import authorize
            return Row(authorize, {State.CONCLUDE})
        case State.CONCLUDE:
            from mergemend.stages.usage import conclude
            return Row(conclude, {State.REPORT})
        case State.REPORT:
            from mergemend.stages.usage import report
            return Row(report, {State.UNLOCK})
    return None
# fmt: on
