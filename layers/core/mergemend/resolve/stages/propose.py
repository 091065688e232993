"""The agent's part of `/resolve`, inside its task."""

from pathlib import Path

from mergemend.agent.session import Session
from mergemend.chain.artifacts import Account
from mergemend.git.merge import compute
from mergemend.git.repository import Repository
from mergemend.resolve import steps
from mergemend.resolve.draft import Draft
from mergemend.resolve.stages.artifacts import SavedDraft
from mergemend.task import Task


def work(run_id: str, repository: Repository, task: Task, downloads: Path, session: Session) -> Account:
    saved = SavedDraft.model_validate_json((downloads / SavedDraft.FILE.name).read_bytes())
    tree, result = steps.ask_agent(Draft(compute(repository, task.head, task.base), saved.decisions), task, session)
    return Account(run=run_id, result=result, tree=tree)
