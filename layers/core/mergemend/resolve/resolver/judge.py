"""The built-in evaluator, applied to a merge."""

from mergemend.agent import evaluator
from mergemend.agent.briefs import batches, prompt, size_of
from mergemend.agent.model import Client
from mergemend.agent.rounds import Verdict
from mergemend.git.merge import Merge
from mergemend.resolve.resolver import evidence
from mergemend.resolve.resolver.proposal import Proposal
from mergemend.resolve.resolver.reading import merge_reader
from mergemend.task import Task

_FIXED_BYTES = 4_000


def judge_with_model(merge: Merge, task: Task, client: Client, proposal: Proposal) -> Verdict:
    """A large merge is judged in batches, and every one of them has to approve."""
    reader = merge_reader(merge, lambda: proposal.tree)
    opening = evidence.opening(merge, task, proposal)
    room = client.session.config.request_bytes - _FIXED_BYTES - size_of(opening)
    pieces = list(evidence.changes(merge, task, proposal.tree))
    changed = [conflict.name for conflict in merge.conflicts]
    instructions = prompt(__package__, "evaluator")
    verdicts = []
    for batch in batches(pieces, size_of, room, len(pieces)):
        brief = "\n\n".join([opening, *batch])
        judgement = evaluator.ask(client, instructions, brief, reader, evaluator.Judgement)
        verdicts.append(judgement.about(changed))
    objections = [verdict for verdict in verdicts if not verdict.approved]
    approved = bool(verdicts) and not objections
    return Verdict(approved, "\n".join(verdict.feedback for verdict in objections))
