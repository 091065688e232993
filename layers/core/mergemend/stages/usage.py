"""The last stages of `/help`, and of an input that is not valid."""

from mergemend.chain import comments, reporting
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State


def conclude(_run: Run, _services: Services) -> State:
    """Such a run publishes nothing, so there is no lost work to look for."""
    return State.REPORT


def report(run: Run, services: Services) -> State:
    return reporting.answer(run, services, lambda run, _verified, handle: comments.shared(run, handle))
