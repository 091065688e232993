"""The headings of a changelog, and which of them are releases."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mergemend.text import lines

UNDERLINE = re.compile(rb"([=~^*+-])\1{2,}+\s*+")
BULLET = re.compile(rb"\s*+(?:[-*+]|\d+[.)])\s")
FENCE = re.compile(rb"\s*+(?:```[^`]*+|~~~\w*+\s*+)")
_RELEASE = re.compile(rb"\d\.[\dx]|\d{4}[.-]\d\d[.-]\d\d|\bv\d")
_BARE_RELEASE = re.compile(rb"(?i)\[?(?:version |v)?\d+\.\d+(?!.*\]:)|\d{4}[.-]\d\d[.-]\d\d")
# A line that is no entry, no link and no sentence.
_MAY_BE_A_TITLE = re.compile(rb"(?![\s\[]|\.\. ).{0,100}[^.\s]\s*+")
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
    all_lines = lines.split(text.removeprefix(lines.BOM))
    headings: dict[int, bytes] = {}
    entries: dict[int, bytes] = {}
    underlines = {b"=": 1}
    in_code, previous = False, b""
    for line, following in zip(all_lines, [*all_lines[1:], b""], strict=False):
        level = None if in_code else _level(previous, line, following, underlines)
        previous = line
        if level:
            headings = {depth: title for depth, title in headings.items() if depth < level} | {level: line.strip()}
        if line.strip() and not in_code:
            entries = {depth: entry for depth, entry in entries.items() if depth < lines.indentation(line)}
        yield Line(
            line.strip(), (*headings.values(), *entries.values()), bool(level), (level or 0) >= _GUESSED, in_code
        )
        if BULLET.match(line) and not in_code and len(entries) < _DEEPEST:
            entries[lines.indentation(line)] = line.strip()
        in_code ^= bool(FENCE.fullmatch(line))


def _level(previous: bytes, line: bytes, following: bytes, underlines: dict[bytes, int]) -> int | None:
    if hashes := re.match(rb"(?:#{1,6}|={1,6})(?= ++\S)", line):
        return len(hashes[0])
    if line.strip() and not BULLET.match(line) and UNDERLINE.fullmatch(following):
        return underlines.setdefault(following[:1], len(underlines) + 1)
    if _BARE_RELEASE.match(line) or line.strip().lower() == b"[unreleased]":
        return 2
    if previous.strip() or BULLET.match(line) or not _MAY_BE_A_TITLE.fullmatch(line):
        return None
    if _RELEASE.search(line) or b"unreleased" in line.lower():
        return _GUESSED
    return _GUESSED + 1 if line.startswith(b"**") or line.rstrip().endswith(b":") else None


def titles(text: bytes) -> list[bytes]:
    """The headings of releases, whether they have been made or not."""
    headings = (line.text for line in outline(text) if line.is_heading)
    return [title for title in headings if _RELEASE.search(title) or _UNRELEASED.search(title)]


def _rank(title: bytes) -> tuple[bool, list[int]]:
    number = re.search(rb"\d{1,9}(?:\.\d{1,9})+", title)
    return bool(_UNRELEASED.search(title)), [int(part) for part in number[0].split(b".")] if number else []


def is_newest_first(text: bytes) -> bool:
    """That is the custom, so it holds unless most releases say otherwise."""
    steps = list(pairwise(map(_rank, titles(text))))
    return sum(above > below for above, below in steps) >= sum(above < below for above, below in steps)


def goes_above(one: bytes, other: bytes, *, newest_first: bool) -> bool:
    """Whether the first of two new pieces of a changelog must stand above the second."""
    own, others = titles(one), titles(other)
    if own and others:
        return _rank(own[0]) > _rank(others[0]) if newest_first else _rank(own[0]) < _rank(others[0])
    # Loose entries stay under the heading that they were written under, so they go before a new one.
    return bool(others)
