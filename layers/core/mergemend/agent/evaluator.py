"""The built-in evaluator: a conversation of its own, which can read and cannot edit."""

from collections.abc import Collection
from typing import Literal

from mergemend.agent.conversation import Stalled, collect
from mergemend.agent.model import Client, Overflow
from mergemend.agent.reading import Reader
from mergemend.agent.rounds import NoVerdict, Verdict
from mergemend.agent.session import OutOfTime
from mergemend.agent.tools import Arguments, Given
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code


class Remark(Arguments):
    path: str
    problem: str


class Judgement(Arguments):
    verdict: Literal["APPROVED", "NEEDS_REVISION"]
    feedback: list[Remark] = []

    def about(self, changed: Collection[str]) -> Verdict:
        """The verdict on the changed files. Remarks on other files are dropped, and it stands without them."""
        remarks = (f"- {code(remark.path)}: {remark.problem}" for remark in self.feedback if remark.path in changed)
        return Verdict(self.verdict == "APPROVED", "\n".join(remarks))


def ask(client: Client, instructions: str, brief: str, reader: Reader, shape: type[Given]) -> Given:
    """The evaluator's one verdict, in the given shape.

    Raises NoVerdict for every way of not answering, except a request or token budget that ran out.
    """
    try:
        given = collect(
            client,
            "evaluator",
            instructions,
            brief,
            reader.tools(),
            name="verdict",
            description="Give the verdict. Call it once.",
            shape=shape,
        )
    except Overflow:
        raise NoVerdict("The change does not fit in its context window.") from None
    except Stop as stop:
        if stop.outcome is Outcome.INFRA or isinstance(stop, Stalled | OutOfTime):
            raise NoVerdict(stop.reason) from None
        raise
    if any(answer != given[0] for answer in given):
        raise NoVerdict("It gave several different verdicts.")
    return given[0]
