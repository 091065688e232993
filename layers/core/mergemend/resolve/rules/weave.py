"""A three-way merge that is finer than git's, which gives up as soon as two changes touch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from mergemend.text import diff, lines


@dataclass(frozen=True)
class Change:
    """One side put `new` in the place of the ancestor's items from `start` to `end`."""

    start: int
    end: int
    new: tuple[bytes, ...]
    in_head: bool = field(default=False, compare=False)

    @property
    def inserts(self) -> bool:
        return self.start == self.end

    @property
    def deletes(self) -> bool:
        return not self.new


Items = Sequence[bytes]
# Given the ancestor's, the head's and the base's items for one range, what should stand there.
Both = Callable[[Items, Items, Items], Items | None]


def changes(old: Items, new: Items, *, in_head: bool, by_item: bool) -> list[Change]:
    """A side's changes. With `by_item`, a block that keeps its length counts as one change an item."""
    found = []
    for start, end, new_start, new_end in diff.edits(old, new):
        if by_item and end - start == new_end - new_start:
            found += [Change(start + n, start + n + 1, (new[new_start + n],), in_head) for n in range(end - start)]
        else:
            found.append(Change(start, end, tuple(new[new_start:new_end]), in_head))
    return found


def weave(
    ancestor: Items,
    head: Items,
    base: Items,
    *,
    may_touch: Callable[[Change, Change], bool],
    both: Both | None = None,
    by_item: bool = True,
) -> list[bytes] | None:
    """The items with both sides' changes, or None where those overlap, or touch in a way that is not allowed.

    `both` is asked about a range that the two sides changed in different ways.
    """
    by_range: dict[tuple[int, int], list[Change]] = {}
    for side, in_head in ((head, True), (base, False)):
        for change in changes(ancestor, side, in_head=in_head, by_item=by_item):
            by_range.setdefault((change.start, change.end), []).append(change)
    result: list[bytes] = []
    position = 0
    previous: list[Change] = []
    for (start, end), here in sorted(by_range.items()):
        new: Items | None = here[0].new
        if here[-1] != here[0]:
            new = both(ancestor[start:end], here[0].new, here[1].new) if both else None
        touching = [(a, b) for a in previous for b in here if a.end == start and a.in_head != b.in_head]
        if new is None or start < position or not all(may_touch(a, b) for a, b in touching):
            return None
        result += [*ancestor[position:start], *new]
        position = end
        previous = here
    return [*result, *ancestor[position:]]


def replacements(first: Change, second: Change) -> bool:
    """Whether each of the two changes puts one item in the place of one item."""
    return all(change.end - change.start == len(change.new) == 1 for change in (first, second))


def leaves_no_orphan(first: Change, second: Change) -> bool:
    """Whether the two changes are not an insertion beside a deletion, which may belong to what was deleted."""
    return not (first.inserts and second.deletes) and not (first.deletes and second.inserts)


def reindented(ancestor: bytes, side: bytes) -> set[bytes]:
    """The side's lines that the ancestor has too, but only at another depth."""
    old, new = set(lines.split(ancestor)), set(lines.split(side))
    gone = {line.lstrip() for line in old - new if line.strip()}
    return {line for line in new - old if line.lstrip() in gone}
