"""One side made every change that the other made, and more: take it.

Changes are compared, and not the sides' texts. A side that merely still has a line which the other deleted does not
contain the other.
"""

from bisect import bisect_right

from mergemend.git.hunks import Hunk
from mergemend.resolve.rules.subject import Subject
from mergemend.resolve.verifier.discarded import meaningful
from mergemend.text import diff, lines


def settle(subject: Subject) -> dict[int, bytes]:
    return subject.without_repeats(subject.each(_larger))


def _larger(hunk: Hunk) -> bytes | None:
    pairs = (hunk.head, hunk.base), (hunk.base, hunk.head)
    return next((large for large, small in pairs if _contains(hunk.ancestor, large, small)), None)


def _contains(ancestor: bytes, large: bytes, small: bytes) -> bool:
    old, big, little = map(lines.split, (ancestor, large, small))
    wider = diff.edits(old, big)
    starts = [edit.start for edit in wider]
    for edit in diff.edits(old, little):
        around = wider[bisect_right(starts, edit.start) - 1] if wider else None
        if not around or not (around.start <= edit.start and edit.end <= around.end):
            return False
        text = b"".join(little[edit.new_start : edit.new_end])
        more = b"".join(big[around.new_start : around.new_end])
        # Rewriting what the other side deleted is not a larger deletion.
        if not meaningful(text) and text != more and (text.strip() or more.strip()):
            return False
        if b"\n" + text not in b"\n" + more or (text and not text.endswith(b"\n") and not more.endswith(text)):
            return False
    return True
