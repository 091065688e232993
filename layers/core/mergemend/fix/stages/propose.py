"""The agent's part of `/fix`, inside its task."""

from pathlib import Path

from mergemend.agent.session import Session
from mergemend.chain.artifacts import Account
from mergemend.fix.fixer import Fixer
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome
from mergemend.results import Result
from mergemend.task import Task


def work(run_id: str, repository: Repository, task: Task, _downloads: Path, session: Session) -> Account:
    fixer = Fixer(repository, task, session)
    attempt = fixer.fix()
    details = fixer.details.model_dump()
    details |= {name: session.redacted(text) for name, text in details.items() if isinstance(text, str)}
    result = Result(Outcome.RESOLVED, summary=attempt.summary, usage=session.usage)
    return Account(run=run_id, result=result, tree=attempt.tree, details=details)
