"""Push to mergemend's own branch under a lease, and open its pull request or update the one that is open."""

from mergemend.chain.publishing import Publisher, PushFailure, run_step
from mergemend.chain.run import Run
from mergemend.fix.artifacts import Prepared
from mergemend.forges.models import ForgeError, NewPullRequest, PullRequest
from mergemend.forges.patience import patiently
from mergemend.forges.protocol import FullForge
from mergemend.forges.refusals import Cause
from mergemend.git.push import ABSENT
from mergemend.outcomes import Outcome, Stop
from mergemend.text import markers
from mergemend.text.plain import code


def run_stage(run: Run) -> None:
    run_step(run, _publish, _refused)


def _publish(run: Run, publisher: Publisher) -> None:
    forge, pinned, prepared = publisher.forge, run.commits, Prepared.model_validate(publisher.verified.details)
    issue = forge.issue(run.request.number)
    if not issue or not issue.is_open:
        raise Stop(Outcome.CLOSED, "The issue was closed during the run.")
    if (existing := forge.pull_request_from(pinned.head_branch)) and existing.auto_merge:
        run.end(
            Outcome.NEEDS_HUMAN, f"{existing.url} now has auto-merge on, so a new fix could land unseen.", then="keep"
        )
        return
    body = f"{prepared.body}\n\n{markers.write(run=run.id, commit=run.commit)}"
    new = NewPullRequest(pinned.head_branch, pinned.base_branch, prepared.title, body, prepared.draft)
    if refused := publisher.move_branch(lease=prepared.branch_tip or ABSENT):
        _refused(run, refused)
        return
    try:
        pull = patiently(lambda: _open_or_update(forge, new), repeatable=True)
    except ForgeError as error:
        raise Stop(Outcome.INFRA, f"The pull request could not be opened or updated. {error.reason}") from None
    run.pull_request = pull.url
    verb = "Updated" if f"pull/{pull.number}" in run.locks else "Opened"
    run.end(Outcome.OPENED, f"{verb} {pull.url}{', as a draft' * prepared.draft}.")


def _open_or_update(forge: FullForge, new: NewPullRequest) -> PullRequest:
    """It looks first, so it can be repeated after a reply is lost."""
    if found := forge.pull_request_from(new.head_branch):
        forge.update_pull_request(found.number, new)
        return found
    return forge.open_pull_request(new)


def _refused(run: Run, refused: PushFailure) -> None:
    if refused.cause is Cause.MOVED:
        reason = f"Someone changed {code(run.commits.head_branch)} during the run, and mergemend left it as they did."
        run.end(Outcome.NEEDS_HUMAN, reason, then="keep")
    else:
        run.server_said = refused.said
        run.end(Outcome.PUSH_FAILED, refused.cause, then="keep")
