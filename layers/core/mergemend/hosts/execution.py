"""What the person who started a run is told of it, on any host."""

from dataclasses import dataclass, field, replace

from mergemend.chain.artifacts import Verified
from mergemend.chain.run import Run
from mergemend.forges.context import Inline
from mergemend.outcomes import Outcome
from mergemend.results import Result
from mergemend.review.artifacts import Judged


@dataclass
class Execution:
    status: str  # in the words of Step Functions, such as SUCCEEDED and FAILED
    result: Result
    seconds: float
    states: list[str]
    comments: list[str] = field(default_factory=list)
    # A review's comments on lines. After a dry run, these are the ones that it would have posted.
    inline: list[Inline] = field(default_factory=list)
    # For the operator of a run that failed.
    cause: str = ""


def result_of(run: Run, verified: Verified | None) -> Result:
    """What Verify found, with the ending that the run came to after it."""
    outcome = run.outcome
    assert outcome, "only a run that has ended has a result"
    if verified and outcome is not Outcome.NO_CONFLICT:
        found = verified.result
    else:
        found = Result(outcome, run.reason, usage=run.usage)
    # Verify's own reason for a refusal is the fuller one, since it has what the model said.
    ended_at_verify = found.outcome is outcome and outcome is not Outcome.RESOLVED
    return replace(
        found,
        outcome=outcome,
        reason=found.reason if ended_at_verify else run.reason,
        commit=run.commit,
        verdict=run.delivery.verdict,
        pull_request=run.delivery.pull_request,
    )


def inline_of(run: Run, verified: Verified | None) -> list[Inline]:
    """A review's findings on lines, without those that the forge refused there and that are in the summary."""
    if not verified or run.outcome is not Outcome.REVIEWED:
        return []
    in_summary = {line for comment in run.comments for line in comment.split("\n")}
    placed = Judged.model_validate(verified.details).placed
    return [each.inline for each in placed if f"- {each.listed}" not in in_summary]
