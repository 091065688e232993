"""Whether what the rules made of a file can stand. A rule is trusted with nothing but the drops that it names."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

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
    """The three versions of a conflicted file, against which any number of results can be checked."""

    def __init__(self, merge: Merge, conflict: Conflict) -> None:
        assert conflict.regions
        self.path = conflict.path
        self.regions = conflict.regions
        self.texts = merge.texts(conflict)
        self.any_order_will_do = merge.attributes.get((self.path, "merge")) == "union"
        self.can_be_checked = placement.can_read(*self.texts.values())

    def faults(self, ruled: dict[int, bytes], dropped: Sequence[Dropped], given: dict[int, bytes]) -> list[Loss]:
        """`ruled` has the rules' text for some hunks. `given` has a text for each of the rest, which is not judged."""
        texts = [text for _, text in sorted((ruled | given).items())]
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
        # One that git merged cleanly is no rule's doing, and gets a notice.
        starts = start_lines(self.regions, texts)
        written = {line for n, text in ruled.items() for line in range(starts[n], starts[n] + len(lines.split(text)))}
        twice = placement.definitions_added_twice(self.path, ancestor, head, base, result)
        return [each for each in twice if each.line in written]

    def stand_ins(self, settled: dict[int, bytes]) -> dict[int, bytes]:
        """For each hunk that is still open, one side's text: the head's, unless only the base's lets the file parse."""
        hunks = self.regions.hunks
        options = [{n: hunk.side(side) for n, hunk in enumerate(hunks) if n not in settled} for side in _SIDES]
        for option in options if options[0] else ():
            root = grammars.parse(self.path, self.regions.join(text for _, text in sorted((settled | option).items())))
            if not root or not root.has_error:
                return option
        return options[0]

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
        return self.regions.taking("ancestor") if self.texts["ancestor"] else b"", head, base


def _without(dropped: Sequence[Dropped], regions: Regions, side: Side) -> dict[int, bytes]:
    """The side's text of each hunk in which a rule dropped something of it."""
    split: dict[int, list[bytes]] = {}
    for drop in dropped:
        if drop.side == side and drop.instead is not None:
            if drop.hunk not in split:
                split[drop.hunk] = lines.split(regions.hunks[drop.hunk].side(side)) or [b""]
            own = split[drop.hunk]
            own[drop.start : drop.end] = [drop.instead, *[b""] * (drop.end - drop.start - 1)]
    return {n: b"".join(own) for n, own in split.items()}


def _rewrite(regions: Regions, side: Side, whole: bytes, texts: dict[int, bytes]) -> bytes | None:
    """A side's own file with other text in some hunks, or None if they cannot be found in it."""
    texts = {n: text for n, text in texts.items() if text != regions.hunks[n].side(side)}
    if not texts:
        return whole
    own = lines.split(whole)
    edits = diff.edits(lines.split(regions.taking(side)), own)
    ends = [edit.end for edit in edits]
    pairs = zip(regions.clean, regions.hunks, strict=False)
    bounds = list(accumulate(len(lines.split(part)) for run, hunk in pairs for part in (run, hunk.side(side))))
    parts, position = [], 0
    for n in sorted(texts):
        before = bisect_right(ends, bounds[2 * n])
        shift = edits[before - 1].new_end - edits[before - 1].end if before else 0
        start, end = bounds[2 * n] + shift, bounds[2 * n + 1] + shift
        if start < position or b"".join(own[start:end]) != regions.hunks[n].side(side):
            return None
        parts += [*own[position:start], texts[n]]
        position = end
    return b"".join([*parts, *own[position:]])
