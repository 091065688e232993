"""Whether the base has reverted part of a squash. The head may be there to land that again, so it is no ancestor."""

import re
from collections import Counter
from collections.abc import Sequence

from mergemend.text import diff, lines

# A word, or one character of an operator. Brackets, quotes and separators are too common to tell changes apart.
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
    lost = []
    gained = []
    for edit in since:
        went, came = _tokens_changed(edit, after, now)
        lost.append(went)
        gained.append(came)
    found = set()
    first = 0
    for n, edit in enumerate(diff.edits(before, after)):
        # `since[first:last]` are the later edits that touch this one. Both lists are in order, so `first` only rises.
        while first < len(since) and since[first].end < edit.new_start:
            first += 1
        last = first
        while last < len(since) and since[last].start <= edit.new_end:
            last += 1
        taken, brought = _tokens_changed(edit, before, after)
        # A change is undone when what it brought is lost again or, if it brought nothing, when what it took is back.
        is_undone = _mostly_in(brought, lost[first:last]) if brought else _mostly_in(taken, gained[first:last])
        if is_undone:
            found.add(n)
    return found


def _tokens_changed(edit: diff.Edit, old: diff.Lines, new: diff.Lines) -> tuple[Counter[bytes], Counter[bytes]]:
    """The tokens that an edit took out, and those that it brought in."""
    in_old = _tokens(old[edit.start : edit.end])
    in_new = _tokens(new[edit.new_start : edit.new_end])
    return in_old - in_new, in_new - in_old


def _tokens(some_lines: Sequence[bytes]) -> Counter[bytes]:
    return Counter(_TOKEN.findall(b"".join(some_lines)))


def _mostly_in(tokens: Counter[bytes], changes: Sequence[Counter[bytes]]) -> bool:
    """Whether the changes together hold more than half of the tokens."""
    found: Counter[bytes] = Counter()
    for change in changes:
        found.update(tokens & change)
    return 2 * (found & tokens).total() > tokens.total()
