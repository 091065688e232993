"""The agent's part of `/review`, inside its task."""

from pathlib import Path

from mergemend.agent.session import Session
from mergemend.chain.artifacts import Account
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome
from mergemend.results import Result
from mergemend.review.artifacts import ReviewBackground
from mergemend.review.reviewer import Reviewer
from mergemend.task import Task


def work(run_id: str, repository: Repository, task: Task, downloads: Path, session: Session) -> Account:
    background = ReviewBackground.model_validate_json((downloads / ReviewBackground.FILE.name).read_bytes())
    reading, summary = Reviewer(repository, task, background, session).read()
    result = Result(Outcome.RESOLVED, summary=summary, usage=session.usage)
    return Account(run=run_id, result=result, details=reading.model_dump())
