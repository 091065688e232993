"""Merges that are often right and never sure. They settle nothing: the model gets them as suggestions."""

import re

from mergemend.git.hunks import Hunk
from mergemend.resolve.rules.subject import Subject
from mergemend.resolve.rules.weave import leaves_no_orphan, replacements, weave
from mergemend.resolve.verifier import versions
from mergemend.text import lines

# A dotted number is one token, and so are three or more in a row, so that no version is made of two sides' parts.
_TOKEN = re.compile(rb"v?\d++(?:\.\d[\w.+-]*+|(?:, ?\d++){2,}+)|[\w\x80-\xff]+|[ \t]+|\r?\n|.")
_SPEAKS_OF_A_VERSION = re.compile(rb"(?i)version|major|minor")
_LARGEST_BYTES = 8_000


def suggest(subject: Subject) -> dict[int, bytes]:
    def merge(hunk: Hunk) -> bytes | None:
        sides = hunk.ancestor, hunk.head, hunk.base
        if max(map(len, sides)) > _LARGEST_BYTES:
            return None
        by_line = weave(*map(lines.split, sides), may_touch=leaves_no_orphan)
        if by_line is not None:
            return subject.join(by_line)
        if _SPEAKS_OF_A_VERSION.search(hunk.ancestor) and _each_has_other_numbers(sides):
            return None
        by_word = weave(*map(_TOKEN.findall, sides), may_touch=replacements)
        return None if by_word is None else b"".join(by_word)

    hunks = subject.regions.hunks
    merged = subject.each(merge)
    return {
        n: text for n, text in merged.items() if not versions.mixed(subject.path, hunks[n].head, hunks[n].base, text)
    }


def _each_has_other_numbers(texts: tuple[bytes, ...]) -> bool:
    numbers = {tuple(re.findall(rb"\d+", text)) for text in texts}
    return len(numbers) == len(texts)
