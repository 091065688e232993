"""Counts over the whole of each version, for following text that a side took out of its place."""

from collections import Counter
from collections.abc import Callable

from mergemend.resolve.verifier.placement.units import WORD, Counterparts, Unit


def worded_lines(text: bytes) -> list[bytes]:
    return [line.strip().rstrip(b",") for line in text.splitlines() if WORD.search(line)]


class Tally:
    """How often each piece stands in each version. `split` says what a piece is: a line, or a word."""

    def __init__(self, roots: Counterparts, split: Callable[[bytes], list[bytes]]) -> None:
        self.split = split
        self.ancestor = self.of(roots.ancestor)
        self.side = self.of(roots.side)
        self.other = self.of(roots.other)
        self.result = self.of(roots.result)

    def of(self, unit: Unit | None) -> Counter[bytes]:
        return Counter(self.split(unit.attached + b"\n" + unit.body) if unit else ())

    def shows_change(self, old: Unit | None, new: Unit) -> bool:
        """Whether the result has, somewhere, the change from one unit to the other, which the other side lacks."""
        before, after = self.of(old), self.of(new)
        if came := after - before:
            return all(self.result[piece] > self.other[piece] for piece in came)
        went = before - after
        return bool(went) and all(self.result[piece] < self.other[piece] for piece in went)

    def only_changed_place(self, unit: Unit) -> bool:
        """Whether the side has as much of the unit's text as the ancestor, and the result has it too."""
        return all(self.side[piece] == self.ancestor[piece] <= self.result[piece] for piece in self.of(unit))

    def was_multiplied(self, piece: bytes) -> bool:
        """Whether the result has more of an old piece, although neither side changed how often it stands."""
        return self.result[piece] > self.ancestor[piece] == self.side[piece] == self.other[piece] > 0

    def outlived_its_deletion(self, piece: bytes) -> bool:
        """Whether the side has fewer of a piece than the ancestor, and the other side and the result have as many."""
        return self.side[piece] < self.ancestor[piece] == self.other[piece] == self.result[piece]

    def is_rarer_in_the_side(self, piece: bytes) -> bool:
        return self.side[piece] < self.ancestor[piece]

    def was_changed_by_the_other(self, unit: Unit) -> bool:
        """Whether a unit that seems new is old text that the side moved here, and that the other side changed."""
        pieces = self.split(unit.title)
        return bool(pieces) and all(self.other[each] < self.ancestor[each] == self.side[each] for each in pieces)

    def was_moved_by_the_other(self, unit: Unit) -> bool:
        """Whether a unit that the side deleted lives on in the result, because the other side put it elsewhere."""
        pieces = self.split(unit.body)
        return bool(pieces) and all(
            self.side[each] < self.ancestor[each] <= min(self.other[each], self.result[each]) for each in pieces
        )
