"""One side has the other's change in its history, and went on to refine it: take the refined text.

This is what a cherry-pick, or a branch that was rebased and then merged with its old self, leaves behind.
"""

import re
from functools import cache

from mergemend.git import history
from mergemend.git.hunks import Hunk, Side
from mergemend.resolve.rules.subject import Subject
from mergemend.text import lines

_WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")
_PAIRS: tuple[tuple[Side, Side], ...] = (("head", "base"), ("base", "head"))
_MOST_HUNKS = 100
_MOST_VERSIONS = 30


def settle(subject: Subject) -> dict[int, bytes]:
    merge, clean = subject.draft.merge, subject.regions.clean

    @cache
    def versions(side: Side, other: Side) -> list[bytes]:
        found = history.versions(
            merge.repository, merge.commit_of(side), merge.commit_of(other), subject.path, _MOST_VERSIONS
        )
        return [b"\n" + text for text in found]

    def once_had(n: int, hunk: Hunk, newer: Side, older: Side) -> bool:
        # With a line on each side, so that the same text elsewhere in the file does not count.
        placed = b"".join([b"\n", *lines.split(clean[n])[-1:], hunk.side(older), *lines.split(clean[n + 1])[:1]])
        return _builds_on(hunk, newer, older) and any(placed in text for text in versions(newer, older))

    if not subject.has_ancestor:
        # Both sides added the file. Only a copy of the whole of it shows that one grew out of the other.
        ahead = [newer for newer, older in _PAIRS if b"\n" + subject.whole(older) in versions(newer, older)]
        return {n: hunk.side(ahead[0]) for n, hunk in subject.open.items()} if len(ahead) == 1 else {}
    texts = {}
    for n, hunk in subject.open.items() if len(subject.open) <= _MOST_HUNKS else ():
        if len(ahead := [newer for newer, older in _PAIRS if once_had(n, hunk, newer, older)]) == 1:
            texts[n] = hunk.side(ahead[0])
    return subject.without_repeats(texts)


def _builds_on(hunk: Hunk, newer: Side, older: Side) -> bool:
    """False where the change was reverted. The side that still has it may want it after all."""
    brought = set(_WORD.findall(hunk.side(older))) - set(_WORD.findall(hunk.ancestor))
    return len(brought.intersection(_WORD.findall(hunk.side(newer)))) * 2 > len(brought)
