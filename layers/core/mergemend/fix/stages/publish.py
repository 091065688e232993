"""Push to mergemend's own branch under a lease, and open its pull request or update the one that is open."""

from dataclasses import replace

from mergemend.chain import publishing
from mergemend.chain.publishing import Publisher, PushFailure
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.fix.artifacts import Prepared
from mergemend.forges.models import ForgeError, NewPullRequest, PullRequest
from mergemend.forges.patience import patiently
from mergemend.forges.protocol import FullForge
from mergemend.forges.refusals import Cause
from mergemend.git.push import ABSENT
from mergemend.outcomes import Outcome, Stop
from mergemend.text import markers
from mergemend.text.plain import code


def sign(run: Run, services: Services) -> State:
    return publishing.sign(run, services, _after_failure)


def publish(run: Run, services: Services) -> State:
    return publishing.publish(run, services, _push_and_open)


def _push_and_open(run: Run, publisher: Publisher) -> State:
    forge, pinned = publisher.forge, run.commits
    prepared = Prepared.model_validate(publisher.verified.details)
    issue = forge.issue(run.request.number)
    if not issue or not issue.is_open:
        raise Stop(Outcome.CLOSED, "The issue was closed during the run.")
    existing = forge.pull_request_from(pinned.head_branch)
    if existing and existing.auto_merge:
        run.end(Outcome.NEEDS_HUMAN, f"{existing.url} now has auto-merge on, so a new fix could land unseen.")
        return State.KEEP
    if failure := publisher.move_branch(lease=prepared.branch_tip or ABSENT):
        return _after_failure(run, failure)
    body = f"{prepared.body}\n\n{markers.write(run=run.id, commit=run.commit)}"
    new = NewPullRequest(pinned.head_branch, pinned.base_branch, prepared.title, body, prepared.draft)
    try:
        pull = patiently(lambda: _open_or_update(forge, new), repeatable=True)
    except ForgeError as error:
        raise Stop(Outcome.INFRA, f"The pull request could not be opened or updated. {error.reason}") from None
    run.delivery = replace(run.delivery, pull_request=pull.url)
    verb = "Updated" if f"pull/{pull.number}" in run.further_locks else "Opened"
    as_a_draft = ", as a draft" if prepared.draft else ""
    run.end(Outcome.OPENED, f"{verb} {pull.url}{as_a_draft}.")
    return State.CONCLUDE


def _open_or_update(forge: FullForge, new: NewPullRequest) -> PullRequest:
    """This looks before it opens a pull request, so it can be repeated after a reply is lost."""
    if found := forge.pull_request_from(new.head_branch):
        forge.update_pull_request(found.number, new)
        return found
    return forge.open_pull_request(new)


def _after_failure(run: Run, failure: PushFailure) -> State:
    if failure.cause is not Cause.MOVED:
        return publishing.push_failed(run, failure)
    reason = f"Someone changed {code(run.commits.head_branch)} during the run, and mergemend left it as they did."
    run.end(Outcome.NEEDS_HUMAN, reason)
    return State.KEEP
