"""What a round has to read: the whole diff, or only what has changed since the last round."""

import re
from dataclasses import dataclass, field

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


def scope(repository: Repository, now: Compared, before: Compared | None) -> Scope:
    """The old head need not be an ancestor of the new one, so an amend or a rebase is as good as a new commit."""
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
    return Scope(whole, changed | (_patches(repository, before.head, now.head, dropped) if dropped else {}))


def _patches(repository: Repository, old: str, new: str, paths: list[bytes] | None = None) -> dict[str, FilePatch]:
    return {readable(patch.path): patch for patch in history.patches(repository, old, new, paths or [])}


def _essence(patch: FilePatch) -> bytes:
    """Without line numbers. A binary file has only its ids to be told by."""
    return patch.text if patch.is_binary else re.sub(rb"(?m)^(?:index .*|@@ -[^@]* @@)", b"", patch.text)


def numbered(patch: FilePatch) -> tuple[str, list[list[tuple[int | None, int | None, str]]]]:
    """The header, and each hunk's lines with their numbers before and after."""
    header, *rest = _HUNK.split(patch.text)
    hunks = []
    for start in range(0, len(rest), 3):
        old, new, rows = int(rest[start]), int(rest[start + 1]), []
        for line in rest[start + 2].split(b"\n")[:-1]:
            in_old, in_new = line[:1] in (b" ", b"-"), line[:1] in (b" ", b"+")
            rows.append((old if in_old else None, new if in_new else None, readable(line.removesuffix(b"\r"))))
            old, new = old + in_old, new + in_new
        hunks.append(rows)
    return "\n".join(re.findall(r"(?m)^(?:new|old|deleted|rename) .*", readable(header))), hunks


def anchors(patch: FilePatch) -> dict[int, int | None]:
    """The head's lines that a comment can be put on, each with its old number if it is unchanged."""
    return {new: old for hunk in numbered(patch)[1] for old, new, _ in hunk if new}
