"""Copies of the files that a write may touch. Putting them back needs no git, and so no filter that could fail."""

import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from mergemend.git import disk


class Backup:
    """What was at some paths under `root`, with copies of the files kept in `store`."""

    def __init__(self, root: Path, store: Path) -> None:
        self._root = root
        self._store = store
        self._before: dict[bytes, os.stat_result | None] = {}

    def save(self, paths: Iterable[bytes]) -> None:
        """Remember what is at each path and on the way to it, or that nothing is."""
        with_parents = {each for path in paths for each in (*disk.parents(path), path)}
        for path in with_parents - self._before.keys():
            found = disk.status(self._root, path)
            if found and not disk.is_folder(found):
                copy = self._store / os.fsdecode(path)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self._root / os.fsdecode(path), copy, follow_symlinks=False)
            self._before[path] = found

    def is_untouched(self, path: bytes) -> bool:
        before = self._before[path]
        now = disk.status(self._root, path)
        if not before or not now:
            return before is None and now is None
        if disk.is_folder(before):
            return disk.is_folder(now)
        return _version(before) == _version(now)

    def touched(self) -> list[bytes]:
        """The paths that are no longer as they were saved, with each folder before what is in it."""
        return [path for path in sorted(self._before) if not self.is_untouched(path)]

    def restore(self) -> list[bytes]:
        """Put everything back, and return the paths at which that failed."""
        touched = self.touched()
        failed: set[bytes] = set()
        # A folder is emptied before it is removed, and made before it is filled.
        for step, paths in ((self._remove, touched[::-1]), (self._put_back, touched)):
            for path in paths:
                try:
                    if failed.isdisjoint([path, *disk.parents(path)]):
                        step(path)
                except OSError:
                    failed.add(path)
        return sorted(failed)

    def _remove(self, path: bytes) -> None:
        found = disk.status(self._root, path)
        file = self._root / os.fsdecode(path)
        if disk.is_folder(found):
            file.rmdir()
        elif found:
            file.unlink()

    def _put_back(self, path: bytes) -> None:
        before = self._before[path]
        file = self._root / os.fsdecode(path)
        if before and disk.is_folder(before):
            file.mkdir(stat.S_IMODE(before.st_mode))
        elif before:
            shutil.move(self._store / os.fsdecode(path), file)


def _version(found: os.stat_result) -> tuple[int, ...]:
    """The parts of a file's status that change when it is written or replaced."""
    return found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns
