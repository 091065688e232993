"""The sides changed different lines that happen to be next to each other."""

from mergemend.git.hunks import Hunk
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.resolve.rules.weave import Change, reindented, replacements, weave
from mergemend.text import lines


def _alike(first: Change, second: Change) -> bool:
    """Whether two changes both replace one line or both delete, which are the only ones that may touch."""
    return replacements(first, second) or (first.deletes and second.deletes)


def settle(subject: Subject) -> Settlement:
    def merge(hunk: Hunk) -> bytes | None:
        # One side may have moved a block, and the other one line within it. That is two changes, and looks like one.
        if reindented(hunk.ancestor, hunk.head) & reindented(hunk.ancestor, hunk.base):
            return None
        merged = weave(*map(lines.split, (hunk.ancestor, hunk.head, hunk.base)), may_touch=_alike)
        return None if merged is None else subject.join(merged)

    return Settlement(subject.without_repeats(subject.each(merge)))
