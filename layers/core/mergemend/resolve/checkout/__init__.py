"""`/resolve` in a user's own repository, with no forge and no AWS."""

from collections.abc import Callable

from mergemend import settings
from mergemend.agent.session import Session
from mergemend.git import trees
from mergemend.git.repository import Repository
from mergemend.resolve import steps
from mergemend.resolve.draft import Draft
from mergemend.results import Result
from mergemend.task import Task

Progress = Callable[[str], None]


def settings_at(repository: Repository, commit: str) -> settings.Settings:
    """The settings that a commit holds, or the defaults if it has no settings file."""
    entry = trees.leaf(repository, repository.commit(commit).tree, settings.FILE.encode())
    return settings.parse(trees.content(repository, entry))


def finish(draft: Draft, task: Task, session: Session, progress: Progress) -> tuple[str | None, Result]:
    """Take what the rules made to a candidate tree and its judgement, or to no tree and the reason why."""
    if not draft.open:
        tree = draft.tree()
        return tree, steps.judge(draft, tree, task)
    no_agent = None if session.config.enabled else "no model is set"
    if refusal := steps.refusal_before_the_agent(draft, task, no_agent):
        return None, refusal
    progress(f"Asking {session.usage.model} about what the rules left.")
    candidate, account = steps.ask_agent(draft, task, session)
    if not candidate:
        return None, account
    return candidate, steps.judge(draft, candidate, task, account)
