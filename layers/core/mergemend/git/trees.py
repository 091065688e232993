"""Reading and building trees. Paths are bytes."""

import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from mergemend.git.repository import Repository

FILE = 0o100644
EXECUTABLE = 0o100755
SYMLINK = 0o120000
SUBMODULE = 0o160000
TREE = 0o040000

_MOST_DEPTH = 64


@dataclass(frozen=True)
class Entry:
    mode: int
    oid: str

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)


# What each path is to hold, with None for nothing.
Changes = Mapping[bytes, Entry | None]


def listing(repository: Repository, tree: str) -> Mapping[bytes, Entry]:
    """The entries of one directory, by name."""
    hash_size = len(tree) // 2  # two hexadecimal digits to a byte
    return _parse(repository.read(tree, "tree"), hash_size)


@lru_cache(maxsize=256)
def _parse(data: bytes, hash_size: int) -> Mapping[bytes, Entry]:
    # A record is a mode in octal, a space, a name, a NUL, and the id as raw bytes.
    records = re.findall(rb"(?s)([0-7]+) ([^\0]*)\0(.{%d})" % hash_size, data)
    return {name: Entry(_canonical(int(mode, 8)), oid.hex()) for mode, name, oid in records}


def _canonical(mode: int) -> int:
    """The mode as git reads it. Old histories hold modes such as 100664, which it takes for 100644."""
    if not stat.S_ISREG(mode):
        return mode
    return EXECUTABLE if mode & stat.S_IXUSR else FILE


def lookup(repository: Repository, tree: str, path: bytes) -> Entry | None:
    """The entry at the path, which may be a directory. The empty path is the tree itself."""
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
    """An entry's bytes. They are empty where there is nothing to read: no entry, a directory or a submodule."""
    return repository.read(entry.oid) if entry and entry.mode not in (TREE, SUBMODULE) else b""


def content_at(repository: Repository, tree: str, path: bytes) -> bytes:
    return content(repository, leaf(repository, tree, path))


def leaves(repository: Repository, tree: str, folder: bytes) -> dict[bytes, Entry]:
    """Every entry under a directory, at any depth, by its whole path."""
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
    """The id of the changed tree, or None if nothing is left in it."""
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
        subtree = _subtree(entries.get(name))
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
    """The paths that differ, with any empty directory, which `git diff` does not show.

    They are found lazily, so that the caller can bound the work.
    """
    before = listing(repository, old) if old else {}
    after = listing(repository, new) if new else {}
    changed = [name for name in sorted(before.keys() | after.keys()) if before.get(name) != after.get(name)]
    if not changed and old != new:
        yield prefix.rstrip(b"/") or b"."
    too_deep = prefix.count(b"/") > _MOST_DEPTH
    for name in changed:
        pair = before.get(name), after.get(name)
        has_leaf = any(entry and entry.mode != TREE for entry in pair)
        if too_deep or has_leaf:
            yield prefix + name
        old_subtree, new_subtree = map(_subtree, pair)
        if (old_subtree or new_subtree) and not too_deep:
            yield from differences(repository, old_subtree, new_subtree, prefix + name + b"/")


def _subtree(entry: Entry | None) -> str | None:
    """The entry's id, if it is a directory."""
    return entry.oid if entry and entry.mode == TREE else None
