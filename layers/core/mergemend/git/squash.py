"""Stacked pull requests: finding the head's commits that the base already holds as a squash.

Git's ancestor is then too old. Both sides seem to add the squashed lines, so one that the head went on to delete looks
like the base's own addition, and comes back.
"""

import re
from dataclasses import dataclass
from functools import cache

from mergemend.git import history
from mergemend.git.merge_tree import merge_tree
from mergemend.git.repository import Repository

_MOST_HEAD_COMMITS = 250
_MOST_BASE_COMMITS = 2_000
# Comparing lines takes a git process for each commit, so it is done for the newest few that changed the same files.
_MOST_RIVALS = 20
_MOST_DIFFS = 300

# For each changed path, its blob before and after.
_Change = dict[bytes, tuple[bytes, bytes]]
# A line of `--raw` output is `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`, a tab, and the path.
_RAW_LINE = re.compile(rb"(?m)^:(\d+) (\d+) (\w+) (\w+) \w+\t(.*)$")
_SUBMODULE_MODE = b"160000"


@dataclass(frozen=True)
class Squash:
    commit: str  # in the base
    through: str  # the newest commit of the head that the base holds
    tree: str  # what the two sides really have in common


@dataclass(frozen=True)
class _Step:
    """One commit, and what it changed."""

    oid: str
    parents: list[str]
    change: _Change
    submodules: set[bytes]  # the changed paths whose ids are of another repository


def find(repository: Repository, head: str, base: str, ancestor: str) -> Squash | None:
    """The last of the squashes by which the base holds the head's first commits, or None if there is none to use."""
    own = _steps(repository, head, base, _MOST_HEAD_COMMITS)
    touched = {path for step in own for path in step.change}
    in_base = _steps(repository, base, head, _MOST_BASE_COMMITS) if own else []
    possible = [step for step in in_base if step.change and step.change.keys() <= touched]
    submodules = {path for step in (*own, *possible) for path in step.submodules}
    landed = _Landed(repository, possible, submodules)
    if not landed.path_counts:
        return None
    # The pull requests of a stack land one after another, each as a squash of the next few commits.
    squash = None
    held = 0
    while run := landed.longest_run(own[held:]):
        length, squash = run
        held += length
    if not squash:
        return None
    through = own[held - 1].oid
    # The head may have merged the base since, which brings git's ancestor past the start of the stack.
    common = merge_tree(repository, through, ancestor)
    return Squash(squash, through, common.tree) if common.clean else None


class _Landed:
    """The base's commits that could be a squash of some of the head's, and that no later one undoes."""

    def __init__(self, repository: Repository, steps: list[_Step], submodules: set[bytes]) -> None:
        self.repository = repository
        self.submodules = submodules
        self.size = cache(self._size)
        self.changed_lines = cache(self._changed_lines)
        self.by_blobs: dict[frozenset[tuple[bytes, tuple[bytes, bytes]]], _Step] = {}
        for step in steps:
            undone = frozenset((path, (new, old)) for path, (old, new) in step.change.items())
            self.by_blobs.pop(undone, None)
            self.by_blobs[frozenset(step.change.items())] = step
        self.by_paths: dict[frozenset[bytes], list[_Step]] = {}
        for step in self.by_blobs.values():
            self.by_paths.setdefault(frozenset(step.change), []).append(step)
        self.path_counts = {len(paths) for paths in self.by_paths}

    def longest_run(self, own: list[_Step]) -> tuple[int, str] | None:
        """The most commits from the start of `own` that one commit of the base holds, and that commit."""
        net: _Change = {}  # what the commits so far change, taken together
        at_start: dict[bytes, bytes] = {}
        best = None
        for length, step in enumerate(own, 1):
            for path, (old, new) in step.change.items():
                original = at_start.setdefault(path, old)
                if original == new:
                    net.pop(path, None)
                else:
                    net[path] = original, new
            if len(net) not in self.path_counts:
                continue
            if squash := self._holding(net, own[0], step):
                best = length, squash.oid
        return best

    def _holding(self, net: _Change, first: _Step, last: _Step) -> _Step | None:
        """The base's commit that makes the same change as the head's commits from `first` to `last`, if any does."""
        if exact := self.by_blobs.get(frozenset(net.items())):
            return exact
        # The same lines may have been added and removed in files that differ elsewhere. Those grow by the same bytes.
        for rival in reversed(self.by_paths.get(frozenset(net), [])[-_MOST_RIVALS:]):
            if self.changed_lines.cache_info().currsize >= _MOST_DIFFS or not first.parents or not rival.parents:
                break
            files = rival.change.keys() - self.submodules
            if all(self._growth(net[path]) == self._growth(rival.change[path]) for path in files):
                own = self.changed_lines(first.parents[0], last.oid)
                if own and own == self.changed_lines(rival.parents[0], rival.oid):
                    return rival
        return None

    def _growth(self, blobs: tuple[bytes, bytes]) -> int:
        old, new = blobs
        return self.size(new) - self.size(old)

    def _size(self, oid: bytes) -> int:
        # An id of all zeros stands for a file that is not there.
        return self.repository.size(oid.decode()) if oid.strip(b"0") else 0

    def _changed_lines(self, old: str, new: str) -> list[bytes]:
        """The lines that went and came. There are none if a binary file changed, since that cannot be compared."""
        patch = history.diff(self.repository, old, new, (), "-U0")
        return [] if b"\nBinary files " in patch else re.findall(rb"(?m)^[-+].*", patch)


def _steps(repository: Repository, tip: str, other: str, most: int) -> list[_Step]:
    """The first-parent commits that only `tip` has, oldest first. Merges count as changing nothing."""
    output = repository.run(
        *("log", "--first-parent", "--diff-merges=off", "--reverse", f"-{most}", "--raw", "--no-renames"),
        *("--no-abbrev", "--format=%x00%H %P", f"{other}..{tip}"),
    )
    steps = []
    for record in output.split(b"\0")[1:]:
        ids, _, files = record.partition(b"\n")
        oid, *parents = ids.decode().split()
        change: _Change = {}
        submodules = set()
        for old_mode, new_mode, old, new, path in _RAW_LINE.findall(files):
            change[path] = old, new
            if _SUBMODULE_MODE in (old_mode, new_mode):
                submodules.add(path)
        steps.append(_Step(oid, parents, change, submodules))
    return steps
