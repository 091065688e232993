"""A version that is kept in parts, such as a major and a minor number on lines of their own.

Each part merges cleanly, and together they can make a version that neither side meant.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mergemend.text import lines

_NAMES_A_PART = re.compile(
    rb"(?i)major|minor|patch|micro|tiny|teeny|sublevel|bugfix|hotfix|maintenance|revision|build|tweak|serial"
    rb"|pre_?release|\bpre\b|suffix|qualifier|release|ver(?:sion|\b|_)"
)
_NAMES_A_VERSION = re.compile(rb"(?i)ver(?:sion|\b|_)")
# Near one of these lines, a number under any label may be a part.
_ANNOUNCES_PARTS = re.compile(rb"(?im)maj(?:or|\b)|minor|ver(?:sion|\b|_).*[(\[{:\]>][ \t\r]*+$|^[ \t]*+module version")
_NUMBER = rb"""["']?\d{1,9}[uL]?(?:(?:, ?|\.)\d{1,9})*+["']?"""
_STAGE = rb"""["']-?(?:dev|alpha|beta|rc|pre|final|snapshot|candidate)?[.-]?\d*["']"""
# A line that holds a number or a stage, perhaps after a label, and otherwise only punctuation or a comment.
_PART = re.compile(
    rb"(?i)(?P<label>|.*?[\s=:>(,\[-])(?P<value>%s|%s)(?:</[\w:.]+>|[\s,;)\]}/>]|(?:#|//|/\*).*)*+" % (_NUMBER, _STAGE)
)
_LONGEST_LINE = 160
# Parts may have a comment or a blank line between them.
_WIDEST_GAP = 6
# More bare numbers than this, one under the other, are a table.
_MOST_BARE_PARTS = 6


class _Part(NamedTuple):
    line: int
    label: bytes
    value: bytes


def mixed(path: bytes, head: bytes, base: bytes, result: bytes) -> int | None:
    """The line of a version in the result that has a part of each side's, and is neither."""
    in_result = _versions(path, result)
    if not in_result:
        return None
    in_head, in_base = _versions(path, head).keys(), _versions(path, base).keys()
    of_head = {part for version in in_head - in_base for part in enumerate(version)}
    of_base = {part for version in in_base - in_head for part in enumerate(version)}
    for version, line in in_result.items():
        parts = set(enumerate(version))
        if version not in in_head and version not in in_base and parts & of_head and parts & of_base:
            return line
    return None


def _versions(path: bytes, text: bytes) -> dict[tuple[bytes, ...], int]:
    """The values of each run of lines that may be the parts of one version, with the line on which it starts."""
    runs: list[list[_Part]] = []
    for part in _parts(path, lines.split(text)):
        if runs and part.line - runs[-1][-1].line <= _WIDEST_GAP:
            runs[-1].append(part)
        else:
            runs.append([part])
    runs = list(map(_without_whole_versions, runs))
    return {tuple(part.value for part in run): run[0].line for run in runs if _could_be_one_version(run)}


def _parts(path: bytes, all_lines: list[bytes]) -> Iterator[_Part]:
    is_a_version_file = bool(_NAMES_A_VERSION.search(path.rpartition(b"/")[2]))
    for n, line in enumerate(all_lines):
        found = _PART.fullmatch(line.strip()) if len(line) <= _LONGEST_LINE else None
        # After a brace, the number is that of a dependency, as in `name = { version = "1" }`.
        if not found or re.search(rb"\{ *+version", found["label"]):
            continue
        label = found["label"] if re.search(rb"\w", found["label"]) else b""
        around = b"".join(each[:_LONGEST_LINE] for each in all_lines[max(n - _WIDEST_GAP, 0) : n + 3])
        if not label or is_a_version_file or _NAMES_A_PART.search(label) or _ANNOUNCES_PARTS.search(around):
            yield _Part(n + 1, label, found["value"].strip(b"\"'"))


def _without_whole_versions(run: list[_Part]) -> list[_Part]:
    """Several dotted numbers side by side are the versions of different things. One may have a build number."""
    undotted = [part for part in run if b"." not in part.value]
    return run if len(run) - len(undotted) < 2 else undotted


def _could_be_one_version(run: list[_Part]) -> bool:
    return len(run) > 1 and (len(run) <= _MOST_BARE_PARTS or any(part.label for part in run))
