"""Keep a verified commit that reached no branch, so that the work is not lost."""

from mergemend.chain.publishing import Publisher
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State


def keep(run: Run, services: Services) -> State:
    # A review comes here too when Publish crashes, and has no commit.
    if run.commit:
        Publisher(run, services).keep()
    return State.CONCLUDE
