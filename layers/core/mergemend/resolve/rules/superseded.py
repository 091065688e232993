"""One side has the other's change in its history, and went on to refine it: take the refined text.

This is what a cherry-pick, or a branch that was rebased and then merged with its old self, leaves behind.
"""

import re
from collections import Counter
from functools import cache

from mergemend.git.hunks import BOTH_WAYS, Hunk, Side
from mergemend.resolve.draft import Dropped
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.text import lines

_WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")
_MOST_HUNKS = 100


def settle(subject: Subject) -> Settlement:
    clean = subject.regions.clean

    @cache
    def counted(text: bytes) -> Counter[bytes]:
        return Counter(lines.meaningful(text))

    def once_had(n: int, hunk: Hunk, newer: Side, older: Side) -> bool:
        # With a line on each side, so that the same text elsewhere in the file does not count.
        placed = b"".join([*lines.split(clean[n])[-1:], hunk.side(older), *lines.split(clean[n + 1])[:1]])
        if not _builds_on(hunk, newer, older):
            return False
        elsewhere = max(_count(placed, subject.whole(side)) for side in ("ancestor", newer))
        having_it = (text for text in subject.earlier_versions(newer) if _count(placed, text) > elsewhere)
        # The change is also what it took out, and a diff can show a deletion nearby as part of it.
        taken_out = Counter(lines.meaningful(hunk.ancestor)) - Counter(lines.meaningful(hunk.side(older)))
        before = counted(subject.whole("ancestor"))
        return any(all(counted(text)[line] < before[line] for line in taken_out) for text in having_it)

    newer_in: dict[int, tuple[Side, Side]] = {}
    if not subject.has_ancestor:
        # Both sides added the file. Only a copy of the whole of it shows that one grew out of the other.
        ahead = [pair for pair in BOTH_WAYS if subject.whole(pair[1]) in subject.earlier_versions(pair[0])]
        newer_in = dict.fromkeys(subject.open, ahead[0]) if len(ahead) == 1 else {}
    elif len(subject.open) <= _MOST_HUNKS:
        for n, hunk in subject.open.items():
            if len(ahead := [pair for pair in BOTH_WAYS if once_had(n, hunk, *pair)]) == 1:
                newer_in[n] = ahead[0]
    texts, dropped = {}, []
    for n, (newer, older) in newer_in.items():
        hunk = subject.regions.hunks[n]
        texts[n] = hunk.side(newer)
        why = f"version of a change that the {newer} made too, and has refined since"
        dropped.append(Dropped(n, older, why, 0, len(lines.split(hunk.side(older))), texts[n]))
    return Settlement(subject.without_repeats(texts) if subject.has_ancestor else texts, dropped)


def _count(some_lines: bytes, text: bytes) -> int:
    return text.startswith(some_lines) + text.count(b"\n" + some_lines)


def _builds_on(hunk: Hunk, newer: Side, older: Side) -> bool:
    """False where the change was reverted. The side that still has it may want it after all."""
    brought = set(_WORD.findall(hunk.side(older))) - set(_WORD.findall(hunk.ancestor))
    return len(brought.intersection(_WORD.findall(hunk.side(newer)))) * 2 > len(brought)
