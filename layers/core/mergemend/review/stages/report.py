"""A review is its own result comment. Any other ending gets one here."""

from contextlib import suppress

from mergemend.chain import comments
from mergemend.chain.artifacts import Verified
from mergemend.chain.comments import Message
from mergemend.chain.run import Run
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import Forge
from mergemend.outcomes import Outcome
from mergemend.review.stages.publish import posted_summary
from mergemend.text import markers
from mergemend.text.markdown import clean


def compose(run: Run, forge: Forge, verified: Verified | None, handle: str) -> Message | None:
    said = "No review was posted."
    if run.outcome is not Outcome.REVIEWED and verified and verified.details:
        said = "The review may have been posted in part."
        with suppress(ForgeError):
            if summary := posted_summary(run, forge, forge.context(run.request.number)):
                run.comments, run.verdict = [summary], markers.read(summary).get("verdict", "")
                run.end(Outcome.REVIEWED, "The review was posted.")
    if run.outcome is Outcome.REVIEWED or run.request.dry_run:
        return None
    if run.outcome is Outcome.UNRESOLVED:
        return Message("Not reviewed", [clean(run.reason), verified.sections.get("said", "") if verified else "", said])
    return comments.shared(run, handle, "No review was posted." if run.outcome is Outcome.CLOSED else said)
