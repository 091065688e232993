"""Find out whether a review that seemed to fail was posted after all."""

from contextlib import suppress
from dataclasses import replace

from mergemend.chain import concluding
from mergemend.chain.artifacts import Verified
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import Forge
from mergemend.outcomes import Outcome
from mergemend.review.stages.publish import posted_summary
from mergemend.text import markers

_UNSURE = (Outcome.INFRA, Outcome.ARTIFACT_MISSING, Outcome.CLOSED)


def conclude(run: Run, services: Services) -> State:
    return concluding.look_for_lost_work(run, services, _UNSURE, _look_for_the_review)


def _look_for_the_review(run: Run, forge: Forge, verified: Verified | None) -> None:
    if not verified or not verified.details:
        return
    summary = None
    with suppress(ForgeError):
        summary = posted_summary(run, forge, forge.context(run.request.number))
    if summary:
        run.comments = (summary,)
        run.delivery = replace(run.delivery, verdict=markers.read(summary).get("verdict", ""))
        run.end(Outcome.REVIEWED, "The review was posted.")
    elif run.outcome is not Outcome.CLOSED:
        concluding.leave_doubt(run, "The review may have been posted in part.")
