"""Find out whether a fix that seemed to fail has its pull request after all."""

from dataclasses import replace

from mergemend.chain import concluding
from mergemend.chain.artifacts import Verified
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.fix import ownership
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import Forge, FullForge
from mergemend.outcomes import Outcome
from mergemend.text import markers
from mergemend.text.markdown import span

_UNSURE = (Outcome.INFRA, Outcome.ARTIFACT_MISSING)


def conclude(run: Run, services: Services) -> State:
    return concluding.look_for_lost_work(run, services, _UNSURE, _look_for_the_pull_request)


def _look_for_the_pull_request(run: Run, forge: Forge, verified: Verified | None) -> None:
    if not (verified and verified.commit and isinstance(forge, FullForge)):
        return
    branch = ownership.branch(run.request.number)
    try:
        pull = forge.pull_request_from(branch)
    except ForgeError:
        pull = None
    if pull and markers.read(pull.body).get("run") == run.id:
        run.delivery = replace(run.delivery, pull_request=pull.url)
        run.end(Outcome.OPENED, f"Opened {pull.url}.")
    else:
        concluding.leave_doubt(run, f"The fix may have been pushed to {span(branch)}.")
