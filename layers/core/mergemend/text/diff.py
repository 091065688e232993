"""A line diff whose cost grows with the size of its input, not with the square of it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

# difflib is quadratic, so it only sees the small gaps that patience anchors leave.
_DIFFLIB_CELLS = 40_000
_MAX_DEPTH = 32

Lines = Sequence[bytes]


class Edit(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def matches(old: Lines, new: Lines) -> list[tuple[int, int]]:
    """Pairs of indexes of the lines that stayed, in order."""
    return list(_matches(old, new, 0, 0, _MAX_DEPTH))


def edits(old: Lines, new: Lines) -> list[Edit]:
    """The runs of lines that differ, in order."""
    found = []
    start = new_start = 0
    # An edit is a gap between two matches. The two ends count as one more match, to close the last gap.
    for at, new_at in [*matches(old, new), (len(old), len(new))]:
        if (at, new_at) != (start, new_start):
            found.append(Edit(start, at, new_start, new_at))
        start, new_start = at + 1, new_at + 1
    return found


def _matches(old: Lines, new: Lines, i: int, j: int, depth: int) -> Iterator[tuple[int, int]]:
    """The matches in two slices, which start at line `i` of the old file and at line `j` of the new one."""
    shortest = min(len(old), len(new))
    # The numbers of lines that are the same at the front, and at the back.
    front = next((k for k in range(shortest) if old[k] != new[k]), shortest)
    back = next((k for k in range(shortest - front) if old[-1 - k] != new[-1 - k]), shortest - front)
    old_end, new_end = len(old) - back, len(new) - back
    yield from _run(i, j, front)
    if front + back < shortest:
        yield from _middle(old[front:old_end], new[front:new_end], i + front, j + front, depth)
    yield from _run(i + old_end, j + new_end, back)


def _run(i: int, j: int, length: int) -> Iterator[tuple[int, int]]:
    """The matches of `length` lines in a row, from line `i` of the old file and line `j` of the new one."""
    return zip(range(i, i + length), range(j, j + length), strict=True)


def _middle(old: Lines, new: Lines, i: int, j: int, depth: int) -> Iterator[tuple[int, int]]:
    """The matches in two slices that differ at both ends: the anchors, and whatever matches between them."""
    anchors = _anchors(old, new) if depth else []
    if not anchors:
        if len(old) * len(new) <= _DIFFLIB_CELLS:
            for block in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
                yield from _run(i + block.a, j + block.b, block.size)
        return
    start = new_start = 0
    for at, new_at in anchors:
        if at > start and new_at > new_start:
            yield from _matches(old[start:at], new[new_start:new_at], i + start, j + new_start, depth - 1)
        yield i + at, j + new_at
        start, new_start = at + 1, new_at + 1
    yield from _matches(old[start:], new[new_start:], i + start, j + new_start, depth - 1)


def _anchors(old: Lines, new: Lines) -> list[tuple[int, int]]:
    """The longest in-order run of the lines that occur once on each side."""
    old_counts, new_counts = Counter(old), Counter(new)
    position = {line: k for k, line in enumerate(new) if new_counts[line] == 1}
    pairs = [(k, position[line]) for k, line in enumerate(old) if old_counts[line] == 1 and line in position]
    return longest_rising(pairs)


def longest_rising(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs, in their order, whose second numbers rise."""
    # Patience sorting: `tails[n]` is the lowest number yet that can stand at place `n` of a rising run.
    tails: list[int] = []
    places = []
    for _, number in pairs:
        place = bisect_left(tails, number)
        if place == len(tails):
            tails.append(number)
        else:
            tails[place] = number
        places.append(place)
    # Read from the end, the first pair that had each place in turn makes up such a run.
    run = []
    wanted = len(tails) - 1
    for pair, place in zip(reversed(pairs), reversed(places), strict=True):
        if place == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]


def unified(old: Lines, new: Lines, context: int = 2) -> bytes:
    """The body of a unified diff, to be read and not applied."""
    out: list[bytes] = []
    found = edits(old, new)
    for n, edit in enumerate(found):
        stands_apart = n == 0 or edit.start - found[n - 1].end > 2 * context
        if stands_apart:
            first = max(edit.start - context, 0)
            out.append(b"@@ line %d @@" % (edit.new_start + 1))
        else:
            first = min(found[n - 1].end + context, edit.start)
        following = found[n + 1].start if n + 1 < len(found) else len(old)
        out += [b" " + line for line in old[first : edit.start]]
        out += [b"-" + line for line in old[edit.start : edit.end]]
        out += [b"+" + line for line in new[edit.new_start : edit.new_end]]
        out += [b" " + line for line in old[edit.end : min(edit.end + context, following)]]
    return b"".join(line.rstrip(b"\r\n") + b"\n" for line in out)
