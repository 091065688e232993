"""Have the agent settle what the rules left."""

from mergemend.agent.session import Session
from mergemend.chain import proposing
from mergemend.chain.artifacts import Account
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.chain.store import Store
from mergemend.git.merge import compute
from mergemend.git.repository import Repository
from mergemend.resolve import steps
from mergemend.resolve.draft import Draft
from mergemend.resolve.stages.artifacts import SavedDraft
from mergemend.task import Task


def propose(run: Run, services: Services) -> State:
    return proposing.hand_in(run, services, _resolve)


def _resolve(store: Store, repository: Repository, task: Task, session: Session) -> Account:
    draft = Draft(compute(repository, task.head, task.base), store.get(SavedDraft).decisions)
    tree, result = steps.ask_agent(draft, task, session)
    return Account(run=store.run.id, result=result, tree=tree)
