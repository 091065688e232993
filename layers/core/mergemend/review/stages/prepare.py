"""Pin the head, read the discussion, recover the ledger, and fetch what the last round saw."""

import re

from mergemend.chain import preparing
from mergemend.chain.run import Run
from mergemend.chain.store import Store
from mergemend.chain.telemetry import logger
from mergemend.chain.tokens import forge_for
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
from mergemend.task import Task

_LINKED = re.compile(
    r"(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implements?)[:\s]+#(\d{1,9})\b"
)
_MOST_ISSUES = 3


def run_stage(run: Run) -> None:
    request = run.request
    forge = forge_for(request)
    pull = preparing.open_pull_request(forge, request.number)
    preparing.require_agent()
    project = forge.project()
    settings = preparing.settings_of(forge, project)
    with preparing.connected(forge, project) as repository:
        pull, base = preparing.fetch_pull_request(forge, repository, pull)
        now = Compared(ancestors_of(repository, pull.head, base)[0], pull.head)
        # From the ancestor, and not from the base: what the base has gained since is not under review.
        fetch.fetch_snapshots(repository, pull.head, now.ancestor)
        background = ReviewBackground(link=link(forge.access, pull.number), now=now)
        last = _read_discussion(background, forge, pull)
        # Whoever asks again about the same head, or says what to look for, wants more than an empty difference.
        is_a_follow_up = (
            last and last.head != pull.head and last.base_branch == pull.base_branch and not request.guidance
        )
        if last and last.head and last.ancestor and is_a_follow_up:
            background.before = _fetch_earlier(repository, Compared(last.ancestor, last.head))
        run.pinned = preparing.pin(forge, pull, base)
        names = pull.head_branch, pull.base_branch
        preparing.hand_on(
            run,
            repository,
            Task(pull.head, base, *names, settings, pull.number, request.guidance, pull.title, pull.body),
        )
    Store(run).put(background)
    run.next = "reserve"


def _read_discussion(background: ReviewBackground, forge: Forge, pull: PullRequest) -> ledger.Ledger | None:
    """A failure here warns, and the review goes on without the right to approve."""
    try:
        background.context = forge.context(pull.number)
        background.issues = _linked_issues(forge, pull)
    except ForgeError as error:
        logger.warning("the context could not be read", reason=error.reason)
        background.doubt = "the discussion or a linked issue could not be read"
    recovered = ledger.recover(background.context.carriers if background.context else [], forge.current_user)
    background.round, background.earlier, background.doubt = (
        recovered.next_round,
        recovered.findings,
        background.doubt or recovered.doubt,
    )
    background.is_blind = not background.context or bool(recovered.doubt)
    return recovered.last


def _linked_issues(forge: Forge, pull: PullRequest) -> list[Issue]:
    numbers = list(dict.fromkeys(map(int, _LINKED.findall(f"{pull.title}\n{pull.body}"))))[:_MOST_ISSUES]
    return list(filter(None, map(forge.issue, numbers))) if isinstance(forge, FullForge) else []


def _fetch_earlier(repository: Repository, before: Compared) -> Compared | None:
    """After a force-push the forge may no longer have it, and then the whole diff is read again."""
    try:
        fetch.fetch_commits(repository, before.head, before.ancestor)
        fetch.fetch_snapshots(repository, before.head, before.ancestor)
    except GitTimeout:
        raise
    except GitError:
        return None
    return before
