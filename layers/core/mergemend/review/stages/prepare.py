"""Pin the head, read the discussion, recover the ledger, and fetch what the last round saw."""

import re

from mergemend.chain import inputs, preparing
from mergemend.chain.run import Run
from mergemend.chain.services import Services, Telemetry
from mergemend.chain.states import State
from mergemend.forges.address import link
from mergemend.forges.models import ForgeError, Issue, PullRequest
from mergemend.forges.protocol import Forge, FullForge
from mergemend.git import fetch
from mergemend.git.merge_tree import ancestors_of
from mergemend.git.process import GitError, GitTimeout
from mergemend.git.repository import Repository
from mergemend.review import ledger
from mergemend.review.artifacts import ReviewBackground
from mergemend.review.scope import Compared

_LINKED = re.compile(
    r"(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implements?)[:\s]+#(\d{1,9})\b"
)
_MOST_ISSUES = 3


def prepare(run: Run, services: Services) -> State:
    request, store = run.request, services.store(run)
    forge = services.forge(request)
    pull = preparing.open_pull_request(forge, request.number)
    preparing.require_agent(services.policy)
    project = forge.project()
    settings = preparing.settings_of(forge, project)
    with preparing.connected(forge, project, services.policy) as repository:
        pull, base = preparing.fetch_pull_request(forge, repository, pull)
        now = Compared(ancestors_of(repository, pull.head, base)[0], pull.head)
        # From the ancestor, and not from the base: what the base has gained since is not under review.
        fetch.fetch_snapshots(repository, pull.head, now.ancestor)
        background = ReviewBackground(link=link(forge.access, pull.number), now=now)
        last = _read_discussion(background, forge, pull, services.telemetry)
        if last and (before := _to_follow_up(last, pull, request.guidance)):
            background.before = _fetch_earlier(repository, before)
        run.pinned = preparing.pin(forge, pull, base)
        inputs.save(store, repository, preparing.task_of(pull, base, settings, request.guidance))
    store.put(background)
    return State.RESERVE


def _read_discussion(
    background: ReviewBackground, forge: Forge, pull: PullRequest, telemetry: Telemetry
) -> ledger.Ledger | None:
    """Fill in the background, and return the last ledger. After a failure the review goes on, but may not approve."""
    try:
        background.context = forge.context(pull.number)
        background.issues = _linked_issues(forge, pull)
    except ForgeError as error:
        telemetry.warn("The discussion could not be read", error.reason)
        background.doubt = "the discussion or a linked issue could not be read"
    carriers = background.context.carriers if background.context else []
    recovered = ledger.recover(carriers, forge.current_user)
    background.round = recovered.next_round
    background.earlier = recovered.findings
    background.doubt = background.doubt or recovered.doubt
    background.is_blind = not background.context or bool(recovered.doubt)
    return recovered.last


def _linked_issues(forge: Forge, pull: PullRequest) -> list[Issue]:
    if not isinstance(forge, FullForge):
        return []
    mentioned = [int(number) for number in _LINKED.findall(f"{pull.title}\n{pull.body}")]
    numbers = list(dict.fromkeys(mentioned))[:_MOST_ISSUES]
    return [issue for issue in map(forge.issue, numbers) if issue]


def _to_follow_up(last: ledger.Ledger, pull: PullRequest, guidance: str) -> Compared | None:
    """What the last round read, if this round should read only what has changed since."""
    if not last.head or not last.ancestor or last.base_branch != pull.base_branch:
        return None
    # Whoever asks again about the same head, or says what to look for, wants more than an empty difference.
    if last.head == pull.head or guidance:
        return None
    return Compared(last.ancestor, last.head)


def _fetch_earlier(repository: Repository, before: Compared) -> Compared | None:
    """Fetch what the last round read. After a force-push the forge may lack it, and the whole diff is read again."""
    try:
        fetch.fetch_commits(repository, before.head, before.ancestor)
        fetch.fetch_snapshots(repository, before.head, before.ancestor)
    except GitTimeout:
        raise
    except GitError:
        return None
    return before
