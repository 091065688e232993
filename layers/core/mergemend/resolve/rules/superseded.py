"""One side has the other's change in its history, and went on to refine it: take the refined text.

This is what a cherry-pick, or a branch that was rebased and then merged with its old self, leaves behind.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache, partial

from mergemend.git.hunks import BOTH_WAYS, Hunk, Side
from mergemend.resolve.draft import Dropped
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.text import lines

_WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")
_MOST_HUNKS = 100

_NewerAndOlder = tuple[Side, Side]


def settle(subject: Subject) -> Settlement:
    newer_in = _newer_by_hunk(subject) if subject.has_ancestor else _newer_as_a_whole(subject)
    texts = {}
    dropped = []
    for n, (newer, older) in newer_in.items():
        hunk = subject.regions.hunks[n]
        texts[n] = hunk.side(newer)
        why = f"version of a change that the {newer} made too, and has refined since"
        dropped.append(Dropped(n, older, why, 0, len(lines.split(hunk.side(older))), texts[n]))
    return Settlement(subject.without_repeats(texts) if subject.has_ancestor else texts, dropped)


def _one_way_only(is_ahead: Callable[[Side, Side], bool]) -> _NewerAndOlder | None:
    """The side that is ahead and the one that is behind, or None if neither or both seem to be ahead."""
    ahead = [(newer, older) for newer, older in BOTH_WAYS if is_ahead(newer, older)]
    return ahead[0] if len(ahead) == 1 else None


def _newer_as_a_whole(subject: Subject) -> dict[int, _NewerAndOlder]:
    """The newer side of a file that both added. Only a copy of all of it shows that one grew out of the other."""
    pair = _one_way_only(lambda newer, older: subject.whole(older) in subject.earlier_versions(newer))
    return dict.fromkeys(subject.open, pair) if pair else {}


def _newer_by_hunk(subject: Subject) -> dict[int, _NewerAndOlder]:
    """The newer side of each hunk in which one side once had the other's text."""
    if len(subject.open) > _MOST_HUNKS:
        return {}
    clean = subject.regions.clean

    @cache
    def counted(text: bytes) -> Counter[bytes]:
        return Counter(lines.meaningful(text))

    def once_had(n: int, hunk: Hunk, newer: Side, older: Side) -> bool:
        if not _builds_on(hunk, newer, older):
            return False
        # With a line on each side, so that the same text elsewhere in the file does not count.
        placed = b"".join([*lines.split(clean[n])[-1:], hunk.side(older), *lines.split(clean[n + 1])[:1]])
        elsewhere = max(_count(placed, subject.whole(side)) for side in ("ancestor", newer))
        having_it = (text for text in subject.earlier_versions(newer) if _count(placed, text) > elsewhere)
        # The change is also what it took out, and a diff can show a deletion nearby as part of it.
        taken_out = Counter(lines.meaningful(hunk.ancestor)) - Counter(lines.meaningful(hunk.side(older)))
        before = counted(subject.whole("ancestor"))
        return any(all(counted(text)[line] < before[line] for line in taken_out) for text in having_it)

    newer_in = {}
    for n, hunk in subject.open.items():
        if pair := _one_way_only(partial(once_had, n, hunk)):
            newer_in[n] = pair
    return newer_in


def _count(some_lines: bytes, text: bytes) -> int:
    """How often the lines stand in the text, from the start of a line."""
    return text.startswith(some_lines) + text.count(b"\n" + some_lines)


def _builds_on(hunk: Hunk, newer: Side, older: Side) -> bool:
    """Whether the newer side still has most of the words that the older side's change brought.

    It has not where it reverted the change, and the side that still has that may want it after all.
    """
    brought = set(_WORD.findall(hunk.side(older))) - set(_WORD.findall(hunk.ancestor))
    return len(brought.intersection(_WORD.findall(hunk.side(newer)))) * 2 > len(brought)
