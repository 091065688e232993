"""What lies in a work tree, whatever git tracks, ignores or assumes. Paths are bytes, from its top."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator, Set
from pathlib import Path

from mergemend.git.trees import SUBMODULE, Changes


def parents(path: bytes) -> list[bytes]:
    """The folders that lead to the path, outermost first."""
    names = path.split(b"/")
    return [b"/".join(names[:depth]) for depth in range(1, len(names))]


def status(root: Path, path: bytes) -> os.stat_result | None:
    """The path's `lstat`, or None if nothing is there. As for git, nothing is behind a link."""
    try:
        if all(stat.S_ISDIR((root / os.fsdecode(parent)).lstat().st_mode) for parent in parents(path)):
            return (root / os.fsdecode(path)).lstat()
    except FileNotFoundError:
        pass
    return None


def is_folder(found: os.stat_result | None) -> bool:
    return found is not None and stat.S_ISDIR(found.st_mode)


def holds_a_file(root: Path, path: bytes) -> bool:
    """Whether anything but a folder is at the path."""
    found = status(root, path)
    return found is not None and not is_folder(found)


def fingerprint(root: Path, path: bytes) -> tuple[int, bytes] | None:
    """A value that changes with a file's content, type or permissions, and not with its dates."""
    found = status(root, path)
    file = root / os.fsdecode(path)
    if not found or is_folder(found):
        return None
    if stat.S_ISREG(found.st_mode):
        with file.open("rb") as stream:
            return found.st_mode, hashlib.file_digest(stream, "sha256").digest()
    target = os.fsencode(file.readlink()) if file.is_symlink() else b""
    return found.st_mode, target


def in_the_way(root: Path, changes: Changes, replaceable: Set[bytes]) -> list[bytes]:
    """The files that writing the changes would destroy, other than those that may be replaced."""
    found: set[bytes] = set()
    folders: set[bytes] = set()
    for path, entry in changes.items():
        if not entry:
            continue
        folders.update(parents(path))
        if holds_a_file(root, path):
            found.add(path)
        elif entry.mode != SUBMODULE and status(root, path):
            found.update(_files_under(root, path))
    found.update(folder for folder in folders if holds_a_file(root, folder))
    return sorted(_without_other_spellings(root, found - replaceable, replaceable))


def _files_under(root: Path, folder: bytes) -> Iterator[bytes]:
    for child in (root / os.fsdecode(folder)).iterdir():
        path = folder + b"/" + os.fsencode(child.name)
        if child.is_dir() and not child.is_symlink():
            yield from _files_under(root, path)
        else:
            yield path


def _without_other_spellings(root: Path, paths: Iterable[bytes], known: Set[bytes]) -> Iterator[bytes]:
    """The paths, less those that are a known file under another spelling.

    Where the file system ignores letter case, a file that is renamed to `readme` is not in the way as `README`.
    """
    spellings = {os.fsdecode(path).casefold(): path for path in known}
    for path in paths:
        other = spellings.get(os.fsdecode(path).casefold())
        if not other or status(root, other) != status(root, path):
            yield path
