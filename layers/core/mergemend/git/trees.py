"""Reading and building trees. Paths are bytes."""

import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from mergemend.git.repository import Repository

FILE, EXECUTABLE, SYMLINK, SUBMODULE, TREE = 0o100644, 0o100755, 0o120000, 0o160000, 0o040000


@dataclass(frozen=True)
class Entry:
    mode: int
    oid: str

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)


Changes = Mapping[bytes, Entry | None]


def listing(repository: Repository, tree: str) -> Mapping[bytes, Entry]:
    return _parse(repository.read(tree, "tree"), len(tree) // 2)


@lru_cache(maxsize=256)
def _parse(data: bytes, hash_size: int) -> Mapping[bytes, Entry]:
    records = re.findall(rb"(?s)([0-7]+) ([^\0]*)\0(.{%d})" % hash_size, data)
    return {name: Entry(_canonical(int(mode, 8)), oid.hex()) for mode, name, oid in records}


def _canonical(mode: int) -> int:
    """Old histories hold modes such as 100664, which git reads as 100644."""
    return (EXECUTABLE if mode & stat.S_IXUSR else FILE) if stat.S_ISREG(mode) else mode


def lookup(repository: Repository, tree: str, path: bytes) -> Entry | None:
    entry: Entry | None = Entry(TREE, tree)
    for name in path.split(b"/") if path else ():
        if not entry or entry.mode != TREE:
            return None
        entry = listing(repository, entry.oid).get(name)
    return entry


def leaf(repository: Repository, tree: str, path: bytes) -> Entry | None:
    """The entry at the path, unless it is a directory."""
    entry = lookup(repository, tree, path)
    return entry if entry and entry.mode != TREE else None


def content(repository: Repository, entry: Entry | None) -> bytes:
    """Empty where there is nothing to read: no entry, or a submodule."""
    return repository.read(entry.oid) if entry and entry.mode not in (TREE, SUBMODULE) else b""


def content_at(repository: Repository, tree: str, path: bytes) -> bytes:
    return content(repository, leaf(repository, tree, path))


def leaves(repository: Repository, tree: str, folder: bytes) -> dict[bytes, Entry]:
    """Everything under a directory."""
    found = {}
    for record in repository.run("ls-tree", "-rz", tree, "--", folder + b"/").split(b"\0")[:-1]:
        fields, path = record.split(b"\t", 1)
        mode, _, oid = fields.decode().split()
        found[path] = Entry(int(mode, 8), oid)
    return found


def replace(repository: Repository, tree: str, changes: Changes) -> str:
    """The tree with leaves put in or, for None, taken out. A directory that this empties goes too."""
    return _replace(repository, tree, changes) or _write(repository, {})


def _replace(repository: Repository, tree: str | None, changes: Changes) -> str | None:
    before = listing(repository, tree) if tree else {}
    entries = dict(before)
    below: dict[bytes, dict[bytes, Entry | None]] = defaultdict(dict)
    for path, entry in changes.items():
        name, slash, rest = path.partition(b"/")
        if slash:
            below[name][rest] = entry
        elif entry:
            entries[name] = entry
        elif name in entries and entries[name].mode != TREE:
            del entries[name]
    for name, inner in below.items():
        old = entries.get(name)
        subtree = old.oid if old and old.mode == TREE else None
        if oid := _replace(repository, subtree, inner):
            entries[name] = Entry(TREE, oid)
        elif subtree:
            del entries[name]
    if entries == before:
        return tree
    return _write(repository, entries) if entries else None


def _write(repository: Repository, entries: Mapping[bytes, Entry]) -> str:
    kinds = {TREE: b"tree", SUBMODULE: b"commit"}
    records = (
        b"%o %s %s\t%s\0" % (entry.mode, kinds.get(entry.mode, b"blob"), entry.oid.encode(), name)
        for name, entry in entries.items()
    )
    return repository.words("mktree", "-z", "--missing", stdin=b"".join(records))[0]


def differences(repository: Repository, old: str | None, new: str | None, prefix: bytes = b"") -> Iterator[bytes]:
    """The paths that differ, with any empty directory, which `git diff` does not show. Lazy, so it can be bounded."""
    before, after = (listing(repository, tree) if tree else {} for tree in (old, new))
    changed = [name for name in sorted(before.keys() | after.keys()) if before.get(name) != after.get(name)]
    if not changed and old != new:
        yield prefix.rstrip(b"/") or b"."
    for name in changed:
        pair = before.get(name), after.get(name)
        one, other = (entry.oid if entry and entry.mode == TREE else None for entry in pair)
        too_deep = prefix.count(b"/") > 64
        if too_deep or any(entry and entry.mode != TREE for entry in pair):
            yield prefix + name
        if (one or other) and not too_deep:
            yield from differences(repository, one, other, prefix + name + b"/")
