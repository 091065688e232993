"""`merge=union` in the base's `.gitattributes`: keep both sides' lines."""

from mergemend.git.hunks import Hunk
from mergemend.resolve.rules.subject import Subject
from mergemend.text import diff, lines


def settle(subject: Subject) -> dict[int, bytes]:
    if subject.draft.merge.attributes.get((subject.path, "merge")) != "union":
        return {}
    return {n: subject.join(_union(hunk)) for n, hunk in subject.open.items()}


def _union(hunk: Hunk) -> list[bytes]:
    """As git's driver does: lines that the sides share stand once, and the head's come first."""
    head, base = lines.split(hunk.head), lines.split(hunk.base)
    bare = [[line.rstrip(b"\r\n") for line in side] for side in (head, base)]
    own = {line for line in bare[0] if line.strip()}
    merged, position = [], 0
    for edit in diff.edits(*bare):
        merged += head[position : edit.end]
        merged += [base[n] for n in range(edit.new_start, edit.new_end) if bare[1][n] not in own]
        position = edit.end
    return merged + head[position:]
