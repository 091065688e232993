"""Push the verified merge under a lease on the pinned head, or keep it where a person can fetch it."""

from mergemend.chain.publishing import Publisher, PushFailure, run_step
from mergemend.chain.run import Run
from mergemend.chain.telemetry import logger
from mergemend.forges.refusals import Cause
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve.stages.replays import replay, start_again
from mergemend.text import markers
from mergemend.text.plain import redact


def run_stage(run: Run) -> None:
    run_step(run, _publish, _refused)


def _publish(run: Run, publisher: Publisher) -> None:
    forge, pinned = publisher.forge, run.commits
    pull = forge.pull_request(run.request.number)
    if pull and pull.head == run.commit:
        _pushed(run, publisher)
    elif not pull or pull.state != "open" or not pull.head_repository:
        raise Stop(Outcome.CLOSED, "The pull request was closed during the run.")
    elif pull.base_branch != pinned.base_branch:
        start_again(run, "The pull request was given another base during the run.")
    elif not run.base_was_checked and forge.tip(pinned.base_branch) != pinned.base:
        run.next = "recheck"
    elif pull.auto_merge and not _was_seen(run, publisher):
        reason = "Auto-merge is on, so a resolution that a model made waits until a person has seen it."
        run.end(Outcome.RESOLVED, reason, then="keep")
    elif refused := publisher.move_branch(lease=pinned.head):
        _refused(run, refused)
    else:
        _pushed(run, publisher)


def _was_seen(run: Run, publisher: Publisher) -> bool:
    """Whether mergemend had shown the model's work before someone with write access asked."""
    made_at, forge = publisher.verified.made_by_model_at, publisher.forge
    if made_at is None:
        return True
    earlier = (
        each for each in forge.conversation(run.request.number, False) if each.created <= run.started.timestamp()
    )
    shown = (each.author for each in earlier if markers.read(each.body).get("shows") == made_at)
    return run.is_writer and forge.current_user() in shown


def _refused(run: Run, refused: PushFailure) -> None:
    if refused.branch_is_gone:
        run.end(Outcome.CLOSED, "The head branch was deleted during the run.")
    elif refused.cause is Cause.MOVED:
        replay(run)
    else:
        run.server_said = refused.said
        run.end(Outcome.PUSH_FAILED, refused.cause, then="keep")


def _pushed(run: Run, publisher: Publisher) -> None:
    run.end(Outcome.PUSHED, "The merge is on the branch.")
    try:
        if publisher.forge.tip(run.commits.base_branch) != run.commits.base:
            run.next = "recheck"
        publisher.drop_kept()
    except Exception as error:  # Tidying up must not make a good push look like a failure.
        logger.warning("not tidied up after the push", reason=redact(str(error)))
