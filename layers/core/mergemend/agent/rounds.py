"""Work, then a second opinion, until that is an approval. Anything that is not an approval is not one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from mergemend.agent.session import OutOfTime, Session
from mergemend.outcomes import Outcome, Stop
from mergemend.results import Diagnostic, Result
from mergemend.text.plain import count, shorten

Work = TypeVar("Work")

_UNJUDGED = "The evaluator gave no verdict, which counts as NEEDS_REVISION. Check the work and hand it in again."


@dataclass(frozen=True)
class Verdict:
    approved: bool
    feedback: str = ""


class NoVerdict(Exception):
    """The evaluator crashed, hung, or said something that is not a verdict."""


class Rejected(Stop):
    """A violation that only the agent's own process can see, such as the value of its key."""

    def __init__(self, violations: list[Diagnostic]) -> None:
        super().__init__(Outcome.REJECTED, "The verifier refused it.")
        self.violations = violations


def stopped(session: Session, stop: Stop) -> Result:
    """The result of an agent's run that a Stop ended. The ending goes into the transcript too."""
    session.record("mergemend", stop.outcome.value, stop.reason)
    refused = stop.violations if isinstance(stop, Rejected) else []
    return Result(stop.outcome, stop.reason, violations=refused, usage=session.usage)


def until_approved(
    session: Session, rounds: int, work: Callable[[str], Work], judge: Callable[[Work], Verdict]
) -> Work:
    """The first attempt that `judge` approves. Raises Stop if the rounds run out before that.

    `work` gets the feedback on its last attempt, which is empty at first.
    """
    feedback = ""
    failure = ""  # why the evaluator last gave no verdict
    last: Verdict | None = None
    try:
        for _ in range(rounds):
            attempt = work(feedback)
            try:
                last = judge(attempt)
            except NoVerdict as error:
                failure = str(error)
                session.record("evaluator", "no verdict", failure)
                feedback = _UNJUDGED
                continue
            session.record("evaluator", "verdict", last)
            if last.approved:
                return attempt
            feedback = last.feedback.strip() or "The evaluator asked for a revision and gave no details."
    except OutOfTime:
        # If the evaluator has only ever failed, that is the cause to report, and not the time.
        if last or not failure:
            raise
    if not last:
        raise Stop(Outcome.INFRA, session.redacted(f"The evaluator never gave a verdict. {failure}"))
    said = shorten(last.feedback.strip(), 5_000) or "It gave no details."
    reason = f"It was not approved in {count(rounds, 'round')}. The last feedback:\n\n{said}"
    raise Stop(Outcome.UNRESOLVED, session.redacted(reason))
