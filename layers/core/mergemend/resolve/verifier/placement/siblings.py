"""The children of one unit in all four versions, and which is which."""

from collections import defaultdict
from functools import cached_property

from mergemend.resolve.verifier.placement.matching import Pairs, match
from mergemend.resolve.verifier.placement.units import Counterparts, Unit


class Siblings:
    """Pairs the children of one unit across the ancestor, the side, the other side and the result.

    In the names here, `old` is an index of the ancestor's list, `n` of the side's and `at` of the result's.
    """

    def __init__(self, parent: Counterparts) -> None:
        self.ancestor = parent.ancestor.children if parent.ancestor else ()
        self.side = parent.side.children
        self.other = parent.other.children if parent.other else ()
        self.result = parent.result.children
        self.ancestor_to_side = match(self.ancestor, self.side)
        self.ancestor_to_other = match(self.ancestor, self.other)
        self.other_to_result = match(self.other, self.result)
        self.origin = {n: old for old, n in self.ancestor_to_side.items()}
        self.unchanged = {n for n, old in self.origin.items() if self.side[n].equals(self.ancestor[old])}
        self.side_to_result = self._find_in_result()

    def counterparts(self, n: int, place: bytes) -> Counterparts:
        """A unit of the side that the result has, in each version. One that both sides added has no ancestor."""
        at = self.side_to_result[n]
        if n in self.origin:
            old = self.origin[n]
            ancestor = self.ancestor[old]
            in_other = self.ancestor_to_other.get(old)
        else:
            ancestor = None
            in_other = self.added_by_the_other.get(at)
        other = None if in_other is None else self.other[in_other]
        return Counterparts(ancestor, self.side[n], other, self.result[at], place)

    def was_taken_away(self, n: int) -> bool:
        """Whether a unit of the side is an old one that the other side no longer has here."""
        return n in self.origin and self.origin[n] not in self.ancestor_to_other

    def through_the_other(self, old: int | None) -> int | None:
        """Where a unit of the ancestor is in the result, going by the other side."""
        in_other = None if old is None else self.ancestor_to_other.get(old)
        return None if in_other is None else self.other_to_result.get(in_other)

    @cached_property
    def added_by_the_other(self) -> Pairs:
        """The other side's new units that the result has, from their index in the result to that in the other side."""
        inherited = set(self.ancestor_to_other.values())
        return {at: in_other for in_other, at in self.other_to_result.items() if in_other not in inherited}

    def unaccounted_for(self) -> dict[bytes, list[Unit]]:
        """The result's units that are neither the side's nor new from the other side, by their keys."""
        accounted = {*self.side_to_result.values(), *self.added_by_the_other}
        found = defaultdict(list)
        for at, unit in enumerate(self.result):
            if at not in accounted:
                found[unit.key].append(unit)
        return found

    @cached_property
    def beside_one_taken_away(self) -> set[int]:
        """The side's new units whose nearest old neighbour the other side took away, as it does by wrapping them."""
        found = set()
        for order in (range(len(self.side)), reversed(range(len(self.side)))):
            nearest = None
            for n in order:
                if n in self.origin:
                    nearest = n
                elif nearest is not None and self.was_taken_away(nearest):
                    found.add(n)
        return found

    def _find_in_result(self) -> Pairs:
        """Pair the side's units with the result's, by the surest evidence first.

        No two of the side's units share one of the result's, so a line that stands twice must do so there.
        """
        direct = match(self.side, self.result)
        found: Pairs = {}
        taken: set[int] = set()

        def claim(n: int, at: int | None) -> None:
            if at is not None and n not in found and at not in taken:
                found[n] = at
                taken.add(at)

        wanted = [n for n in range(len(self.side)) if not (n in self.unchanged and self.was_taken_away(n))]
        # Where only the other side changed a unit, an equal one in the result is some other unit.
        of_the_side = {unit.key for unit in self.side}
        for n in self.unchanged.intersection(wanted):
            at = self.through_the_other(self.origin[n])
            if at is not None and self.result[at].key not in of_the_side:
                claim(n, at)
        for n in wanted:
            if n in direct and self.result[direct[n]].key == self.side[n].key:
                claim(n, direct[n])
        # An equal unit anywhere in the list comes next, and only then one that is merely alike.
        equal: dict[bytes, list[int]] = defaultdict(list)
        for at in sorted(set(range(len(self.result))) - taken, reverse=True):
            equal[self.result[at].key].append(at)
        for n in wanted:
            if n not in found and equal[self.side[n].key]:
                claim(n, equal[self.side[n].key].pop())
        for n in wanted:
            claim(n, self.through_the_other(self.origin.get(n)))
        for n in wanted:
            claim(n, direct.get(n))
        return self._with_equal_ones_in_order(found)

    def _with_equal_ones_in_order(self, found: Pairs) -> Pairs:
        """The pairs, with units that cannot be told apart paired in their order, so that none seems moved."""
        groups: dict[tuple[bytes, bytes], list[int]] = defaultdict(list)
        for n in sorted(found):
            groups[self.side[n].key, self.result[found[n]].key].append(n)
        ordered: Pairs = {}
        for group in groups.values():
            ordered.update(zip(group, sorted(found[n] for n in group), strict=True))
        return ordered
