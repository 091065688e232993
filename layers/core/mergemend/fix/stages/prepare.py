"""Take the issue as it stood when the command was given, pin the default branch, and look at mergemend's own branch."""

import re

from mergemend import limits
from mergemend.chain import preparing
from mergemend.chain.run import Pinned, Run
from mergemend.chain.store import Store
from mergemend.chain.tokens import full_forge_for
from mergemend.fix import ownership
from mergemend.fix.artifacts import FixBackground
from mergemend.forges.context import Comment
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import FullForge
from mergemend.git import fetch
from mergemend.outcomes import Outcome, Stop
from mergemend.task import Task
from mergemend.text import markers
from mergemend.text.markdown import fenced
from mergemend.text.plain import code, count, shorten

_MOST_COMMENTS = 20
_COMMENT_CHARACTERS = 1_000


def run_stage(run: Run) -> None:
    request = run.request
    forge = full_forge_for(request)
    issue = forge.issue(request.number)
    if not issue:
        raise Stop(Outcome.USAGE, f"{code(request.repository)} has no issue {request.number}, or it is confidential.")
    if not issue.is_open:
        raise Stop(Outcome.CLOSED, "This issue is closed.")
    preparing.require_agent()
    project, branch = forge.project(), ownership.branch(request.number)
    existing = forge.pull_request_from(branch)
    if existing and f"pull/{existing.number}" not in run.locks:
        run.locks, run.next = [*run.locks, f"pull/{existing.number}"], "lock"
        return
    if existing and existing.auto_merge:
        raise Stop(
            Outcome.NEEDS_HUMAN, f"{existing.url} has auto-merge on, so a new fix could land unseen. Turn it off."
        )
    settings = preparing.settings_of(forge, project)
    required = settings.commit.sign or forge.branch_rules(project.name, project.default_branch).signatures
    signing = preparing.signing_for(forge.access, required=required, is_fork=False)
    if signing is None:
        raise Stop(Outcome.UNSUPPORTED, f"{preparing.CANNOT_SIGN}.")
    comments, left_out = _discussion(run, forge)
    title, text = request.issue or (issue.title, shorten(issue.body, limits.ISSUE_CHARACTERS))
    with preparing.connected(forge, project) as repository:
        refs = [project.default_branch, *[branch] * bool(forge.tip(branch))]
        base, *tip = fetch.fetch_commits(repository, *(f"refs/heads/{name}" for name in refs))
        if tip and (other := ownership.others_commit(repository, tip[0], base, forge.access.email)):
            reason = f"{code(branch)} has {other[:10]}, a commit that someone else made or changed, and mergemend never"
            raise Stop(
                Outcome.NEEDS_HUMAN, f"{reason} overwrites one. Go on by hand, or delete the branch and ask again."
            )
        fetch.fetch_snapshots(repository, base, base)
        said = [
            f"Comment by {code(each.author)}:\n{fenced(shorten(each.body, _COMMENT_CHARACTERS))}" for each in comments
        ]
        said += [f"{count(left_out, 'comment')} left out: older, or edited since the command."] * bool(left_out)
        names = branch, project.default_branch
        task = Task(base, base, *names, settings, issue.number, request.guidance, title, text, "\n\n".join(said))
        preparing.hand_on(run, repository, task)
    who = {"author_name": forge.access.name, "author_email": forge.access.email}
    where = {"head_repository": project.name, "head_branch": branch, "base_branch": project.default_branch}
    run.pinned = Pinned.model_validate(
        {"head": base, "base": base, "signing": signing, "base_url": forge.remote().url} | who | where
    )
    authors = dict.fromkeys([issue.author, *issue.editors, *(each.author for each in comments)])
    outsiders = [author for author in authors if not _is_trusted(forge, author)]
    Store(run).put(FixBackground(issue_url=issue.url, outsiders=outsiders, branch_tip=tip[0] if tip else None))
    run.next = "reserve"


def _discussion(run: Run, forge: FullForge) -> tuple[list[Comment], int]:
    """What was there before the command, and has not been edited since."""
    every = forge.conversation(run.request.number, True)
    own_id = re.compile(rf"\D*{run.request.comment_id}")
    position = next((n for n, each in enumerate(every) if own_id.fullmatch(each.id)), None)
    given_at = run.started.timestamp() if position is None else every[position].created
    before = [each for each in every[:position] if each.created <= given_at]
    people = [each for each in before if not (markers.read(each.body) and each.author == forge.current_user())]
    kept = [each for each in people if each.updated <= given_at][-_MOST_COMMENTS:]
    return kept, len(people) - len(kept)


def _is_trusted(forge: FullForge, login: str) -> bool:
    try:
        return forge.can_write(login)
    except ForgeError:
        return False
