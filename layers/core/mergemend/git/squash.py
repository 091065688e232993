"""Stacked pull requests: finding the head's commits that the base already holds as a squash.

Git's ancestor is then too old. Both sides seem to add the squashed lines, so one that the head went on to delete looks
like the base's own addition, and comes back.
"""

import re
from dataclasses import dataclass

from mergemend.git.history import diff
from mergemend.git.merge_tree import merge_tree
from mergemend.git.repository import Repository

_MOST_HEAD_COMMITS = 250
_MOST_BASE_COMMITS = 2_000

# For each changed path, its blob before and after.
_Change = dict[bytes, tuple[bytes, bytes]]


@dataclass(frozen=True)
class Squash:
    commit: str  # in the base
    through: str  # the newest commit of the head that the base holds
    tree: str  # what the two sides really have in common


@dataclass(frozen=True)
class _Step:
    oid: str
    parents: list[str]
    change: _Change


def find(repository: Repository, head: str, base: str, ancestor: str) -> Squash | None:
    own = _steps(repository, head, base, _MOST_HEAD_COMMITS)
    landed: dict[frozenset[bytes], list[_Step]] = {}
    touched = {path for step in own for path in step.change}
    for step in _steps(repository, base, head, _MOST_BASE_COMMITS) if own else ():
        if step.change and step.change.keys() <= touched:
            landed.setdefault(frozenset(step.change), []).append(step)
    found = None
    start = 0
    while landed and (match := _longest_squashed_run(repository, own[start:], landed)):
        start += match[0]
        found = match[1], own[start - 1].oid
    if not found:
        return None
    # The head may have merged the base since, which brings git's ancestor past the start of the stack.
    common = merge_tree(repository, found[1], ancestor)
    return Squash(found[0], found[1], common.tree) if common.clean else None


def _longest_squashed_run(
    repository: Repository, own: list[_Step], landed: dict[frozenset[bytes], list[_Step]]
) -> tuple[int, str] | None:
    total: _Change = {}
    best = None
    for length, step in enumerate(own, 1):
        for path, (old, new) in step.change.items():
            total[path] = total.get(path, (old, new))[0], new
        net = {path: blobs for path, blobs in total.items() if blobs[0] != blobs[1]}
        rivals = landed.get(frozenset(net), [])
        for n, other in enumerate(rivals):
            undo = {path: (new, old) for path, (old, new) in other.change.items()}
            if any(later.change == undo for later in rivals[n + 1 :]):
                continue
            if other.change == net or (len(rivals) < 20 and _same_lines(repository, own[0], step, other)):
                best = length, other.oid
    return best


def _same_lines(repository: Repository, first: _Step, last: _Step, other: _Step) -> bool:
    """Whether two changes add and remove the same lines, although their files differ elsewhere."""
    if not first.parents or not other.parents:
        return False
    one, two = (
        re.findall(rb"(?m)^(?:[-+].*|Binary files .*)", diff(repository, old, new, (), "-U0"))
        for old, new in ((first.parents[0], last.oid), (other.parents[0], other.oid))
    )
    return bool(one) and one == two and not any(line.startswith(b"Binary") for line in one)


def _steps(repository: Repository, tip: str, other: str, most: int) -> list[_Step]:
    """The first-parent commits that only `tip` has, oldest first. Merges count as changing nothing."""
    output = repository.run(
        *("log", "--first-parent", "--diff-merges=off", "--reverse", f"-{most}", "--raw", "--no-renames"),
        *("--no-abbrev", "--format=%x00%H %P", f"{other}..{tip}"),
    )
    steps = []
    for record in output.split(b"\0")[1:]:
        oid, *parents = record.partition(b"\n")[0].decode().split()
        files = re.findall(rb"(?m)^:\d+ \d+ (\w+) (\w+) \w+\t(.*)$", record)
        steps.append(_Step(oid, parents, {path: (old, new) for old, new, path in files}))
    return steps
