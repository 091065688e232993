"""Whether a resolution undoes what one side changed, and git merged cleanly, in a conflicted file."""

from collections import Counter

from mergemend.git.conflicts import Conflict
from mergemend.git.hunks import Regions, Side
from mergemend.git.repository import Repository
from mergemend.text import diff
from mergemend.text.lines import meaningful


def discarded_side(repository: Repository, conflict: Conflict, result: bytes) -> str | None:
    """A sentence that says whose cleanly merged changes the result undoes, or None if it keeps both sides'."""
    sides = conflict.sides[conflict.path]
    if not conflict.regions or not sides.head or not sides.base:
        return None
    # After a squash there are two fair readings of what merged cleanly, and either may excuse a result.
    readings = [conflict.regions]
    if conflict.git_regions:
        readings.append(conflict.git_regions)
    after = meaningful(result)
    others: dict[str, tuple[Side, str]] = {"base": ("head", sides.head.oid), "head": ("base", sides.base.oid)}
    for side, (other, oid) in others.items():
        untouched = meaningful(repository.read(oid))
        counts = [_undone(regions, other, untouched, after) for regions in readings]
        if all(_is_discarded(undone, total) for undone, total in counts):
            undone, total = counts[0]
            return f"It undoes {undone} of the {total} lines that the {side} changed outside the hunks."
    return None


def _is_discarded(undone: int, total: int) -> bool:
    """Whether all of a side's changed lines are undone, or most of them and at least three."""
    return 0 < undone == total or (undone >= 3 and undone * 2 > total)


def _undone(regions: Regions, other: Side, untouched: list[bytes], result: list[bytes]) -> tuple[int, int]:
    """How many of a side's clean changes are gone, and how many there were.

    They are what separates the other side's file from the automatic merge with the other side in every hunk.
    """
    merged = meaningful(regions.taking(other))
    before, after, now = Counter(untouched), Counter(merged), Counter(result)
    outside = Counter(meaningful(b"".join(regions.clean)))
    inside = Counter(line for hunk in regions.hunks for side in (hunk.head, hunk.base) for line in meaningful(side))
    added = after - before
    removed = before - after
    if not result and added:
        # An emptied file also lacks the lines that the side removed, which is no credit to it.
        return added.total(), added.total()
    gone_again = added & (outside - now)
    back_again = removed & (now - outside - inside)
    undone = gone_again.total() + back_again.total()
    total = added.total() + removed.total()
    # Counting misses a line that only moved.
    moved = {line for line in _unmatched(merged, untouched) if before[line] == after[line] == outside[line] == 1}
    if moved:
        undone += len((moved & _unmatched(merged, result)) - _unmatched(untouched, result))
    return undone, total + len(moved)


def _unmatched(old: list[bytes], new: list[bytes]) -> set[bytes]:
    """The lines of `old` that a diff does not find in their place in `new`."""
    return {line for edit in diff.edits(old, new) for line in old[edit.start : edit.end]}
