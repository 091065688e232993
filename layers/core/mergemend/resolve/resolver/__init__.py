"""Has an agent settle what the rules left, and an evaluator judge it. The verifier still trusts neither."""

from contextlib import ExitStack, closing

from mergemend.agent.rounds import Verdict, until_approved
from mergemend.agent.session import Session
from mergemend.resolve.draft import Draft
from mergemend.resolve.resolver.external import ExternalResolver, judge_externally
from mergemend.resolve.resolver.proposal import Proposal
from mergemend.task import Task


def propose(draft: Draft, task: Task, session: Session) -> Proposal:
    """Raises Stop when there is no proposal. The draft then shows how far the agent got."""
    config, settings = session.config, task.settings.agent
    with ExitStack() as stack:
        if config.command:
            work = ExternalResolver(draft, task, session).attempt
        else:
            # pydantic-ai takes seconds to import, and a run with an external agent has no use for it.
            from mergemend.agent.model import Client
            from mergemend.resolve.resolver.builtin import Resolver

            work = Resolver(draft, task, stack.enter_context(closing(Client(config.model, session)))).attempt
        if not settings.evaluator or not config.has_evaluator:
            return work("")

        def judge(proposal: Proposal) -> Verdict:
            if config.evaluator_command:
                return judge_externally(draft.merge, task, session, proposal)
            from mergemend.agent.model import Client
            from mergemend.resolve.resolver.judge import judge_with_model

            with closing(Client(config.judge_model, session)) as client:
                return judge_with_model(draft.merge, task, client, proposal)

        return until_approved(session, settings.rounds, work, judge)
