"""Push the verified merge under a lease on the pinned head, or send it to be kept where a person can fetch it."""

from mergemend.chain import publishing
from mergemend.chain.publishing import Publisher, PushFailure
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.forges.refusals import Cause
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve.stages.replays import replay, start_again
from mergemend.text import markers
from mergemend.text.plain import redact


def sign(run: Run, services: Services) -> State:
    return publishing.sign(run, services, _after_failure)


def publish(run: Run, services: Services) -> State:
    return publishing.publish(run, services, _push)


def _push(run: Run, publisher: Publisher) -> State:
    forge, pinned = publisher.forge, run.commits
    pull = forge.pull_request(run.request.number)
    if pull and pull.head == run.commit:
        return _pushed(run, publisher)
    if not pull or pull.state != "open" or not pull.head_repository:
        raise Stop(Outcome.CLOSED, "The pull request was closed during the run.")
    if pull.base_branch != pinned.base_branch:
        return start_again(run, "The pull request was given another base during the run.")
    if not publisher.verification.base_was_checked and forge.tip(pinned.base_branch) != pinned.base:
        return State.CHECK_BASE
    if pull.auto_merge and not _was_seen(run, publisher):
        reason = "Auto-merge is on, so a resolution that a model made waits until a person has seen it."
        run.end(Outcome.RESOLVED, reason)
        return State.KEEP
    if failure := publisher.move_branch(lease=pinned.head):
        return _after_failure(run, failure)
    return _pushed(run, publisher)


def _was_seen(run: Run, publisher: Publisher) -> bool:
    """Whether mergemend had shown the model's work before someone with write access asked."""
    made_at, forge = publisher.verified.made_by_model_at, publisher.forge
    if made_at is None:
        return True
    conversation = forge.conversation(run.request.number, False)
    earlier = [comment for comment in conversation if comment.created <= run.started.timestamp()]
    shown_by = [comment.author for comment in earlier if markers.read(comment.body).get("shows") == made_at]
    return run.admission.is_writer and forge.current_user() in shown_by


def _after_failure(run: Run, failure: PushFailure) -> State:
    if failure.branch_is_gone:
        raise Stop(Outcome.CLOSED, "The head branch was deleted during the run.")
    if failure.cause is Cause.MOVED:
        return replay(run)
    return publishing.push_failed(run, failure)


def _pushed(run: Run, publisher: Publisher) -> State:
    run.end(Outcome.PUSHED, "The merge is on the branch.")
    base_has_moved = False
    try:
        base_has_moved = publisher.forge.tip(run.commits.base_branch) != run.commits.base
        publisher.drop_kept()
    except Exception as error:  # Tidying up must not make a good push look like a failure.
        publisher.telemetry.warn("The push was not tidied up after", redact(str(error)))
    return State.CHECK_CONFLICTS if base_has_moved else State.CONCLUDE
