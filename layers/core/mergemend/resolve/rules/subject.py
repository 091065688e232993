"""What a rule sees of a conflicted text file."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate

from mergemend.git import trees
from mergemend.git.hunks import SIDES, Hunk, Side
from mergemend.resolve.draft import Draft, FileDraft
from mergemend.resolve.verifier.discarded import meaningful
from mergemend.settings import Settings
from mergemend.text import lines


class Subject:
    def __init__(self, draft: Draft, file: FileDraft, settings: Settings) -> None:
        self.draft = draft
        self.file = file
        self.settings = settings
        self.path = file.conflict.path
        self.regions = file.regions
        merge, sides = draft.merge, file.conflict.sides[self.path]
        squashed = merge.squash and file.conflict.git_regions
        ancestor = trees.leaf(merge.repository, merge.squash.tree, self.path) if merge.squash and squashed else None
        entries = {"ancestor": ancestor or sides.ancestor, "head": sides.head, "base": sides.base}
        self.has_ancestor = entries["ancestor"] is not None
        self._whole = {side: trees.content(merge.repository, entry) for side, entry in entries.items()}
        self.ending = lines.usual_ending(self.regions.taking("head"))

    def whole(self, side: Side) -> bytes:
        """The file as that commit has it."""
        return self._whole[side]

    def taking(self, side: Side) -> bytes:
        """The automatic merge, with that side in every hunk."""
        return self._projections[side][0]

    def span(self, side: Side, n: int) -> tuple[int, int]:
        """Where a hunk lies in `taking(side)`."""
        offsets = self._projections[side][1]
        return offsets[2 * n], offsets[2 * n + 1]

    @cached_property
    def _projections(self) -> dict[Side, tuple[bytes, list[int]]]:
        found = {}
        for side in SIDES:
            pairs = zip(self.regions.clean, self.regions.hunks, strict=False)
            sizes = (len(part) for run, hunk in pairs for part in (run, hunk.side(side)))
            found[side] = self.regions.taking(side), list(accumulate(sizes))
        return found

    @property
    def open(self) -> dict[int, Hunk]:
        """The hunks that a rule may settle.

        With several merge bases, the ancestor can hold a conflict of its own, and then says nothing about who changed
        what.
        """
        several = len(self.draft.merge.ancestors) > 1
        hunks = ((n, self.regions.hunks[n]) for n in self.file.open_hunks)
        return {n: hunk for n, hunk in hunks if not (several and lines.markers(hunk.ancestor))}

    def each(self, settle: Callable[[Hunk], bytes | None]) -> dict[int, bytes]:
        """Try each open hunk by itself. A file that both sides added has no ancestor to judge a hunk against."""
        tried = ((n, settle(hunk)) for n, hunk in self.open.items()) if self.has_ancestor else ()
        return {n: text for n, text in tried if text is not None}

    def join(self, parts: list[bytes]) -> bytes:
        return lines.concatenate(parts, self.ending)

    @cached_property
    def _room(self) -> Counter[bytes]:
        """For each line that both sides added, how many more of it the hunks may hold."""
        ancestor, head, base = (Counter(meaningful(self._whole[side])) for side in ("ancestor", "head", "base"))
        outside = Counter(meaningful(b"".join(self.regions.clean)))
        both = (head - ancestor) & (base - ancestor)
        return Counter({line: max(head[line], base[line]) - outside[line] for line in both})

    def without_repeats(self, texts: dict[int, bytes]) -> dict[int, bytes]:
        """Drop the results that would make a line that both sides added come out twice."""
        held = {n: Counter(meaningful(text)) for n, text in (self.file.decision.texts | texts).items()}
        total: Counter[bytes] = Counter()
        for counts in held.values():
            total.update(counts)
        repeated = {line for line, room in self._room.items() if total[line] > room}
        return {n: text for n, text in texts.items() if repeated.isdisjoint(held[n])}
