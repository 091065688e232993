"""What Agent does for every command: open the inputs, let the agent work, and save all that it hands in."""

from collections.abc import Callable

from mergemend import limits
from mergemend.agent.rounds import stopped
from mergemend.agent.session import Session
from mergemend.chain import inputs
from mergemend.chain.artifacts import CANDIDATE, TRANSCRIPT, Account
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.chain.store import Store
from mergemend.git import bundle
from mergemend.git.repository import Repository
from mergemend.outcomes import Stop
from mergemend.task import Task
from mergemend.text.plain import redact

Work = Callable[[Store, Repository, Task, Session], Account]


def hand_in(run: Run, services: Services, work: Work) -> State:
    store = services.store(run)
    with inputs.opened(store) as (repository, task):
        session = Session(services.agent, task.settings.budget)
        try:
            account = work(store, repository, task, session)
        except Stop as stop:
            account = Account(run=run.id, result=stopped(session, stop))
        finally:
            _save_transcript(store, session, services)
        if account.tree:
            with store.writing(CANDIDATE) as path:
                bundle.write_candidate(repository, account.tree, task.parents, path)
    store.put(account)
    return State.VERIFY


def _save_transcript(store: Store, session: Session, services: Services) -> None:
    """A transcript that cannot be saved must not cost the resolution."""
    try:
        store.put_bytes(TRANSCRIPT, session.transcript()[: limits.TRANSCRIPT_BYTES])
    except OSError as error:
        services.telemetry.warn("The transcript was not saved", redact(str(error)))
