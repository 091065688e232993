"""What a rule sees of a conflicted text file."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from mergemend.git import history
from mergemend.git.hunks import SIDES, Hunk, Side
from mergemend.resolve.draft import Draft, Dropped, FileDraft
from mergemend.settings import Settings
from mergemend.text import lines
from mergemend.text.lines import meaningful

_MOST_VERSIONS = 30


@dataclass(frozen=True)
class Settlement:
    """A rule's answer: its text for some of the open hunks, and whatever of a side it gave up in them."""

    texts: dict[int, bytes] = field(default_factory=dict)
    dropped: list[Dropped] = field(default_factory=list)


@dataclass(frozen=True)
class SwappedLine:
    """A line of one side that a rule gave up for another."""

    side: Side
    old: bytes
    new: bytes
    why: str


def _bare(line: bytes) -> bytes:
    """JSON's comma depends on what follows the line."""
    return line.strip().removesuffix(b",")


class Subject:
    def __init__(self, draft: Draft, file: FileDraft, settings: Settings) -> None:
        self.draft = draft
        self.file = file
        self.settings = settings
        self.path = file.conflict.path
        self.regions = file.regions
        self._whole = draft.merge.texts(file.conflict)
        self.has_ancestor = bool(file.conflict.sides[self.path].ancestor or file.conflict.git_regions)
        self._earlier: dict[Side, list[bytes]] = {}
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

    def earlier_versions(self, side: Side) -> list[bytes]:
        """The file in the newest commits that only this side has."""
        if side not in self._earlier:
            merge = self.draft.merge
            tip, other = (merge.head, merge.base) if side == "head" else (merge.base, merge.head)
            self._earlier[side] = history.versions(merge.repository, tip, other, self.path, _MOST_VERSIONS)
        return self._earlier[side]

    def without_withdrawn(self, texts: dict[int, bytes]) -> dict[int, bytes]:
        """Drop the results with a new line that the other side once had too, and has since rewritten or taken back."""
        withdrawn: set[bytes] = set()
        for side in ("head", "base") if texts else ():
            withdrawn |= self._withdrawn(side)
        return {n: text for n, text in texts.items() if withdrawn.isdisjoint(map(_bare, lines.split(text)))}

    def _withdrawn(self, side: Side) -> set[bytes]:
        """The lines that an earlier commit of the side had more of than both the ancestor and the side have."""
        old, now = (Counter(map(_bare, lines.split(self.whole(each)))) for each in ("ancestor", side))
        once_had: set[bytes] = set()
        for text in self.earlier_versions(side):
            counts = Counter(map(_bare, lines.split(text)))
            once_had.update(line for line, n in counts.items() if n > max(old[line], now[line]))
        return set(filter(meaningful, once_had))

    def locate(self, swapped: list[SwappedLine], texts: dict[int, bytes]) -> list[Dropped]:
        """The hunks in which the replacements were made, and where in them."""
        by_line = {(each.side, _bare(each.old)): each for each in swapped}
        found = []
        for n, text in texts.items() if by_line else ():
            result = Counter(map(_bare, lines.split(text)))
            for side in ("head", "base"):
                for at, line in enumerate(lines.split(self.regions.hunks[n].side(side))):
                    made = by_line.get((side, _bare(line)))
                    if made and result[_bare(made.new)] and not result[_bare(line)]:
                        found.append(Dropped(n, side, made.why, at, at + 1, line.replace(_bare(line), _bare(made.new))))
        return found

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
