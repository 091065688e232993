"""Reading Markdown, reStructuredText and changelogs as units: sections, entries, paragraphs and blocks of code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mergemend.resolve.verifier.placement.units import DEEPEST, SPACED_TOKEN, TOKEN, Unit
from mergemend.text import lines

_HASHES = re.compile(rb"(?:#{1,6}|={1,6})(?=[ \t]++\S)")
_RULER = re.compile(rb"""([=~^*+#"'-])\1{2,}""")
_ITEM = re.compile(rb"(?:[-*+]|\d{1,9}[.)])\s")
# A table's row, HTML, a link's definition, a directive or a field, which never continues a paragraph.
_STANDS_ALONE = re.compile(rb"[|<]|\[[^\]]*\]:|\.\. |:\w+:\s")
_FENCE = re.compile(rb"```|~~~(?!~)")
_VERSION_OR_DATE = re.compile(rb"\d\.[\dx]|\d{4}-\d\d|\bv\d")
_NOT_YET = re.compile(
    rb"(?i)unreleased|upcoming|unpublished|(?<![\w-])next\b|\b(?:tbd|dev|development|master|main|head)\b|\.dev"
)
_LINK_TARGET = re.compile(rb"\]\([^)]*+\)|<?https?:\S++")
# A line by itself that is all bold, or ends in a colon, heads what follows in a changelog.
_LOOKS_LIKE_A_HEADING = re.compile(rb"\*\*[^*]++\*\*:?|[^:]{1,60}:")
_LONGEST_HEADING = 100
_BELOW_HEADINGS = 100
# The levels of a changelog's headings that have no markup.
_PLAIN_RELEASE = _BELOW_HEADINGS - 2
_PLAIN_HEADING = _BELOW_HEADINGS - 1


@dataclass(slots=True)
class _Passage:
    """A section, an entry, a paragraph or a block of code, from its `first` line to its `last`.

    `depth` is a heading's level, or else `_BELOW_HEADINGS` plus the indentation.
    """

    first: int
    last: int
    depth: int
    own: list[bytes]
    is_code: bool = False
    children: list["_Passage"] = field(default_factory=list)


def is_released(heading: bytes) -> bool:
    """Whether a heading names a release that has been made, so that nothing new belongs under it."""
    return bool(_VERSION_OR_DATE.search(heading)) and not _NOT_YET.search(_LINK_TARGET.sub(b"", heading))


def read(content: bytes, *, is_changelog: bool) -> Unit:
    all_lines = lines.split(content.removeprefix(lines.BOM))
    root = Unit(content, 1)
    root.parts = (), [_PassageUnit(passage, all_lines, False) for passage in _Nester(all_lines, is_changelog).nest()]
    return root


class _Nester:
    """Sorts the lines of a text into passages, each under its heading or its entry."""

    def __init__(self, all_lines: list[bytes], is_changelog: bool) -> None:
        self.lines = all_lines
        self.is_changelog = is_changelog
        self.stack = [_Passage(0, 0, 0, [])]
        self.rulers = {b"=": 1}

    def nest(self) -> list[_Passage]:
        in_fence = continues = False
        for n, raw in enumerate(self.lines):
            text = raw.strip()
            if in_fence:
                self._extend(n, raw.rstrip())
                in_fence = not _FENCE.match(text)
            elif not text:
                continues = False
            elif _FENCE.match(text) and text.count(b"```") < 2:
                self._open(n, _BELOW_HEADINGS + lines.indentation(raw), is_code=True)
                in_fence = True
                continues = False
            elif level := self._level(n):
                self._open(n, level)
                continues = False
            elif _RULER.fullmatch(text) and self.stack[-1].last == n - 1 and len(self.stack) > 1:
                self._extend(n, b"")
            elif continues and not _ITEM.match(text) and not _STANDS_ALONE.match(text):
                self._extend(n, text)
            else:
                self._open(n, _BELOW_HEADINGS + lines.indentation(raw))
                continues = True
        return self.stack[0].children

    def _level(self, n: int) -> int | None:
        """The level of the heading on line `n`, or None if that line is no heading."""
        raw = self.lines[n]
        if hashes := _HASHES.match(raw):
            return len(hashes[0])
        if raw[:1].isspace() or _ITEM.match(raw):
            return None
        if n + 1 < len(self.lines) and _RULER.fullmatch(self.lines[n + 1].rstrip()):
            return self.rulers.setdefault(self.lines[n + 1][:1], len(self.rulers) + 1)
        text = raw.strip()
        if not self.is_changelog or len(text) > _LONGEST_HEADING or (n and self.lines[n - 1].strip()):
            return None
        # With no markup, a release is a line by itself that names one. It stays under any heading that has markup.
        names_a_release = _VERSION_OR_DATE.search(text) or b"unreleased" in text.lower()
        if names_a_release and not _STANDS_ALONE.match(text) and not text.endswith(b"."):
            return _PLAIN_RELEASE
        return _PLAIN_HEADING if _LOOKS_LIKE_A_HEADING.fullmatch(text) else None

    def _open(self, n: int, depth: int, *, is_code: bool = False) -> None:
        while self.stack[-1].depth >= depth or len(self.stack) > DEEPEST:
            self.stack.pop()
        passage = _Passage(n, n, depth, [], is_code)
        self.stack[-1].children.append(passage)
        self.stack.append(passage)
        self._extend(n, self.lines[n].strip())

    def _extend(self, n: int, text: bytes) -> None:
        self.stack[-1].own.append(text)
        for holder in self.stack:
            holder.last = n


class _PassageUnit(Unit):
    def __init__(self, passage: _Passage, all_lines: list[bytes], under_a_release: bool) -> None:
        super().__init__(b"".join(all_lines[passage.first : passage.last + 1]), passage.first + 1)
        self._passage = passage
        self._lines = all_lines
        first = passage.own[0]
        if passage.depth < _BELOW_HEADINGS:
            self.name = b" ".join(first.strip(b"#=").split())
            self.is_release = under_a_release or bool(_VERSION_OR_DATE.search(first) or _NOT_YET.search(first))
            self.defines = (self.name,) if self.is_release else ()
        elif link := re.match(rb"\[[^\]]++\]:", first):
            self.name = link[0]
            self.defines = (link[0],)
        # The steps of a numbered list have an order, and the entries of any other list have none.
        self.is_ordered = not first.startswith((b"- ", b"* ", b"+ ", b"[")) and not (self.name and under_a_release)
        self.is_wording = not passage.is_code

    @cached_property
    def key(self) -> bytes:
        """The key without an item's number, so that the item stays the same when its list is numbered anew."""
        return re.sub(rb"^\d++[.)]", b"", super().key)

    @cached_property
    def parts(self) -> tuple[Sequence[bytes], Sequence[Unit]]:
        text = b"\n".join(self._passage.own)
        if self.is_wording:
            bullet = _ITEM.match(text)
            tokens = TOKEN.findall(text, bullet.end() if bullet else 0)
        else:
            tokens = SPACED_TOKEN.findall(text)
        return tokens, [_PassageUnit(child, self._lines, self.is_release) for child in self._passage.children]
