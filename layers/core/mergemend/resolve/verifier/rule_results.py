"""Whether what the rules made of a file can stand. A rule is trusted with nothing but the drops that it names."""

from bisect import bisect_right
from collections.abc import Sequence

from mergemend.git.conflicts import Conflict
from mergemend.git.hunks import Regions, Side
from mergemend.git.merge import Merge
from mergemend.resolve.draft import Dropped, start_lines
from mergemend.resolve.verifier import placement, versions
from mergemend.resolve.verifier.placement import Loss
from mergemend.source import grammars, syntax
from mergemend.text import diff, lines

_SIDES: tuple[Side, Side] = ("head", "base")


class ResultChecker:
    """Checks any number of results for one conflicted file against the ancestor's, the head's and the base's text."""

    def __init__(self, merge: Merge, conflict: Conflict) -> None:
        assert conflict.regions
        self.path = conflict.path
        self.regions = conflict.regions
        self.texts = merge.texts(conflict)
        self.any_order_will_do = merge.attributes.get((self.path, "merge")) == "union"
        self.can_be_checked = placement.can_read(*self.texts.values())

    def faults(self, ruled: dict[int, bytes], dropped: Sequence[Dropped], given: dict[int, bytes]) -> list[Loss]:
        """What is wrong with the file that these hunk texts make, apart from the drops that the rules named.

        `ruled` has the rules' text for some hunks. `given` has a text for each of the rest, which is not judged.
        """
        texts = _in_order(ruled | given)
        result = self.regions.join(texts)
        ancestor, head, base = self.conceding(dropped, given)
        if problem := syntax.regression(self.path, [head, base], result):
            return [Loss("", 0, problem)]
        if line := versions.mixed(self.path, head, base, result, or_bare=True):
            return [Loss("", line, "It makes a version out of parts of the two sides' versions.")]
        losses = placement.losses(self.path, ancestor, head, base, result, strict=True)
        losses = [loss for loss in losses if not (loss.is_of_order and self.any_order_will_do)]
        if losses or syntax.data_format(self.path):
            return losses
        # A doubled definition that git merged cleanly is no rule's doing, and gets a notice.
        starts = start_lines(self.regions, texts)
        written: set[int] = set()
        for n, text in ruled.items():
            written.update(range(starts[n], starts[n] + len(lines.split(text))))
        twice = placement.definitions_added_twice(self.path, ancestor, head, base, result)
        return [each for each in twice if each.line in written]

    def stand_ins(self, settled: dict[int, bytes]) -> dict[int, bytes]:
        """For each hunk that is still open, one side's text: the head's, unless only the base's lets the file parse."""
        still_open = {n: hunk for n, hunk in enumerate(self.regions.hunks) if n not in settled}
        if not still_open:
            return {}
        of_head = {n: hunk.head for n, hunk in still_open.items()}
        of_base = {n: hunk.base for n, hunk in still_open.items()}
        for option in (of_head, of_base):
            root = grammars.parse(self.path, self.regions.join(_in_order(settled | option)))
            if not root or not root.has_error:
                return option
        return of_head

    def conceding(self, dropped: Sequence[Dropped], given: dict[int, bytes]) -> tuple[bytes, bytes, bytes]:
        """The three versions, as if each side had itself given up what was dropped, and written the given hunks."""
        hunks = self.regions.hunks
        rewritten = {side: _without(dropped, self.regions, side) | given for side in _SIDES}
        head, base = (_rewrite(self.regions, side, self.texts[side], rewritten[side]) for side in _SIDES)
        if head is not None and base is not None:
            return self.texts["ancestor"], head, base
        # The automatic merge with a side in every hunk stands in for that side. Only what merged cleanly goes unseen.
        head, base = (
            self.regions.join(rewritten[side].get(n, hunk.side(side)) for n, hunk in enumerate(hunks))
            for side in _SIDES
        )
        ancestor = self.regions.taking("ancestor") if self.texts["ancestor"] else b""
        return ancestor, head, base


def _in_order(texts: dict[int, bytes]) -> list[bytes]:
    return [texts[n] for n in sorted(texts)]


def _without(dropped: Sequence[Dropped], regions: Regions, side: Side) -> dict[int, bytes]:
    """The side's text of each hunk in which a rule dropped something of it, with the rule's text in that place."""
    split: dict[int, list[bytes]] = {}
    for drop in dropped:
        if drop.side != side or drop.instead is None:
            continue
        if drop.hunk not in split:
            split[drop.hunk] = lines.split(regions.hunks[drop.hunk].side(side)) or [b""]
        # The list keeps its length, so that the line numbers of the hunk's other drops still hold.
        padding = [b"" for _ in range(drop.start + 1, drop.end)]
        split[drop.hunk][drop.start : drop.end] = [drop.instead, *padding]
    return {n: b"".join(own) for n, own in split.items()}


def _rewrite(regions: Regions, side: Side, whole: bytes, texts: dict[int, bytes]) -> bytes | None:
    """A side's own file with other text in some hunks, or None if they cannot be found in it."""
    texts = {n: text for n, text in texts.items() if text != regions.hunks[n].side(side)}
    if not texts:
        return whole
    own = lines.split(whole)
    edits = diff.edits(lines.split(regions.taking(side)), own)
    ends = [edit.end for edit in edits]
    spans = _line_spans(regions, side)
    parts = []
    position = 0
    for n in sorted(texts):
        start, end = spans[n]
        # The side's own file lacks the other side's clean changes, so the last of those above says where the hunk is.
        if edits_above := bisect_right(ends, start):
            last = edits[edits_above - 1]
            shift = last.new_end - last.end
            start, end = start + shift, end + shift
        if start < position or b"".join(own[start:end]) != regions.hunks[n].side(side):
            return None
        parts += [*own[position:start], texts[n]]
        position = end
    return b"".join([*parts, *own[position:]])


def _line_spans(regions: Regions, side: Side) -> list[tuple[int, int]]:
    """The lines at which each hunk starts and ends in the automatic merge with that side in every hunk."""
    spans = []
    end = 0
    for run, hunk in zip(regions.clean, regions.hunks, strict=False):
        start = end + len(lines.split(run))
        end = start + len(lines.split(hunk.side(side)))
        spans.append((start, end))
    return spans
