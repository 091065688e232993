"""Which unit of one list is which of another, when the two are versions of the same list."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence

from mergemend.resolve.verifier.placement.units import Unit
from mergemend.text import diff

_ALIKE = 0.5
# Where one unit stands in the place of one other, less likeness is enough.
_ALIKE_IN_ITS_PLACE = 0.2
# A unit is compared with this many on each side of where it should be, which keeps the cost linear.
_REACH = 12

Pairs = dict[int, int]


def match(old: Sequence[Unit], new: Sequence[Unit]) -> Pairs:
    """Pair indexes of `old` with indexes of `new`: first by equal text, then by name, and then by likeness."""
    anchors = diff.matches([unit.key for unit in old], [unit.key for unit in new])
    pairs = dict(anchors)
    _pair_by(lambda unit: unit.key, old, new, pairs, allow_repeats=True)
    _pair_by(lambda unit: unit.name, old, new, pairs, allow_repeats=False)
    # What is left is compared only with what is left between the same two anchors.
    gaps: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, leftovers in enumerate(_leftovers(old, new, pairs)):
        positions = [anchor[side] for anchor in anchors] if leftovers else []
        for n in leftovers:
            gaps[bisect_left(positions, n)][side].append(n)
    for in_old, in_new in gaps.values():
        pairs |= _pair_alike(old, new, in_old, in_new)
    return pairs


def out_of_order(pairs: Pairs) -> set[int]:
    """The fewest units of the old list that have to be called moved."""
    rising = diff.longest_rising(sorted(pairs.items()))
    return pairs.keys() - {n for n, _ in rising}


def _leftovers(old: Sequence[Unit], new: Sequence[Unit], pairs: Pairs) -> tuple[list[int], list[int]]:
    """The indexes of `old` and those of `new` that are in no pair yet."""
    taken = set(pairs.values())
    return [n for n in range(len(old)) if n not in pairs], [n for n in range(len(new)) if n not in taken]


def _pair_by(
    label: Callable[[Unit], bytes | None],
    old: Sequence[Unit],
    new: Sequence[Unit],
    pairs: Pairs,
    *,
    allow_repeats: bool,
) -> None:
    """Add to `pairs` the leftover units that have the same label."""
    groups: dict[bytes | None, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, (units, leftovers) in enumerate(zip((old, new), _leftovers(old, new, pairs), strict=True)):
        for n in leftovers:
            groups[label(units[n])][side].append(n)
    groups.pop(None, None)
    for in_old, in_new in groups.values():
        if allow_repeats or len(in_old) == len(in_new) == 1:
            pairs.update(zip(in_old, in_new, strict=False))


def _pair_alike(old: Sequence[Unit], new: Sequence[Unit], in_old: list[int], in_new: list[int]) -> Pairs:
    """Pair the leftovers of one gap, those that are most alike first."""
    least = _ALIKE_IN_ITS_PLACE if len(in_old) == len(in_new) == 1 else _ALIKE
    candidates = []
    for at, i in enumerate(in_old):
        middle = at * len(in_new) // len(in_old)
        for j in in_new[max(middle - _REACH, 0) : middle + _REACH]:
            likeness = _likeness(old[i], new[j], least)
            if likeness is not None:
                candidates.append((-likeness, i, j))
    pairs: Pairs = {}
    taken = set()
    for _, i, j in sorted(candidates):
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return pairs


def _likeness(one: Unit, other: Unit, least: float) -> float | None:
    """The share of words that the two have in common, or None if they cannot be the same unit."""
    if (one.is_block, one.is_comment) != (other.is_block, other.is_comment):
        return None
    shared = 2 * len(one.words & other.words) / (len(one.words) + len(other.words) or 1)
    if one.name and one.name == other.name:
        return 1 + shared
    if one.is_block:
        return shared
    if one.is_release or other.is_release or (one.is_import and one.name and other.name):
        return None
    is_renamed = one.name and other.name
    needed = _ALIKE if is_renamed else least
    if shared < needed or _wraps(one, other) or _wraps(other, one):
        return None
    return shared


def _wraps(outer: Unit, inner: Unit) -> bool:
    """Whether `outer` holds `inner` as a child, as an `if` does that was put around a statement."""
    if inner.key not in outer.key[1:]:
        return False
    for child in outer.children:
        held = child.children if child.is_block else [child]
        if any(inner.key in unit.key for unit in held):
            return True
    return False
