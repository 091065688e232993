"""Writing settled conflicts into a stopped operation, around whatever the person has done since they were read."""

from collections.abc import Iterable
from dataclasses import dataclass

from mergemend.git import disk, trees
from mergemend.git.checkout import Checkout
from mergemend.git.conflicts import Conflict
from mergemend.git.merge_tree import Stage
from mergemend.git.operation import Operation, Position
from mergemend.git.transaction import named, transaction
from mergemend.git.trees import Changes, Entry
from mergemend.resolve.draft import Draft, FileDraft
from mergemend.resolve.verifier import conflicted_entries


@dataclass(frozen=True)
class PathState:
    """What the index has at one path, and the fingerprint of the work tree's file there."""

    stages: tuple[Stage, ...]
    file: tuple[int, bytes] | None


Snapshot = dict[bytes, PathState]


@dataclass(frozen=True)
class _Write:
    """The entries to write for one conflict. Unless they settle it, its path stays unmerged."""

    conflict: Conflict
    entries: Changes
    settles: bool


def paths_of(conflict: Conflict) -> set[bytes]:
    """A conflict's paths, with any `path~LABEL` that git invented for it."""
    return {*conflict.sides, *(stage.path for stage in conflict.stages)}


def snapshot(checkout: Checkout, conflicts: Iterable[Conflict]) -> Snapshot:
    """The state of each of the conflicts' paths. Two snapshots differ where the person has done something."""
    paths = {path for conflict in conflicts for path in paths_of(conflict)}
    stages = checkout.stages(paths)
    return {path: PathState(tuple(stages.get(path, ())), disk.fingerprint(checkout.directory, path)) for path in paths}


def stage(checkout: Checkout, position: Position, seen: Snapshot, draft: Draft, tree: str | None) -> dict[str, str]:
    """Write the verified tree's side of each conflict or, with no tree, what the draft has settled.

    Returns the conflicts that were left alone, each with why. Raises NotWritten.
    """
    assert position.operation
    writes = _from_tree(draft, tree) if tree else _from_draft(draft, position.operation)
    entries = [entry for write in writes for entry in write.entries.values() if entry]
    blobs = {entry.oid for entry in entries if entry.mode != trees.SUBMODULE}
    checkout.take(draft.merge.repository, blobs, [])
    left: dict[str, str] = {}
    changes: dict[bytes, Entry | None] = {}
    still_open: list[Stage] = []
    with transaction(checkout, position) as change:
        now = snapshot(change.checkout, draft.merge.conflicts)
        for write in writes:
            paths = paths_of(write.conflict)
            tracked = {path for path in paths if now[path].stages}
            if any(now[path] != seen[path] for path in paths):
                left[write.conflict.name] = "You changed it during the run, so it was left as you have it."
            elif lost := disk.in_the_way(checkout.directory, write.entries, tracked):
                left[write.conflict.name] = f"Its resolution would overwrite {named(lost)}. Move that away."
            else:
                # A file that git does not track is the person's, even at a path that the resolution leaves empty.
                changes |= {path: entry for path, entry in write.entries.items() if entry or path in tracked}
                if not write.settles:
                    still_open += now[write.conflict.path].stages
        change.write(changes)
        change.checkout.set_unmerged(still_open)
    return left


def _from_tree(draft: Draft, tree: str) -> list[_Write]:
    entries = conflicted_entries(draft.merge, tree)
    return [
        _Write(conflict, {path: entries.get(path) for path in paths_of(conflict)}, settles=True)
        for conflict in draft.merge.conflicts
    ]


def _from_draft(draft: Draft, operation: Operation) -> list[_Write]:
    writes = []
    for file in draft.files:
        if file.settled:
            entries = {**dict.fromkeys(paths_of(file.conflict)), **draft.entries(file)}
            writes.append(_Write(file.conflict, entries, settles=True))
        elif file.decision.texts and not file.conflict.needs_choice:
            writes.append(_Write(file.conflict, _half_settled(draft, file, operation), settles=False))
    return writes


def _half_settled(draft: Draft, file: FileDraft, operation: Operation) -> Changes:
    """The file with markers around its open hunks alone, and HEAD's side first as git has it."""
    path = file.conflict.path
    labels = b"HEAD", operation.commits[0][:10].encode()
    text = file.text(labels, base_first=not operation.is_merge)
    mode = file.conflict.sides[path].modes[0]
    return {path: Entry(mode, draft.merge.repository.write(text))}
