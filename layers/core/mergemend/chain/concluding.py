"""What Conclude does for every command. A write can land and its reply be lost, so it looks before Report answers."""

from collections.abc import Callable, Collection
from dataclasses import replace

from mergemend import limits
from mergemend.chain import reporting
from mergemend.chain.artifacts import Verified
from mergemend.chain.run import WHOLE_RUN, Run, Verification
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.forges.protocol import Forge
from mergemend.outcomes import Outcome, Stop

Look = Callable[[Run, Forge, Verified | None], None]


def look_for_lost_work(run: Run, services: Services, unsure: Collection[Outcome], look: Look) -> State:
    """After one of the `unsure` outcomes, `look` ends the run anew if it finds the work, or else may leave a doubt."""
    record_is_lost = WHOLE_RUN in run.crash
    may_have_published = bool(run.verification) or record_is_lost
    if not (may_have_published and run.outcome in unsure and reporting.may_comment(run, services.policy)):
        return State.REPORT
    try:
        forge = services.forge(run.request)
        if record_is_lost:
            _recover(run, services, forge)
        look(run, forge, reporting.verified_of(run, services))
    except Stop as stop:
        reporting.crash_if_worth_retrying(run, stop)
        leave_doubt(run, reporting.UNCHECKED)
    return State.REPORT


def leave_doubt(run: Run, doubt: str) -> None:
    assert run.ending
    run.ending = replace(run.ending, doubt=doubt)


def _recover(run: Run, services: Services, forge: Forge) -> None:
    """Find the last attempt that was verified, for a run of which only the input is left."""
    run.admission = replace(run.admission, repository_id=forge.project().id)
    for attempt in range(limits.REPLAYS + 1, 0, -1):
        if verified := reporting.read_verified(run, services, attempt):
            run.verification = Verification(attempt)
            run.usage = verified.result.usage
            return
