"""Has an agent settle what the rules left, and an evaluator judge it. The verifier still trusts neither."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from mergemend.agent import roles
from mergemend.agent.rounds import Verdict, until_approved
from mergemend.agent.session import Session
from mergemend.git.merge import Merge
from mergemend.resolve.draft import Draft
from mergemend.resolve.resolver.external import ExternalResolver, judge_externally
from mergemend.resolve.resolver.proposal import Proposal
from mergemend.task import Task

if TYPE_CHECKING:
    from mergemend.agent.model import Client


def propose(draft: Draft, task: Task, session: Session) -> Proposal:
    """The agent's proposal, approved if there is an evaluator.

    Raises Stop when there is no proposal. The draft then shows how far the agent got.
    """

    def externally() -> Proposal:
        resolver = ExternalResolver(draft, task, session)
        return _in_rounds(draft.merge, task, session, resolver.attempt)

    def with_model(client: "Client") -> Proposal:
        from mergemend.resolve.resolver.builtin import Resolver

        resolver = Resolver(draft, task, client)
        return _in_rounds(draft.merge, task, session, resolver.attempt)

    # All rounds are one job, because a resolver builds on its last attempt.
    return roles.work(session, externally=externally, with_model=with_model)


def _in_rounds(merge: Merge, task: Task, session: Session, attempt: Callable[[str], Proposal]) -> Proposal:
    settings = task.settings.agent
    if not settings.evaluator or not session.config.has_evaluator:
        return attempt("")
    return until_approved(session, settings.rounds, attempt, lambda proposal: _judge(merge, task, session, proposal))


def _judge(merge: Merge, task: Task, session: Session, proposal: Proposal) -> Verdict:
    def externally() -> Verdict:
        return judge_externally(merge, task, session, proposal)

    def with_model(client: "Client") -> Verdict:
        from mergemend.resolve.resolver.judge import judge_with_model

        return judge_with_model(merge, task, client, proposal)

    return roles.evaluate(session, externally=externally, with_model=with_model)
