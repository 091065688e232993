"""One side renamed or removed a name, and the other side's line has come to use it. No rule may join those two."""

import re
from collections import Counter
from functools import cached_property

from mergemend.git.hunks import BOTH_WAYS, Side
from mergemend.resolve.rules.subject import Subject
from mergemend.source import grammars, paths
from mergemend.text import diff, lines

_NAME = re.compile(rb"(?<![\w\x80-\xff])[A-Za-z_\x80-\xff][\w\x80-\xff]*+")
# A name with all that some language lets it have: `self.total`, `@name`, `--bg-dark` and `valid?` are not their parts.
_WHOLE_NAME = re.compile(rb"(?:[.@#]|--)?[A-Za-z_](?:[\w]|-(?=\w))*+(?:[?!](?![\w.=]))?")
# In data, a key or an anchor defines a name, and any other word may use one.
_KEY = re.compile(rb"""(?m)(?:^[ \t]*+|[{,] ?)["']?([\w.-]++)["']? ?[:=]|&([\w-]++)""")
_DATA_WORD = re.compile(rb"[A-Za-z_][\w-]*+")
_COMMENT_LINE = re.compile(rb"(?m)^[ \t]*+(?:#(?=[ \t#])|//|/\*|\*(?=[ /\r\n])).*")
_NEVER_DEFINED = frozenset((b"true", b"false", b"True", b"False", b"None", b"null", b"nil"))


class StaleNames:
    """Finds, in what a rule made of a hunk, a use of a name that is gone."""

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
        hunk = self.subject.regions.hunks[n]
        result = self._uses(text)
        for renamer, user in BOTH_WAYS:
            removed, written = _changed_lines(hunk.ancestor, hunk.side(user))
            newly_used = self._uses(written) - self._uses(removed)
            # What the renamer's own text has, it has kept on purpose.
            suspects = (newly_used & (result - self._uses(hunk.side(renamer)))).keys()
            if suspects and suspects & (self._given_up[renamer] | self._replaced(hunk.ancestor, hunk.side(renamer))):
                return True
        return False

    def _names(self, text: bytes) -> Counter[bytes]:
        """The names that the text may define."""
        code = _COMMENT_LINE.sub(b"", text)
        if self.is_data:
            return Counter(part for key, anchor in _KEY.findall(code) for part in (key or anchor).split(b"."))
        # A whole name is marked with `=`, which keeps the two readings of one word apart.
        found = [*_NAME.findall(code), *(b"=" + name for name in _WHOLE_NAME.findall(code))]
        return Counter(name for name in found if name.lstrip(b"=") not in _NEVER_DEFINED)

    def _uses(self, text: bytes) -> Counter[bytes]:
        """The names that the text may use."""
        if self.is_data:
            values = _KEY.sub(b" ", _COMMENT_LINE.sub(b"", text))
            return Counter(_DATA_WORD.findall(values))
        names = self._names(text)
        # `this.count` uses a member that is defined as plain `count`.
        members = {b"=" + name.removeprefix(b"=."): n for name, n in names.items() if name.startswith(b"=.")}
        return names + Counter(members)

    def _replaced(self, old: bytes, new: bytes) -> set[bytes]:
        """The names that a side's changed lines had, and have no more."""
        before, after = map(self._names, _changed_lines(old, new))
        return before.keys() - after.keys()

    @cached_property
    def _given_up(self) -> dict[Side, set[bytes]]:
        """For each side, the names that are gone from its file, or that it exchanged for one that is new to it."""
        ancestor = self.subject.whole("ancestor")
        known = set(self._names(ancestor))
        found: dict[Side, set[bytes]] = {}
        for side in ("head", "base"):
            text = self.subject.whole(side)
            gone = known - self._names(text).keys()
            found[side] = gone | self._exchanged(ancestor, text, known)
        return found

    def _exchanged(self, ancestor: bytes, text: bytes, known: set[bytes]) -> set[bytes]:
        """The names that left a line in which nothing but names changed, and which got one that is not `known`."""
        old, new = lines.split(ancestor), lines.split(text)
        exchanged: set[bytes] = set()
        for edit in diff.edits(old, new):
            for old_line, new_line in zip(old[edit.start : edit.end], new[edit.new_start : edit.new_end], strict=False):
                before = set(self._names(old_line))
                after = set(self._names(new_line))
                if after - known and _WHOLE_NAME.sub(b"", old_line) == _WHOLE_NAME.sub(b"", new_line):
                    exchanged |= before - after
        return exchanged


def _changed_lines(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """The lines that went from the old text, and those that came into the new one."""
    before, after = lines.split(old), lines.split(new)
    edits = diff.edits(before, after)
    return (
        b"\n".join(line for edit in edits for line in before[edit.start : edit.end]),
        b"\n".join(line for edit in edits for line in after[edit.new_start : edit.new_end]),
    )
