"""What a round has to read: the whole diff, or only what has changed since the last round."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from mergemend.git import history
from mergemend.git.history import FilePatch
from mergemend.git.repository import Repository
from mergemend.text.lines import readable

_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@.*\n")


@dataclass(frozen=True)
class Compared:
    ancestor: str
    head: str


@dataclass
class Scope:
    whole: dict[str, FilePatch]
    to_read: dict[str, FilePatch] = field(default_factory=dict)


class DiffLine(NamedTuple):
    """A line of a diff, with its number before and after the change. It has none on a side that lacks it."""

    old: int | None
    new: int | None
    text: str


def scope(repository: Repository, now: Compared, before: Compared | None) -> Scope:
    """The whole diff, and the part of it that is new since `before`.

    The old head need not be an ancestor of the new one, so an amend or a rebase is as good as a new commit.
    """
    whole = _patches(repository, now.ancestor, now.head)
    if not before:
        return Scope(whole, whole)
    if before.ancestor == now.ancestor:
        return Scope(whole, _patches(repository, before.head, now.head))
    # The base has moved under it, so the two heads also differ by other people's work. The two changes are compared.
    earlier = _patches(repository, before.ancestor, before.head)
    changed = {
        path: patch
        for path, patch in whole.items()
        if path not in earlier or _essence(earlier[path]) != _essence(patch)
    }
    dropped = [patch.path for path, patch in earlier.items() if path not in whole]
    if dropped:
        changed |= _patches(repository, before.head, now.head, dropped)
    return Scope(whole, changed)


def _patches(repository: Repository, old: str, new: str, paths: list[bytes] | None = None) -> dict[str, FilePatch]:
    return {readable(patch.path): patch for patch in history.patches(repository, old, new, paths or [])}


def _essence(patch: FilePatch) -> bytes:
    """A patch without its line numbers and ids. A binary file keeps its ids, which are all that tells it apart."""
    return patch.text if patch.is_binary else re.sub(rb"(?m)^(?:index .*|@@ -[^@]* @@)", b"", patch.text)


def numbered(patch: FilePatch) -> tuple[str, list[list[DiffLine]]]:
    """What the header says of a file's mode and name, and the lines of each hunk."""
    header, *rest = _HUNK.split(patch.text)
    hunks = []
    # The split gives three parts for each hunk.
    for start in range(0, len(rest), 3):
        old_start, new_start, body = rest[start : start + 3]
        hunks.append(_numbered_lines(body, int(old_start), int(new_start)))
    notes = re.findall(r"(?m)^(?:new|old|deleted|rename) .*", readable(header))
    return "\n".join(notes), hunks


def _numbered_lines(body: bytes, old: int, new: int) -> list[DiffLine]:
    found = []
    for line in body.split(b"\n")[:-1]:
        in_old = line.startswith((b" ", b"-"))
        in_new = line.startswith((b" ", b"+"))
        found.append(DiffLine(old if in_old else None, new if in_new else None, readable(line.removesuffix(b"\r"))))
        if in_old:
            old += 1
        if in_new:
            new += 1
    return found


def anchors(patch: FilePatch) -> dict[int, int | None]:
    """The head's lines that a comment can be put on, each with its old number if it is unchanged."""
    _, hunks = numbered(patch)
    return {line.new: line.old for hunk in hunks for line in hunk if line.new}
