"""Trying rules on one file. What the verifier's check refuses is thrown away, and its hunk stays open."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from mergemend.resolve.draft import Dropped, start_lines
from mergemend.resolve.rules.renames import StaleNames
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.resolve.verifier.placement import Loss
from mergemend.resolve.verifier.rule_results import ResultChecker

Rule = Callable[[Subject], Settlement]
# Each round reads the whole file, so their number is fixed.
_ROUNDS = 3


class _HunkLines(NamedTuple):
    """The lines of the result in which a hunk's text stands."""

    start: int
    end: int
    hunk: int


class Trial:
    """Runs rules on one file, and writes into its decision whatever passes the check."""

    def __init__(self, subject: Subject, checker: ResultChecker) -> None:
        self.subject = subject
        self.decision = subject.file.decision
        self.checker = checker
        self.stale = StaleNames(subject)
        self.reused = dict(self.decision.texts)

    def run(self, name: str, rule: Rule) -> None:
        """Keep those of a rule's texts that pass the check, and credit the rule for them."""
        try:
            settlement = rule(self.subject)
        except RecursionError:
            # Data that nests deeper than Python's stack is no crash, only more than a rule can read.
            return
        texts = {n: text for n, text in settlement.texts.items() if not self.stale.are_used_in(n, text)}
        for _ in range(_ROUNDS):
            if not texts:
                return
            dropped = [replace(drop, rule=name) for drop in settlement.dropped if drop.hunk in texts]
            blamed = self._blamed(texts, dropped)
            if not blamed:
                self.decision.texts |= texts
                self.decision.dropped += dropped
                self.subject.file.credit(f"rule:{name}")
                return
            texts = {n: text for n, text in texts.items() if n not in blamed}

    def _blamed(self, texts: dict[int, bytes], dropped: list[Dropped]) -> set[int]:
        """The hunks that seem to be at fault. It may be a wrong guess, since the rest is checked again."""
        settled = self.decision.texts | texts
        given = self.reused | self.checker.stand_ins(settled)
        ruled = {n: text for n, text in settled.items() if n not in self.reused}
        faults = self.checker.faults(ruled, [*self.decision.dropped, *dropped], given)
        # A fault with no line could be any hunk's.
        if not all(fault.line for fault in faults):
            return set(texts)
        every = settled | given
        starts = start_lines(self.subject.regions, [every[n] for n in range(len(every))])
        spans = sorted(_HunkLines(starts[n], starts[n] + text.count(b"\n"), n) for n, text in texts.items())
        return {_nearest(spans, fault) for fault in faults}


def _nearest(spans: list[_HunkLines], fault: Loss) -> int:
    """The hunk whose lines are closest to the fault. The spans must be sorted."""
    after = bisect_right(spans, fault.line, key=lambda span: span.start)
    around = spans[max(after - 1, 0) : after + 1]
    return min(around, key=lambda span: max(span.start - fault.line, fault.line - span.end)).hunk
