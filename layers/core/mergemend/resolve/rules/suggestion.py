"""Merges that are often right and never sure. They settle nothing: the model gets them as suggestions."""

import re

from mergemend.git.hunks import Hunk
from mergemend.resolve.rules.subject import Subject
from mergemend.resolve.rules.weave import leaves_no_orphan, replacements, weave
from mergemend.text import lines

_TOKEN = re.compile(rb"[\w\x80-\xff]+|[ \t]+|\r?\n|.")
_LARGEST_BYTES = 8_000


def suggest(subject: Subject) -> dict[int, bytes]:
    def merge(hunk: Hunk) -> bytes | None:
        sides = hunk.ancestor, hunk.head, hunk.base
        if max(map(len, sides)) > _LARGEST_BYTES:
            return None
        if (by_line := weave(*map(lines.split, sides), may_touch=leaves_no_orphan)) is not None:
            return subject.join(by_line)
        by_word = weave(*map(_TOKEN.findall, sides), may_touch=replacements)
        return None if by_word is None else b"".join(by_word)

    return subject.each(merge)
