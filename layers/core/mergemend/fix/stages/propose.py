"""Have the coder fix the issue, in rounds with the checks and the evaluator."""

from mergemend.agent.session import Session
from mergemend.chain import proposing
from mergemend.chain.artifacts import Account
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.chain.store import Store
from mergemend.fix.fixer import Fixer
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome
from mergemend.results import Result
from mergemend.task import Task


def propose(run: Run, services: Services) -> State:
    return proposing.hand_in(run, services, _fix)


def _fix(store: Store, repository: Repository, task: Task, session: Session) -> Account:
    fixer = Fixer(repository, task, session)
    attempt = fixer.fix()
    details = fixer.details.model_dump()
    details |= {name: session.redacted(text) for name, text in details.items() if isinstance(text, str)}
    result = Result(Outcome.RESOLVED, summary=attempt.summary, usage=session.usage)
    return Account(run=store.run.id, result=result, tree=attempt.tree, details=details)
