"""The two ways in which `git merge` ends, made of plumbing, which no `merge.*` setting or merge option reaches."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from mergemend.git import disk
from mergemend.git.checkout import MERGE_FILES, Checkout
from mergemend.git.merge_tree import Stage, parse_stage
from mergemend.git.operation import Position
from mergemend.git.process import GitError
from mergemend.git.transaction import Transaction, named, refusal, transaction
from mergemend.git.trees import SUBMODULE, Changes, Entry

_COMMIT_OR_STASH = "Commit or stash your work."


@dataclass(frozen=True)
class StoppedMerge:
    """All that a checkout needs in order to stand in a merge that has stopped on conflicts."""

    base: str
    message: str
    tree: str  # what the work tree is to hold, markers and all
    unmerged: Sequence[Stage]
    open_files: Changes  # what that tree has at each unmerged path


def fast_forward(checkout: Checkout, position: Position, commit: str, reflog: str) -> None:
    """Move HEAD, the index and the files. Edits to files that the commit does not change stay as they are."""
    with transaction(checkout, position) as change:
        _move_files(change, commit, {})
        change.require_unmoved()
        moves = f"update HEAD {commit} {position.head}\nupdate ORIG_HEAD {position.head}\n"
        try:
            checkout.run("update-ref", "-m", reflog, "--stdin", stdin=moves.encode())
        except GitError:
            # A signal can end git just after it has moved the ref.
            if checkout.find("HEAD") != commit:
                raise


def begin_merge(checkout: Checkout, position: Position, merge: StoppedMerge) -> list[bytes]:
    """Leave the state that `git merge` leaves when it stops.

    Returns the merged files that git takes for edited as soon as it has written them, as it does when a blob's line
    endings go against its attributes. `git merge --abort` refuses until they are staged.
    """
    with transaction(checkout, position) as change:
        if staged := _staged(change.checkout):
            # It would become part of the merge, and `git merge --abort` would destroy it.
            raise refusal(f"You have staged a change to {named(sorted(staged))}", _COMMIT_OR_STASH)
        changes = _move_files(change, merge.tree, merge.open_files)
        # Outside a sparse cone git has written no file, and a person needs one to edit.
        missing = [path for path in merge.open_files if not disk.status(checkout.directory, path)]
        change.write({path: merge.open_files[path] for path in missing if merge.open_files[path]})
        unclean = (_edited(change.checkout) & changes.keys()) - merge.open_files.keys()
        change.require_unmoved()
        change.will_touch([], MERGE_FILES)
        change.checkout.record_merge(merge.unmerged, merge.base, merge.message)
    return sorted(unclean)


def _move_files(change: Transaction, tree: str, open_files: Changes) -> Changes:
    """Take the index and the work tree from HEAD to the tree, and return what differs between the two."""
    checkout = change.checkout
    changes = _differences(checkout, tree)
    touched = {**changes, **open_files}
    _require_nothing_to_lose(change, touched)
    change.will_touch(touched)
    checkout.run("read-tree", "-m", "-u", "--no-recurse-submodules", "HEAD", tree)
    change.require_removed(path for path, entry in changes.items() if not entry)
    return changes


def _require_nothing_to_lose(change: Transaction, touched: Changes) -> None:
    """Refuse the change if it would destroy any of a person's work.

    `read-tree` overwrites ignored files, and does not look at a conflicted file that keeps the head's content.
    """
    checkout = change.checkout
    root = checkout.directory
    tracked: set[bytes] = set()
    unwatched: dict[bytes, Entry] = {}
    for record in checkout.fields("ls-files", "-z", "--stage", "-v"):
        _, _, path = record.partition(b"\t")
        if path not in touched:
            continue
        tracked.add(path)
        tag, _, staged = record.partition(b" ")
        entry = parse_stage(staged).entry
        # `H` tags an ordinary entry, which is neither assume-unchanged nor skip-worktree.
        if tag != b"H" and entry.mode != SUBMODULE and disk.status(root, path):
            unwatched[path] = entry
    edited = _staged(checkout) | _edited(checkout)
    if lost := sorted(edited & touched.keys()):
        raise refusal(f"The merge would overwrite your changes to {named(lost)}", _COMMIT_OR_STASH)
    if lost := sorted(_edited_unseen(change, unwatched)):
        cause = f"The merge would overwrite your changes to {named(lost)} (assume-unchanged or skip-worktree)"
        raise refusal(cause, "Keep a copy, and undo them.")
    # `git merge --abort` deletes whatever is at an unmerged path, even if the merge wrote nothing there.
    strays = [path for path in touched.keys() - tracked if disk.holds_a_file(root, path) and not touched[path]]
    if lost := [*disk.in_the_way(root, touched, tracked), *strays]:
        raise refusal(f"The merge would overwrite the untracked or ignored {named(lost)}", "Move that away.")


def _differences(checkout: Checkout, tree: str) -> Changes:
    """The changes that lead from HEAD to the tree."""
    fields = checkout.fields("diff-tree", "-z", "-r", "--no-renames", "--ignore-submodules=none", "HEAD", tree)
    changes: dict[bytes, Entry | None] = {}
    for record, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, oid, status = record.decode().split()
        changes[path] = None if status == "D" else Entry(int(mode, 8), oid)
    return changes


def _staged(checkout: Checkout) -> Set[bytes]:
    return set(checkout.fields("diff-index", "-z", "--cached", "--name-only", "--ignore-submodules=none", "HEAD", "--"))


def _edited(checkout: Checkout) -> Set[bytes]:
    return set(checkout.fields("diff-files", "-z", "--name-only", "--ignore-submodules=all"))


def _edited_unseen(change: Transaction, entries: Changes) -> Set[bytes]:
    """The edited ones among files that git was told not to watch. A new index has no such marks."""
    if not entries:
        return set()
    unmarked = change.checkout.with_index(change.folder / "unmarked")
    unmarked.set_index(entries)
    unmarked.refresh()
    return _edited(unmarked)
