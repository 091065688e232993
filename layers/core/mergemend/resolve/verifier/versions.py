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
# A line such as `version_info = (`, whose parts follow on lines of their own.
_OPENS_A_VERSION = re.compile(rb"(?i)(?:version|\bver|release)(?:_?info)?_*+\W*?(?:\w*+\W*?){0,4}[(\[{:\]>]\s*+$")
# The type in a label such as `MAJOR: u32 =`.
_TYPE_ANNOTATION = re.compile(rb"(?<=\w): *[\w&]+ *=")
_LONGEST_LINE = 160
# How many lines may lie between two parts. Those that are named as parts may each have a long comment.
_NEAR = 4
_FAR = 40

_Role = Literal["part", "maybe", "version", "bare", "other"]


@dataclass(frozen=True)
class _Number:
    """A line that holds a number or a stage, and what its label says of it."""

    line: int
    role: _Role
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
        if runs and _are_close(runs[-1][-1], number):
            runs[-1].append(number)
        else:
            runs.append([number])
    versions = (_parts_of(run, or_bare) for run in runs)
    return {tuple(part.value for part in parts): parts[0].line for parts in versions if len(parts) > 1}


def _are_close(above: _Number, below: _Number) -> bool:
    reach = _FAR if above.role == below.role == "part" else _NEAR
    return below.line - above.line <= reach


def _parts_of(run: list[_Number], or_bare: bool) -> list[_Number]:
    """Those of some numbers near one another that are the parts of one version."""
    roles = {number.role for number in run}
    if roles == {"bare"} and or_bare and 3 <= len(run) <= 4:
        return run
    beside_a_part = {number.line + step for number in run if number.role == "part" for step in (-1, 1)}
    # Several versions side by side, with no part among them, are those of different things.
    is_of_one_thing = "part" in roles or ("maybe" in roles and sum(each.role == "version" for each in run) == 1)

    def is_a_part(number: _Number) -> bool:
        if is_of_one_thing and number.role in ("part", "maybe", "version"):
            return True
        return b"." not in number.value and (number.is_announced or number.line in beside_a_part)

    return list(filter(is_a_part, run))


def _is_a_version_file(path: bytes) -> bool:
    """Whether the file is named like `VERSION`, `.version` or `__version__.py`."""
    name = path.rpartition(b"/")[2].lower()
    stem = name.strip(b"_.").partition(b".")[0]
    return stem.strip(b"_") == b"version"


def _numbers(path: bytes, all_lines: list[bytes]) -> Iterator[_Number]:
    in_a_version_file = _is_a_version_file(path)
    announced_until = 0
    for n, line in enumerate(all_lines, 1):
        if len(line) > _LONGEST_LINE:
            continue
        if found := _LINE.fullmatch(line.strip()):
            # A block goes on for as long as its lines hold numbers.
            if n == announced_until:
                announced_until += 1
            is_announced = in_a_version_file or n <= announced_until
            yield _Number(n, _role(found["label"]), found["value"].strip(b"\"'"), is_announced)
        elif _OPENS_A_VERSION.search(line):
            announced_until = n + 1


def _role(label: bytes) -> _Role:
    words = [word.lower() for word in _WORD.findall(_TYPE_ANNOTATION.sub(b"", label))]
    telling = [word for word in words if word not in _SAY_NOTHING]
    # In `MAJOR_VERSION` the telling word is the last but one.
    while len(telling) > 1 and telling[-1] in _VERSION and telling[-2] in _PARTS | _MAYBE_PARTS:
        telling.pop()
    last = telling[-1] if telling else b""
    if last in _PARTS:
        return "part"
    if last in _MAYBE_PARTS:
        return "maybe"
    if last in _VERSION:
        return "version"
    return "other" if words else "bare"
