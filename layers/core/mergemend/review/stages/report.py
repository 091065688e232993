"""A review is its own result comment. Any other ending gets one here."""

from mergemend.chain import comments, reporting
from mergemend.chain.artifacts import Verified
from mergemend.chain.comments import Message
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.outcomes import Outcome
from mergemend.text.markdown import clean


def report(run: Run, services: Services) -> State:
    return reporting.answer(run, services, _compose)


def _compose(run: Run, verified: Verified | None, handle: str) -> Message | None:
    if run.outcome is Outcome.REVIEWED or run.request.dry_run:
        return None
    posted = reporting.what_was_published(run, "No review was posted.")
    if run.outcome is Outcome.UNRESOLVED:
        said = verified.sections.get("said", "") if verified else ""
        return Message("Not reviewed", [clean(run.reason), said, posted])
    return comments.shared(run, handle, posted)
