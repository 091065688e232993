"""What Report does for every command: post one result comment, and count the outcome."""

from collections.abc import Callable
from typing import Any

from mergemend.chain import comments
from mergemend.chain.artifacts import Verified
from mergemend.chain.comments import Message
from mergemend.chain.policy import Policy
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.forges.models import ForgeError
from mergemend.outcomes import Outcome, Stop

# It is given the run, what Verify wrote and the bot's handle. It returns None for a run that needs no comment.
Compose = Callable[[Run, Verified | None, str], Message | None]

UNCHECKED = "Whether anything had been published could not be checked: look at the repository."


def answer(run: Run, services: Services, compose: Compose) -> State:
    try:
        if may_comment(run, services.policy):
            message = compose(run, verified_of(run, services), services.policy.handle)
            if message:
                _post(run, services, message)
    except Stop as stop:
        crash_if_worth_retrying(run, stop)
        services.telemetry.warn("No comment was posted", stop.reason)
        services.telemetry.measure("Unanswered")
    services.telemetry.measure("Runs", outcome=str(run.outcome))
    if run.usage:
        services.telemetry.measure("Tokens", run.usage.tokens)
    return State.UNLOCK


def may_comment(run: Run, policy: Policy) -> bool:
    """A repository that is not served gets no comment, and an operator's own mistake gets none."""
    request = run.valid_request
    if not request or run.is_operators_mistake:
        return False
    return policy.allows(request.forge, request.repository)


def crash_if_worth_retrying(run: Run, stop: Stop) -> None:
    """The answer to a verified result is worth the host's longer retries, if the forge may soon be back."""
    may_pass = isinstance(stop, ForgeError) and (stop.may_pass or stop.status == 429)
    if run.verification and may_pass:
        raise RuntimeError(stop.reason) from None


def what_was_published(run: Run, nothing: str) -> str:
    """The sentence `nothing`, if the run is sure that it published nothing, and otherwise its doubt."""
    if run.ending and run.ending.doubt:
        return run.ending.doubt
    had_work_to_publish = run.commit or (run.verification and run.outcome is Outcome.INFRA)
    if had_work_to_publish and State.CONCLUDE in run.crash:
        return UNCHECKED
    return nothing


def verified_of(run: Run, services: Services) -> Verified | None:
    return read_verified(run, services, run.verification.attempt) if run.verification else None


def read_verified(run: Run, services: Services, attempt: int) -> Verified | None:
    """What Verify wrote, if it can be read. A shorter comment is better than none."""
    try:
        return services.store(run, attempt).find(Verified)
    except OSError as error:
        services.telemetry.warn("The verified result could not be read", str(error))
        return None


def _post(run: Run, services: Services, message: Message) -> None:
    requester = run.request.requester
    is_stranger = run.outcome is Outcome.DENIED or (run.outcome is Outcome.USAGE and not run.admission.is_writer)
    message.marker["outcome"] = run.outcome
    if is_stranger:
        message.marker["requester"] = requester

    def is_posted(marker: dict[str, Any]) -> bool:
        """Someone without write access gets one reply of a kind on a pull request, however often they ask."""
        if is_stranger and (marker.get("outcome"), marker.get("requester")) == (run.outcome, requester):
            return True
        return marker.get("run") == run.id and "outcome" in marker

    comments.post_once(services.forge(run.request), run, message, is_posted)
