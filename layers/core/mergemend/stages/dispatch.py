"""Open the run's artifacts to the agent, just before it starts."""

from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State


def dispatch(run: Run, services: Services) -> State:
    run.manifest_url = services.make_manifest(run)
    return State.AGENT
