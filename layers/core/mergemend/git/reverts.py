"""Whether the base has reverted part of a squash. The head may be there to land that again, so it is no ancestor."""

import re
from collections import Counter
from collections.abc import Sequence

from mergemend.text import diff, lines

_TOKEN = re.compile(rb"[\w\x80-\xff]+|[^\w\s\x80-\xff(){}\[\],;.:'\"]")


def undoes_any(ancestor: bytes, squashed: bytes, base: bytes, head: bytes) -> bool:
    """Whether most of some change from `ancestor` to `squashed` is undone in the base, and not in the head.

    Files are compared and not commits, so a revert counts that was made in steps, or together with other changes.
    """
    return bool(_undone(ancestor, squashed, base) - _undone(ancestor, squashed, head))


def _undone(ancestor: bytes, squashed: bytes, later: bytes) -> set[int]:
    """The numbers of the squash's changes that are undone in a later version of the file."""
    before, after, now = map(lines.split, (ancestor, squashed, later))
    since = diff.edits(after, now)
    went, came = (
        [_tokens(after[e.start : e.end]) for e in since],
        [_tokens(now[e.new_start : e.new_end]) for e in since],
    )
    lost, gained = [a - b for a, b in zip(went, came, strict=True)], [b - a for a, b in zip(went, came, strict=True)]
    found, first = set(), 0
    for n, edit in enumerate(diff.edits(before, after)):
        while first < len(since) and since[first].end < edit.new_start:
            first += 1
        last = first
        while last < len(since) and since[last].start <= edit.new_end:
            last += 1
        old, new = _tokens(before[edit.start : edit.end]), _tokens(after[edit.new_start : edit.new_end])
        brought, taken = new - old, old - new
        if _mostly_in(brought, lost[first:last]) if brought else _mostly_in(taken, gained[first:last]):
            found.add(n)
    return found


def _tokens(some_lines: Sequence[bytes]) -> Counter[bytes]:
    return Counter(_TOKEN.findall(b"".join(some_lines)))


def _mostly_in(tokens: Counter[bytes], changes: Sequence[Counter[bytes]]) -> bool:
    found: Counter[bytes] = Counter()
    for change in changes:
        found.update(tokens & change)
    return 2 * (found & tokens).total() > tokens.total()
