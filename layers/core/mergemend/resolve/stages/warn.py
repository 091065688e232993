"""Tell the requester, before a model is paid, that the push will probably be refused."""

from mergemend.chain import comments
from mergemend.chain.comments import Message
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.outcomes import Stop


def warn(run: Run, services: Services) -> State:
    message = Message("The push will probably be refused", [run.commits.warning], marker={"warning": True})
    try:
        comments.post_once(services.forge(run.request), run, message, lambda marker: marker.get("run") == run.id)
    except Stop as stop:
        services.telemetry.warn("No warning was posted", stop.reason)
    return State.RESERVE
