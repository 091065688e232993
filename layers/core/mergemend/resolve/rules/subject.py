"""What a rule sees of a conflicted text file."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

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
    """A line without its outer white space and its last comma, which in JSON depends on what follows the line."""
    return line.strip().removesuffix(b",")


class Subject:
    """One conflicted text file, with what a rule may ask about it and the filters that several rules share."""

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
        """The file as that side's commit has it."""
        return self._whole[side]

    def taking(self, side: Side) -> bytes:
        """The automatic merge, with that side in every hunk."""
        return self._taking[side]

    def span(self, side: Side, n: int) -> tuple[int, int]:
        """The offsets at which a hunk starts and ends in `taking(side)`."""
        return self._spans[side][n]

    @cached_property
    def _taking(self) -> dict[Side, bytes]:
        return {side: self.regions.taking(side) for side in SIDES}

    @cached_property
    def _spans(self) -> dict[Side, list[tuple[int, int]]]:
        spans: dict[Side, list[tuple[int, int]]] = {side: [] for side in SIDES}
        for side in SIDES:
            end = 0
            for run, hunk in zip(self.regions.clean, self.regions.hunks, strict=False):
                start = end + len(run)
                end = start + len(hunk.side(side))
                spans[side].append((start, end))
        return spans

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
        if not self.has_ancestor:
            return {}
        tried = ((n, settle(hunk)) for n, hunk in self.open.items())
        return {n: text for n, text in tried if text is not None}

    def join(self, parts: list[bytes]) -> bytes:
        """The parts as one text, with the file's own line ending between any two that lack one."""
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
        if not texts:
            return {}
        withdrawn = self._withdrawn("head") | self._withdrawn("base")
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
        """A drop for each place in a hunk where a side has a swapped line, and the rule's text has the new one."""
        if not swapped:
            return []
        by_line = {(swap.side, _bare(swap.old)): swap for swap in swapped}
        dropped = []
        for n, text in texts.items():
            in_result = set(map(_bare, lines.split(text)))
            for side in ("head", "base"):
                for at, line in enumerate(lines.split(self.regions.hunks[n].side(side))):
                    old = _bare(line)
                    swap = by_line.get((side, old))
                    if swap and _bare(swap.new) in in_result and old not in in_result:
                        instead = line.replace(old, _bare(swap.new))
                        dropped.append(Dropped(n, side, swap.why, at, at + 1, instead))
        return dropped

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
