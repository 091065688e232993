"""The built-in evaluator, applied to a merge."""

from mergemend.agent import evaluator
from mergemend.agent.briefs import batches, prompt, size_of
from mergemend.agent.model import Client
from mergemend.agent.reading import Reader
from mergemend.agent.rounds import Verdict
from mergemend.git.hunks import SIDES
from mergemend.git.merge import Merge
from mergemend.resolve.resolver import evidence
from mergemend.resolve.resolver.proposal import Proposal
from mergemend.task import Task

_FIXED_BYTES = 4_000


def judge_with_model(merge: Merge, task: Task, client: Client, proposal: Proposal) -> Verdict:
    """A large merge is judged in batches, and every one of them has to approve."""
    commits: dict[str, str] = {side: merge.commit_of(side) for side in SIDES}
    reader = Reader(merge.repository, lambda: proposal.tree, commits, merge.ancestors[0])
    opening = evidence.opening(merge, task, proposal)
    room = client.session.config.request_bytes - _FIXED_BYTES - size_of(opening)
    pieces = list(evidence.changes(merge, task, proposal.tree))
    changed = [conflict.name for conflict in merge.conflicts]
    instructions = prompt(__package__, "evaluator")
    verdicts = [
        evaluator.ask(client, instructions, "\n\n".join([opening, *batch]), reader, evaluator.Judgement).about(changed)
        for batch in batches(pieces, size_of, room, len(pieces))
    ]
    objections = [verdict for verdict in verdicts if not verdict.approved]
    return Verdict(bool(verdicts) and not objections, "\n".join(verdict.feedback for verdict in objections))
