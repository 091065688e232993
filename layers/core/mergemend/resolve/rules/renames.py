"""One side renamed or removed a name, and the other side's line has come to use it. No rule may join those two."""

import re
from collections import Counter
from functools import cached_property

from mergemend.git.hunks import SIDES, Side
from mergemend.resolve.rules.subject import Subject
from mergemend.source import grammars, paths
from mergemend.text import diff, lines

_NAME = re.compile(rb"(?<![\w\x80-\xff])[A-Za-z_\x80-\xff][\w\x80-\xff]*")
# In data, a word refers to something only after one of these, as a YAML alias or a template's variable does.
_REFERENCE = re.compile(rb"(?:[&*$]|\$\{\{? ?|needs: \[?)([\w.-]+)")
_COMMENT_LINE = re.compile(rb"(?m)^[ \t]*+(?:#(?=[ \t#])|//|/\*|\*(?=[ /\r\n])).*")
_NEVER_DEFINED = frozenset((b"true", b"false", b"True", b"False", b"None", b"null", b"nil"))
_PAIRS: tuple[tuple[Side, Side], ...] = (("head", "base"), ("base", "head"))


class StaleNames:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        path = subject.path
        is_prose = paths.suffix(path) in (*paths.MARKUP, ".txt") and paths.name(path) != "cmakelists.txt"
        is_a_list = paths.is_changelog(path) or paths.is_author_list(path) or paths.is_lockfile(path)
        self.applies = subject.has_ancestor and not is_prose and not is_a_list
        self.is_data = paths.suffix(path) in grammars.DATA

    def are_used_in(self, n: int, text: bytes) -> bool:
        """Whether a hunk's text has a use that one side added, of a name that the other side gave up."""
        if not self.applies:
            return False
        hunk, result = self.subject.regions.hunks[n], self._names(text)
        for renamer, user in _PAIRS:
            written = _changed_lines(hunk.ancestor, hunk.side(user))
            newly_used = self._names(written[1]) - self._names(written[0])
            # What the renamer's own text has, it has kept on purpose.
            suspects = (newly_used & (result - self._names(hunk.side(renamer)))).keys()
            if suspects and suspects & (self._given_up[renamer] | self._replaced(hunk.ancestor, hunk.side(renamer))):
                return True
        return False

    def _names(self, text: bytes) -> Counter[bytes]:
        found = (_REFERENCE if self.is_data else _NAME).findall(_COMMENT_LINE.sub(b"", text))
        return Counter(name for name in found if name not in _NEVER_DEFINED)

    def _replaced(self, old: bytes, new: bytes) -> set[bytes]:
        """The names that a side's changed lines had, and have no more."""
        before, after = map(self._names, _changed_lines(old, new))
        return before.keys() - after.keys()

    @cached_property
    def _given_up(self) -> dict[Side, set[bytes]]:
        """For each side, the names that are gone from its file, or that it exchanged for one that is new to it."""
        ancestor, head, base = map(self.subject.whole, SIDES)
        known = self._names(ancestor).keys()
        found: dict[Side, set[bytes]] = {}
        for side, text in zip(SIDES[1:], (head, base), strict=True):
            found[side] = known - self._names(text).keys()
            old, new = lines.split(ancestor), lines.split(text)
            for edit in diff.edits(old, new):
                for pair in zip(old[edit.start : edit.end], new[edit.new_start : edit.new_end], strict=False):
                    before, after = (self._names(line).keys() for line in pair)
                    if after - known and _NAME.sub(b"", pair[0]) == _NAME.sub(b"", pair[1]):
                        found[side] |= before - after
        return found


def _changed_lines(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    before, after = lines.split(old), lines.split(new)
    edits = diff.edits(before, after)
    return (
        b"\n".join(line for edit in edits for line in before[edit.start : edit.end]),
        b"\n".join(line for edit in edits for line in after[edit.new_start : edit.new_end]),
    )
