"""Have the reviewer read the diff."""

from mergemend.agent.session import Session
from mergemend.chain import proposing
from mergemend.chain.artifacts import Account
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.chain.store import Store
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome
from mergemend.results import Result
from mergemend.review.artifacts import ReviewBackground
from mergemend.review.reviewer import Reviewer
from mergemend.task import Task


def propose(run: Run, services: Services) -> State:
    return proposing.hand_in(run, services, _review)


def _review(store: Store, repository: Repository, task: Task, session: Session) -> Account:
    reading, summary = Reviewer(repository, task, store.get(ReviewBackground), session).read()
    result = Result(Outcome.RESOLVED, summary=summary, usage=session.usage)
    return Account(run=store.run.id, result=result, details=reading.model_dump())
