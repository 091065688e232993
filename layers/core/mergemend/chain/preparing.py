"""What Prepare does for every command: read the settings, fetch the commits, and pin them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from mergemend import settings
from mergemend.chain.policy import Policy
from mergemend.chain.run import Pinned, Signing
from mergemend.forges.models import Access, Project, PullRequest
from mergemend.forges.protocol import Forge, FullForge
from mergemend.git import fetch
from mergemend.git.process import GitTimeout
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome, Stop
from mergemend.task import Task
from mergemend.text.plain import code

_FETCHES = 4
CANNOT_SIGN = "Commits must be signed here, and mergemend cannot sign this one. The operator can give it an SSH key"


def settings_of(forge: Forge, project: Project) -> settings.Settings:
    """The repository's settings, from its default branch and never from the pull request."""
    return settings.parse(forge.file(settings.FILE, project.default_branch))


def require_agent(policy: Policy) -> None:
    if not policy.has_agent:
        raise Stop(Outcome.UNRESOLVED, "No model is set, and this command needs one. The operator can set `Model`.")


def open_pull_request(forge: Forge, number: int) -> PullRequest:
    pull = forge.pull_request(number)
    if not pull:
        raise Stop(Outcome.USAGE, f"{code(forge.access.repository)} has no pull request {number}.")
    if pull.state != "open":
        raise Stop(Outcome.CLOSED, f"This pull request is {pull.state}.")
    return pull


@contextmanager
def connected(forge: Forge, project: Project, policy: Policy) -> Iterator[Repository]:
    """An empty repository that can fetch from the forge, within the operator's limits."""
    most_megabytes, most_seconds = policy.max_repository_megabytes, policy.max_fetch_seconds
    if project.archived:
        raise Stop(Outcome.UNSUPPORTED, "This repository is archived. Unarchive it, then ask again.")
    if project.megabytes > most_megabytes:
        reason = f"This repository has {project.megabytes:,} MB, and the limit is {most_megabytes:,} MB."
        raise Stop(Outcome.UNSUPPORTED, f"{reason} The operator can raise `MaxRepositoryMegabytes`.")
    with Repository.scratch() as repository:
        fetch.connect(repository, forge.remote())
        repository.deadline = time.monotonic() + most_seconds
        try:
            yield repository
        except GitTimeout:
            reason = f"Fetching this repository took longer than the limit of {most_seconds} seconds."
            raise Stop(Outcome.UNSUPPORTED, f"{reason} The operator can raise `MaxFetchSeconds`.") from None


def fetch_pull_request(
    forge: Forge, repository: Repository, pull: PullRequest, known_to_be_old: str | None = None
) -> tuple[PullRequest, str]:
    """The pull request, with the head that was really fetched, and the fetched tip of its base.

    The forge's own `base.sha` and `mergeable` can be stale, so neither is read. Its pull ref can lag behind a push.
    """
    for tries_left in reversed(range(_FETCHES)):
        head, base = fetch.fetch_commits(repository, forge.pull_ref(pull.number), f"refs/heads/{pull.base_branch}")
        before = pull
        pull = open_pull_request(forge, pull.number)
        lags = bool(tries_left) and (head == known_to_be_old or _branch_is_ahead(forge, pull))
        if (pull.head, pull.base_branch) == (head, before.base_branch) and not lags:
            return pull, base
        if pull.head == before.head and tries_left:
            time.sleep(_FETCHES - tries_left)
    raise Stop(Outcome.INFRA, "The head moved during every fetch, so it is unknown whether the pull request conflicts.")


def _branch_is_ahead(forge: Forge, pull: PullRequest) -> bool:
    return isinstance(forge, FullForge) and not pull.is_fork and forge.tip(pull.head_branch) not in (pull.head, None)


def signing_for(access: Access, *, required: bool, is_fork: bool) -> Signing | None:
    """How the commit is to be signed, or None when a signature is required and cannot be had."""
    if access.has_signing_key:
        return "key"
    if required:
        return "forge" if access.is_app and not is_fork else None
    return ""


def task_of(pull: PullRequest, base: str, found: settings.Settings, guidance: str) -> Task:
    return Task(
        head=pull.head,
        base=base,
        head_name=pull.head_branch,
        base_name=pull.base_branch,
        settings=found,
        number=pull.number,
        guidance=guidance,
        title=pull.title,
        description=pull.body,
    )


def pin(forge: Forge, pull: PullRequest, base: str) -> Pinned:
    head_repository = pull.head_repository or forge.access.repository
    return Pinned(
        head=pull.head,
        base=base,
        head_repository=head_repository,
        head_branch=pull.head_branch,
        base_branch=pull.base_branch,
        is_fork=pull.is_fork,
        head_url=forge.remote(head_repository).url,
        base_url=forge.remote().url,
        author_name=forge.access.name,
        author_email=forge.access.email,
        may_push_workflows=forge.access.forks_take_workflows if pull.is_fork else forge.access.takes_workflows,
    )
