"""Going back to Prepare when the branches have changed under a run."""

from mergemend import limits
from mergemend.chain.run import Run
from mergemend.chain.states import State
from mergemend.forges.refusals import Cause
from mergemend.outcomes import Outcome


def replay(run: Run) -> State:
    if run.attempt > limits.REPLAYS:
        return give_up(run)
    run.attempt += 1
    return State.PREPARE


def start_again(run: Run, why: str) -> State:
    """Drop the verified commit, and replay. It merges a base that is no longer wanted, so it is not even offered."""
    run.verification = None
    run.notes += (why,)
    return replay(run)


def give_up(run: Run) -> State:
    run.end(Outcome.PUSH_FAILED, Cause.MOVED)
    return State.KEEP if run.commit else State.CONCLUDE
