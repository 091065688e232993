"""The sides changed different lines that happen to be next to each other."""

import re

from mergemend.git.hunks import Hunk
from mergemend.resolve.rules.subject import Subject
from mergemend.resolve.rules.weave import Change, replacements, weave
from mergemend.text import lines

# A major number from one side and a patch number from the other make a version that neither meant.
_PART_OF_A_VERSION = re.compile(rb"(?i)(?:major|minor|patch|micro)\w*\W+\d")


def _alike(first: Change, second: Change) -> bool:
    return replacements(first, second) or (first.deletes and second.deletes)


def settle(subject: Subject) -> dict[int, bytes]:
    def merge(hunk: Hunk) -> bytes | None:
        if _PART_OF_A_VERSION.search(hunk.ancestor):
            return None
        merged = weave(*map(lines.split, (hunk.ancestor, hunk.head, hunk.base)), may_touch=_alike)
        return None if merged is None else subject.join(merged)

    return subject.without_repeats(subject.each(merge))
