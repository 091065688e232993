"""The choice between an external command and a model, for the agent and for the evaluator.

A caller gives both ways of doing its job, and one of them is called. pydantic-ai takes seconds to import, and a run
with only external commands has no use for it. So a `with_model` imports what it needs when it is called.
"""

from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

from mergemend.agent.session import Session

if TYPE_CHECKING:
    from mergemend.agent.model import Client

Done = TypeVar("Done")


def work(session: Session, *, externally: Callable[[], Done], with_model: Callable[["Client"], Done]) -> Done:
    """Do the agent's job: externally if an agent command is set, and otherwise with the model."""
    if session.config.command:
        return externally()
    return _with_client(session, session.config.model, with_model)


def evaluate(session: Session, *, externally: Callable[[], Done], with_model: Callable[["Client"], Done]) -> Done:
    """Do the evaluator's job: externally if an evaluator command is set, and otherwise with the evaluator's model."""
    if session.config.evaluator_command:
        return externally()
    return _with_client(session, session.config.judge_model, with_model)


def _with_client(session: Session, model: str, job: Callable[["Client"], Done]) -> Done:
    from mergemend.agent.model import Client

    with closing(Client(model, session)) as client:
        return job(client)
