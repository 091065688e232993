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
    found, i, j = [], 0, 0
    for at, new_at in [*matches(old, new), (len(old), len(new))]:
        if (at, new_at) != (i, j):
            found.append(Edit(i, at, j, new_at))
        i, j = at + 1, new_at + 1
    return found


def _matches(old: Lines, new: Lines, i: int, j: int, depth: int) -> Iterator[tuple[int, int]]:
    shortest = min(len(old), len(new))
    front = next((k for k in range(shortest) if old[k] != new[k]), shortest)
    back = next((k for k in range(shortest - front) if old[-1 - k] != new[-1 - k]), shortest - front)
    yield from ((i + k, j + k) for k in range(front))
    if front + back < shortest:
        yield from _middle(old[front : len(old) - back], new[front : len(new) - back], i + front, j + front, depth)
    yield from ((i + len(old) - k, j + len(new) - k) for k in range(back, 0, -1))


def _middle(old: Lines, new: Lines, i: int, j: int, depth: int) -> Iterator[tuple[int, int]]:
    anchors = _anchors(old, new) if depth else []
    if not anchors:
        if len(old) * len(new) <= _DIFFLIB_CELLS:
            for block in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
                yield from ((i + block.a + k, j + block.b + k) for k in range(block.size))
        return
    a = b = 0
    for at, new_at in anchors:
        if at > a and new_at > b:
            yield from _matches(old[a:at], new[b:new_at], i + a, j + b, depth - 1)
        yield i + at, j + new_at
        a, b = at + 1, new_at + 1
    yield from _matches(old[a:], new[b:], i + a, j + b, depth - 1)


def _anchors(old: Lines, new: Lines) -> list[tuple[int, int]]:
    """The longest in-order run of the lines that occur once on each side."""
    old_counts, new_counts = Counter(old), Counter(new)
    position = {line: k for k, line in enumerate(new) if new_counts[line] == 1}
    return longest_rising(
        [(k, position[line]) for k, line in enumerate(old) if old_counts[line] == 1 and line in position]
    )


def longest_rising(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs, in their order, whose second numbers rise."""
    tails: list[int] = []
    lengths = []
    for _, new_at in pairs:
        length = bisect_left(tails, new_at)
        tails[length : length + 1] = [new_at]
        lengths.append(length)
    run, wanted = [], len(tails) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]


def unified(old: Lines, new: Lines, context: int = 2) -> bytes:
    """The body of a unified diff, to be read and not applied."""
    out: list[bytes] = []
    found = edits(old, new)
    for n, edit in enumerate(found):
        if not n or edit.start - found[n - 1].end > 2 * context:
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
