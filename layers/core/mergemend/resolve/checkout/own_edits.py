"""Keeping what a user has already done to a conflicted file."""

from dataclasses import replace

from mergemend.git import hunks, trees
from mergemend.git.checkout import Checkout
from mergemend.git.conflicts import Conflict, Sides
from mergemend.git.merge import Merge
from mergemend.git.trees import Entry
from mergemend.text import lines


def with_own_edits(checkout: Checkout, merge: Merge, conflict: Conflict, *, swapped: bool) -> Conflict | None:
    """The conflict as the work tree has it now, or None if the user has taken it over.

    An edit outside the markers is read as a change that both sides made, so it merges cleanly and no rule can lose it.
    """
    if conflict.needs_choice or not conflict.regions:
        return conflict if _untouched(checkout, merge, conflict) else None
    repository, regions = merge.repository, conflict.git_regions or conflict.regions
    text = checkout.work_content(conflict.path)
    if text is None:
        return None
    ours, theirs = (regions.taking(side) for side in (("base", "head") if swapped else ("head", "base")))
    if _without_labels(text) == _without_labels(_automatic(merge, conflict)):
        return conflict
    try:
        now = hunks.parse(text)
    except ValueError:
        return None
    first, second = now.taking("head"), now.taking("base")
    if not now.hunks or any(line.strip(b"=") for line in lines.markers(ours + theirs)):
        return None
    if (first.rstrip(b"\r\n"), second.rstrip(b"\r\n")) == (ours.rstrip(b"\r\n"), theirs.rstrip(b"\r\n")):
        return conflict
    head, base = (second, first) if swapped else (first, second)
    sides = conflict.sides[conflict.path]
    ancestor = regions.taking("ancestor") if sides.ancestor else None
    (edited,) = hunks.split(repository, [(ancestor, head, base)])
    if not edited.hunks:
        return None
    entries = [
        None if blob is None else Entry(sides.modes[0], repository.write(blob)) for blob in (ancestor, head, base)
    ]
    return replace(conflict, sides={conflict.path: Sides(*entries)}, regions=edited, git_regions=None)


def _automatic(merge: Merge, conflict: Conflict) -> bytes:
    return trees.content_at(merge.repository, merge.tree, conflict.path)


def _without_labels(text: bytes) -> list[bytes]:
    return [line[:8] if line.startswith((b"<<<<<<< ", b">>>>>>> ")) else line for line in lines.split(text)]


def _untouched(checkout: Checkout, merge: Merge, conflict: Conflict) -> bool:
    """Whether each file is still one of the things that git could have put there."""
    for path, sides in conflict.sides.items():
        staged = [stage.entry for stage in conflict.stages if stage.path == path and stage.number > 1]
        if any(entry.mode == trees.SUBMODULE for entry in staged):
            continue
        text = checkout.work_content(path)
        if text is None:
            if staged:
                return False
            continue
        known = [*staged, *sides.present, trees.leaf(merge.repository, merge.tree, path)]
        if _without_labels(text) not in [_without_labels(trees.content(merge.repository, e)) for e in known if e]:
            return False
    return True
