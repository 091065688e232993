"""Keeping what a user has already done to a conflicted file."""

import stat
from dataclasses import replace

from mergemend.git import disk, hunks, trees
from mergemend.git.checkout import Checkout
from mergemend.git.conflicts import Conflict, Sides
from mergemend.git.merge import Merge
from mergemend.git.trees import Entry
from mergemend.resolve.checkout.staging import paths_of
from mergemend.text import lines


def with_own_edits(checkout: Checkout, merge: Merge, conflict: Conflict, *, swapped: bool) -> Conflict | None:
    """The conflict as the work tree has it now, or None if the user has taken it over.

    An edit outside the markers is read as a change that both sides made, so it merges cleanly and no rule can lose it.
    """
    if _has_own_mode(checkout, conflict, swapped=swapped):
        return None
    if conflict.needs_choice or not conflict.regions:
        return conflict if _untouched(checkout, merge, conflict) else None
    repository, regions = merge.repository, conflict.git_regions or conflict.regions
    text = _work_text(checkout, merge, conflict.path)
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


def _has_own_mode(checkout: Checkout, conflict: Conflict, *, swapped: bool) -> bool:
    """Whether the user has run `chmod` on a file that both sides have. If their modes conflict, git writes HEAD's."""
    sides, found = conflict.sides[conflict.path], disk.status(checkout.directory, conflict.path)
    if not (sides.head and sides.base and found and stat.S_ISREG(found.st_mode)):
        return False
    current = sides.base if swapped else sides.head
    written = sides.modes[0] if len(sides.modes) == 1 else current.mode
    if bool(found.st_mode & stat.S_IXUSR) == (written == trees.EXECUTABLE):
        return False
    return checkout.run("config", "--type=bool", "--default=true", "core.fileMode") == b"true\n"


def _work_text(checkout: Checkout, merge: Merge, path: bytes) -> bytes | None:
    """The file as git would stage it. `core.autocrlf` spares a file that was committed with CRLF."""
    text = checkout.work_content(path)
    if text and b"\r\n" in trees.content_at(merge.repository, merge.tree, path) and checkout.file(path).is_file():
        on_disk = checkout.file(path).read_bytes()
        if on_disk.replace(b"\r\n", b"\n") == text:
            return on_disk
    return text


def _automatic(merge: Merge, conflict: Conflict) -> bytes:
    return trees.content_at(merge.repository, merge.tree, conflict.path)


def _without_labels(text: bytes) -> list[bytes]:
    return [line[:8] if line.startswith((b"<<<<<<< ", b">>>>>>> ")) else line for line in lines.split(text)]


def _untouched(checkout: Checkout, merge: Merge, conflict: Conflict) -> bool:
    """Whether each file is still one of the things that git could have put there."""
    for path in paths_of(conflict):
        sides = conflict.sides.get(path, Sides())
        staged = [stage.entry for stage in conflict.stages if stage.path == path and stage.number > 1]
        if any(entry.mode == trees.SUBMODULE for entry in staged):
            continue
        text = _work_text(checkout, merge, path)
        if text is None:
            if staged:
                return False
            continue
        known = [*staged, *sides.present, trees.leaf(merge.repository, merge.tree, path)]
        if _without_labels(text) not in [_without_labels(trees.content(merge.repository, e)) for e in known if e]:
            return False
    return True
