"""A version that is kept in parts, such as a major and a minor number on lines of their own.

Each part merges cleanly, and together they can make a version that neither side meant.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from mergemend.text import lines

# A label's last word says what its value is: a part for sure, or a part if a version stands near it.
_PARTS = {
    *(b"major", b"maj", b"minor", b"micro", b"patch", b"patchlevel", b"sublevel", b"tiny", b"teeny", b"bugfix"),
    *(b"tweak", b"prerelease", b"extraversion", b"releaselevel"),
}
_MAYBE_PARTS = {
    b"build",
    b"revision",
    b"release",
    b"serial",
    b"code",
    b"suffix",
    b"qualifier",
    b"pre",
    b"epoch",
    b"pkgrel",
}
_VERSION = {b"version", b"ver", b"pkgver"}
_SAY_NOTHING = {b"number", b"num", b"no", b"level", b"name", b"prefix", b"string", b"str", b"int", b"u", b"uint"}
_WORD = re.compile(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_VALUE = rb"""(?:-?v?\d[\w.+%{?}-]*?(?:, ?\d+)*+|-?(?:dev|alpha|beta|rc|pre|final|snapshot|candidate)[\w.-]*+)"""
# A line that holds a number or a stage, perhaps after a label, and otherwise only punctuation or a comment.
_LINE = re.compile(
    rb"""(?i)(?P<label>|.*?[\s=:>(,\[-])(?P<value>["']?%s["']?|""|''|nil|(?<==))""" % _VALUE
    + rb"(?:</[\w:.]+>|[\s,;)\]}/>]|(?:#|//|/\*).*)*+"
)
_OPENS_A_VERSION = re.compile(rb"(?i)(?:version|\bver|release)(?:_?info)?_*+\W*?(?:\w*+\W*?){0,4}[(\[{:\]>]\s*+$")
_LONGEST_LINE = 160
# How many lines may lie between two parts. Those that are named as parts may each have a long comment.
_NEAR, _FAR = 4, 40


@dataclass(frozen=True)
class _Number:
    line: int
    role: Literal["part", "maybe", "version", "bare", "other"]
    value: bytes
    is_announced: bool  # It stands in a block, or a file, that is named for a version.


def mixed(path: bytes, head: bytes, base: bytes, result: bytes, *, or_bare: bool = False) -> int | None:
    """The line of a version in the result that has a part of each side's, and is neither.

    With `or_bare`, three or four numbers under one another count as a version even if nothing says so.
    """
    in_result = _versions(path, result, or_bare)
    if not in_result:
        return None
    in_head, in_base = (_versions(path, text, or_bare).keys() for text in (head, base))
    of_head = {part for version in in_head - in_base for part in enumerate(version)}
    of_base = {part for version in in_base - in_head for part in enumerate(version)}
    for version, line in in_result.items():
        parts = set(enumerate(version))
        if version not in in_head and version not in in_base and parts & of_head and parts & of_base:
            return line
    return None


def _versions(path: bytes, text: bytes, or_bare: bool) -> dict[tuple[bytes, ...], int]:
    """The parts of each version that has several, with the line on which it starts."""
    runs: list[list[_Number]] = []
    for number in _numbers(path, lines.split(text)):
        last = runs[-1][-1] if runs else None
        if last and number.line - last.line <= (_FAR if last.role == number.role == "part" else _NEAR):
            runs[-1].append(number)
        else:
            runs.append([number])
    versions = (_parts_of(run, or_bare) for run in runs)
    return {tuple(part.value for part in parts): parts[0].line for parts in versions if len(parts) > 1}


def _parts_of(run: list[_Number], or_bare: bool) -> list[_Number]:
    roles = {number.role for number in run}
    if roles == {"bare"} and or_bare and 3 <= len(run) <= 4:
        return run
    beside_a_part = {number.line + step for number in run if number.role == "part" for step in (-1, 1)}
    # Several versions side by side, with no part among them, are those of different things.
    is_of_one_thing = "part" in roles or ("maybe" in roles and sum(each.role == "version" for each in run) == 1)
    return [
        number
        for number in run
        if (is_of_one_thing and number.role in ("part", "maybe", "version"))
        or (b"." not in number.value and (number.is_announced or number.line in beside_a_part))
    ]


def _numbers(path: bytes, all_lines: list[bytes]) -> Iterator[_Number]:
    in_a_version_file = path.rpartition(b"/")[2].lower().strip(b"_.").partition(b".")[0].strip(b"_") == b"version"
    announced_until = 0
    for n, line in enumerate(all_lines, 1):
        found = _LINE.fullmatch(line.strip()) if len(line) <= _LONGEST_LINE else None
        if found:
            # A block goes on for as long as its lines hold numbers.
            announced_until += n == announced_until
            is_announced = in_a_version_file or n <= announced_until
            yield _Number(n, _role(found["label"]), found["value"].strip(b"\"'"), is_announced)
        elif len(line) <= _LONGEST_LINE and _OPENS_A_VERSION.search(line):
            announced_until = n + 1


def _role(label: bytes) -> Literal["part", "maybe", "version", "bare", "other"]:
    words = [word.lower() for word in _WORD.findall(re.sub(rb"(?<=\w): *[\w&]+ *=", b"", label))]
    telling = [word for word in words if word not in _SAY_NOTHING]
    # In `MAJOR_VERSION` the telling word is the last but one.
    while len(telling) > 1 and telling[-1] in _VERSION and telling[-2] in _PARTS | _MAYBE_PARTS:
        telling.pop()
    last = telling[-1] if telling else b""
    if last in _PARTS:
        return "part"
    if last in _MAYBE_PARTS:
        return "maybe"
    return "version" if last in _VERSION else "other" if words else "bare"
