"""Take the issue as it stood when the command was given, pin the default branch, and look at mergemend's own branch."""

import re

from mergemend import limits
from mergemend.chain import inputs, preparing
from mergemend.chain.run import Pinned, Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.fix import ownership
from mergemend.fix.artifacts import FixBackground
from mergemend.forges.context import Comment
from mergemend.forges.models import ForgeError, Issue
from mergemend.forges.protocol import FullForge
from mergemend.git import fetch
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome, Stop
from mergemend.task import Task
from mergemend.text import markers
from mergemend.text.markdown import fenced
from mergemend.text.plain import code, count, shorten

_MOST_COMMENTS = 20
_COMMENT_CHARACTERS = 1_000


def prepare(run: Run, services: Services) -> State:
    request, store = run.request, services.store(run)
    forge = services.full_forge(request)
    issue = _open_issue(forge, request.number)
    preparing.require_agent(services.policy)
    project = forge.project()
    branch = ownership.branch(request.number)
    existing = forge.pull_request_from(branch)
    if existing and f"pull/{existing.number}" not in run.further_locks:
        # A `/resolve` on that pull request would push to the same branch.
        run.further_locks += (f"pull/{existing.number}",)
        return State.LOCK
    if existing and existing.auto_merge:
        reason = f"{existing.url} has auto-merge on, so a new fix could land unseen. Turn it off."
        raise Stop(Outcome.NEEDS_HUMAN, reason)
    settings = preparing.settings_of(forge, project)
    required = settings.commit.sign or forge.branch_rules(project.name, project.default_branch).signatures
    signing = preparing.signing_for(forge.access, required=required, is_fork=False)
    if signing is None:
        raise Stop(Outcome.UNSUPPORTED, f"{preparing.CANNOT_SIGN}.")
    comments, left_out = _discussion(run, forge)
    title, text = request.issue or (issue.title, shorten(issue.body, limits.ISSUE_CHARACTERS))
    with preparing.connected(forge, project, services.policy) as repository:
        base, tip = _fetch(forge, repository, project.default_branch, branch)
        task = Task(
            head=base,
            base=base,
            head_name=branch,
            base_name=project.default_branch,
            settings=settings,
            number=issue.number,
            guidance=request.guidance,
            title=title,
            description=text,
            discussion=_for_the_agent(comments, left_out),
        )
        inputs.save(store, repository, task)
    run.pinned = Pinned(
        head=base,
        base=base,
        head_repository=project.name,
        head_branch=branch,
        base_branch=project.default_branch,
        base_url=forge.remote().url,
        author_name=forge.access.name,
        author_email=forge.access.email,
        signing=signing,
    )
    authors = dict.fromkeys([issue.author, *issue.editors, *(each.author for each in comments)])
    outsiders = [author for author in authors if not _is_trusted(forge, author)]
    store.put(FixBackground(issue_url=issue.url, outsiders=outsiders, branch_tip=tip))
    return State.RESERVE


def _open_issue(forge: FullForge, number: int) -> Issue:
    issue = forge.issue(number)
    if not issue:
        raise Stop(Outcome.USAGE, f"{code(forge.access.repository)} has no issue {number}, or it is confidential.")
    if not issue.is_open:
        raise Stop(Outcome.CLOSED, "This issue is closed.")
    return issue


def _fetch(forge: FullForge, repository: Repository, default_branch: str, branch: str) -> tuple[str, str | None]:
    """The tip of the default branch, and that of mergemend's own branch if there is one that it may replace."""
    tip = None
    if forge.tip(branch):
        base, tip = fetch.fetch_commits(repository, f"refs/heads/{default_branch}", f"refs/heads/{branch}")
        if other := ownership.others_commit(repository, tip, base, forge.access.email):
            reason = (
                f"{code(branch)} has {other[:10]}, a commit that someone else made or changed, and mergemend never"
                " overwrites one. Go on by hand, or delete the branch and ask again."
            )
            raise Stop(Outcome.NEEDS_HUMAN, reason)
    else:
        (base,) = fetch.fetch_commits(repository, f"refs/heads/{default_branch}")
    fetch.fetch_snapshots(repository, base, base)
    return base, tip


def _discussion(run: Run, forge: FullForge) -> tuple[list[Comment], int]:
    """People's comments that came before the command and have not been edited since, and how many are left out."""
    every = forge.conversation(run.request.number, True)
    commands_id = re.compile(rf"\D*{run.request.comment_id}")
    position = next((n for n, each in enumerate(every) if commands_id.fullmatch(each.id)), None)
    given_at = run.started.timestamp() if position is None else every[position].created
    before = [each for each in every[:position] if each.created <= given_at]
    people = [each for each in before if not (markers.read(each.body) and each.author == forge.current_user())]
    kept = [each for each in people if each.updated <= given_at][-_MOST_COMMENTS:]
    return kept, len(people) - len(kept)


def _for_the_agent(comments: list[Comment], left_out: int) -> str:
    said = [f"Comment by {code(each.author)}:\n{fenced(shorten(each.body, _COMMENT_CHARACTERS))}" for each in comments]
    if left_out:
        said.append(f"{count(left_out, 'comment')} left out: older, or edited since the command.")
    return "\n\n".join(said)


def _is_trusted(forge: FullForge, login: str) -> bool:
    try:
        return forge.can_write(login)
    except ForgeError:
        return False
