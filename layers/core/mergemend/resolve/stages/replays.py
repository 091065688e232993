"""Going back to prepare when the branches have changed under a run."""

from mergemend import limits
from mergemend.chain.run import Run
from mergemend.forges.refusals import Cause
from mergemend.outcomes import Outcome


def replay(run: Run) -> None:
    if run.attempt > limits.REPLAYS:
        give_up(run)
    else:
        run.attempt, run.next, run.base_was_checked = run.attempt + 1, "prepare", False


def start_again(run: Run, why: str) -> None:
    """The verified commit merges a base that is no longer wanted, so it must be neither pushed nor offered."""
    run.commit = run.verified_attempt = None
    run.notes.append(why)
    replay(run)


def give_up(run: Run) -> None:
    run.end(Outcome.PUSH_FAILED, Cause.MOVED, then="keep" if run.commit else "report")
