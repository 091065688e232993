"""One result comment for every run, and the outcome's metric."""

from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from mergemend.chain import comments, endings
from mergemend.chain.artifacts import Verified
from mergemend.chain.comments import Message
from mergemend.chain.environment import AllowList, Handle
from mergemend.chain.run import Run
from mergemend.chain.store import Store
from mergemend.chain.telemetry import logger, measure
from mergemend.chain.tokens import forge_for
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import Forge
from mergemend.outcomes import Outcome, Stop
from mergemend.stages.handlers import of_command


def report(run: Run) -> None:
    if run.next == "warn" and not run.crash:
        _warn(run)
        return
    endings.settle(run)
    try:
        if _may_comment(run):
            _comment(run, forge_for(run.request))
    except Stop as stop:
        # A verified result is worth the state machine's longer retries. A failed comment never changes the outcome.
        if run.verified_attempt and isinstance(stop, ForgeError) and (stop.may_pass or stop.status == 429):
            raise RuntimeError(stop.reason) from None
        logger.error("no comment was posted", reason=stop.reason)
        measure("Unanswered")
    measure("Runs", outcome=str(run.outcome))
    if run.usage:
        measure("Tokens", run.usage.tokens)


def _warn(run: Run) -> None:
    message = Message("The push will probably be refused", [run.warning], marker={"warning": True})
    run.next = "reserve"
    try:
        comments.post_once(forge_for(run.request), run, message, lambda marker: marker.get("run") == run.id)
    except Stop as stop:
        logger.warning("no warning was posted", reason=stop.reason)


def _may_comment(run: Run) -> bool:
    """Not on a repository that the stack does not serve, and not for a mistake made in the console."""
    try:
        request = run.request
    except Stop:
        return False
    typed_by_hand = run.outcome is Outcome.USAGE and not request.comment_id
    return AllowList.read().allows(request.forge, request.repository) and not typed_by_hand


def _comment(run: Run, forge: Forge) -> None:
    request, handle = run.request, Handle.read().name
    if request.command == "help":
        message: Message | None = comments.shared(run, handle)
    else:
        message = of_command(request.command, "report").compose(run, forge, _verified(run, forge), handle)
    if not message:
        return
    message.marker |= {"outcome": run.outcome}
    is_stranger = run.outcome is Outcome.DENIED or (run.outcome is Outcome.USAGE and not run.is_writer)
    if is_stranger:
        message.marker |= {"requester": request.requester}

    def is_posted(marker: dict[str, Any]) -> bool:
        """Someone without write access gets one reply of a kind on a pull request, however often they ask."""
        if is_stranger and (marker.get("outcome"), marker.get("requester")) == (run.outcome, request.requester):
            return True
        return marker.get("run") == run.id and "outcome" in marker

    comments.post_once(forge, run, message, is_posted)


def _verified(run: Run, forge: Forge) -> Verified | None:
    """Without it the comment is shorter, which is better than none."""
    try:
        if "execution" in run.crash:
            run.repository_id = forge.project().id
            run.verified_attempt, verified = Store(run).last_verified() or (None, None)
            run.usage = verified.result.usage if verified else None
            return verified
        return Store(run, run.verified_attempt).find(Verified) if run.verified_attempt else None
    except (ClientError, BotoCoreError) as error:
        logger.error("the verified result could not be read", reason=str(error))
        return None
