"""The headings of a changelog, and which of them are releases."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mergemend.text import lines

UNDERLINE = re.compile(rb"([=~^*+-])\1{2,}+\s*+")
BULLET = re.compile(rb"\s*+(?:[-*+]|\d+[.)])\s")
FENCE = re.compile(rb"\s*+(?:```[^`]*+|~~~\w*+\s*+)")
# A version or a date anywhere in a line.
_RELEASE = re.compile(rb"\d\.[\dx]|\d{4}[.-]\d\d[.-]\d\d|\bv\d")
# A line that starts with a version or a date, and is no link's definition.
_BARE_RELEASE = re.compile(rb"(?i)\[?(?:version |v)?\d+\.\d+(?!.*\]:)|\d{4}[.-]\d\d[.-]\d\d")
# A line that is no entry, no link and no sentence.
_MAY_BE_A_TITLE = re.compile(rb"(?![\s\[]|\.\. ).{0,100}[^.\s]\s*+")
# Markdown's and AsciiDoc's headings.
_HEADING_MARK = re.compile(rb"(?:#{1,6}|={1,6})(?= ++\S)")
_UNRELEASED = re.compile(rb"(?i)unreleased|upcoming|unpublished|(?<![\w-])next\b")
# A plain line that may be a heading gets a level below all those that markup gives.
_GUESSED = 20
_DEEPEST = 20


class Line(NamedTuple):
    text: bytes
    under: tuple[bytes, ...]  # the headings above it, and the entries that it is a part of
    is_heading: bool
    is_guessed: bool  # It has no markup, and may be a mere paragraph.
    in_code: bool


def outline(text: bytes) -> Iterator[Line]:
    """Each line of a changelog, with what it stands under."""
    all_lines = lines.split(text.removeprefix(lines.BOM))
    headings: dict[int, bytes] = {}
    entries: dict[int, bytes] = {}
    underlines = {b"=": 1}
    in_code = False
    previous = b""
    for line, following in zip(all_lines, [*all_lines[1:], b""], strict=False):
        level = None if in_code else _level(previous, line, following, underlines)
        previous = line
        if level:
            headings = {depth: title for depth, title in headings.items() if depth < level}
            headings[level] = line.strip()
        if line.strip() and not in_code:
            entries = {depth: entry for depth, entry in entries.items() if depth < lines.indentation(line)}
        yield Line(
            text=line.strip(),
            under=(*headings.values(), *entries.values()),
            is_heading=bool(level),
            is_guessed=level is not None and level >= _GUESSED,
            in_code=in_code,
        )
        if BULLET.match(line) and not in_code and len(entries) < _DEEPEST:
            entries[lines.indentation(line)] = line.strip()
        if FENCE.fullmatch(line):
            in_code = not in_code


def _level(previous: bytes, line: bytes, following: bytes, underlines: dict[bytes, int]) -> int | None:
    """The level of a heading, or None for any other line. Each new kind of underline is given the next level."""
    if hashes := _HEADING_MARK.match(line):
        return len(hashes[0])
    if line.strip() and not BULLET.match(line) and UNDERLINE.fullmatch(following):
        return underlines.setdefault(following[:1], len(underlines) + 1)
    if _BARE_RELEASE.match(line) or line.strip().lower() == b"[unreleased]":
        return 2
    if previous.strip() or BULLET.match(line) or not _MAY_BE_A_TITLE.fullmatch(line):
        return None
    if _RELEASE.search(line) or b"unreleased" in line.lower():
        return _GUESSED
    if line.startswith(b"**") or line.rstrip().endswith(b":"):
        return _GUESSED + 1
    return None


def titles(text: bytes) -> list[bytes]:
    """The headings of releases, whether they have been made or not."""
    headings = (line.text for line in outline(text) if line.is_heading)
    return [title for title in headings if _RELEASE.search(title) or _UNRELEASED.search(title)]


def _rank(title: bytes) -> tuple[bool, list[int]]:
    """A key that sorts releases from older to newer, with what is not released yet as the newest."""
    number = re.search(rb"\d{1,9}(?:\.\d{1,9})+", title)
    parts = [int(part) for part in number[0].split(b".")] if number else []
    return bool(_UNRELEASED.search(title)), parts


def is_newest_first(text: bytes) -> bool:
    """Whether a changelog has its newest release on top. That is the custom, unless most releases say otherwise."""
    steps = list(pairwise(map(_rank, titles(text))))
    return sum(above > below for above, below in steps) >= sum(above < below for above, below in steps)


def goes_above(one: bytes, other: bytes, *, newest_first: bool) -> bool:
    """Whether the first of two new pieces of a changelog must stand above the second."""
    own, others = titles(one), titles(other)
    if own and others:
        return _rank(own[0]) > _rank(others[0]) if newest_first else _rank(own[0]) < _rank(others[0])
    # Loose entries stay under the heading that they were written under, so they go before a new one.
    return bool(others)
