"""Copies of the files that a write may touch. Putting them back needs no git, and so no filter that could fail."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from mergemend.git import disk


class Backup:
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
        before, now = self._before[path], disk.status(self._root, path)
        if not before or not now:
            return before is now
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
        for step, paths in ((self._remove, touched[::-1]), (self._put_back, touched)):
            for path in paths:
                try:
                    if failed.isdisjoint([path, *disk.parents(path)]):
                        step(path)
                except OSError:
                    failed.add(path)
        return sorted(failed)

    def _remove(self, path: bytes) -> None:
        found, file = disk.status(self._root, path), self._root / os.fsdecode(path)
        if disk.is_folder(found):
            file.rmdir()
        elif found:
            file.unlink()

    def _put_back(self, path: bytes) -> None:
        before, file = self._before[path], self._root / os.fsdecode(path)
        if before and disk.is_folder(before):
            file.mkdir(before.st_mode & 0o7777)
        elif before:
            shutil.move(self._store / os.fsdecode(path), file)


def _version(found: os.stat_result) -> tuple[int, ...]:
    return found.st_ino, found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns
