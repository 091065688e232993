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
    `swapped` says that HEAD is the base, as in a rebase, so that the base comes first between the markers.
    """
    if _has_own_mode(checkout, conflict, swapped=swapped):
        return None
    if conflict.needs_choice or not conflict.regions:
        return conflict if _untouched(checkout, merge, conflict) else None
    regions = conflict.git_regions or conflict.regions
    text = _work_text(checkout, merge, conflict.path)
    if text is None:
        return None
    if _without_labels(text) == _without_labels(_automatic(merge, conflict)):
        return conflict
    try:
        now = hunks.parse(text)
    except ValueError:
        return None
    head_before, base_before = regions.taking("head"), regions.taking("base")
    both_before = base_before + head_before if swapped else head_before + base_before
    if not now.hunks or _holds_markers(both_before):
        return None
    head, base = now.taking("head"), now.taking("base")
    if swapped:
        head, base = base, head
    if _same_but_for_last_ending(head, head_before) and _same_but_for_last_ending(base, base_before):
        return conflict
    sides = conflict.sides[conflict.path]
    ancestor = regions.taking("ancestor") if sides.ancestor else None
    (edited,) = hunks.split(merge.repository, [(ancestor, head, base)])
    if not edited.hunks:
        return None

    def entry(content: bytes) -> Entry:
        return Entry(sides.modes[0], merge.repository.write(content))

    edited_sides = Sides(None if ancestor is None else entry(ancestor), entry(head), entry(base))
    return replace(conflict, sides={conflict.path: edited_sides}, regions=edited, git_regions=None)


def _holds_markers(text: bytes) -> bool:
    """Whether a text has lines of its own that would be taken for git's markers. A line of `=` alone would not be."""
    return any(line.strip(b"=") for line in lines.markers(text))


def _same_but_for_last_ending(one: bytes, other: bytes) -> bool:
    return one.rstrip(b"\r\n") == other.rstrip(b"\r\n")


def _has_own_mode(checkout: Checkout, conflict: Conflict, *, swapped: bool) -> bool:
    """Whether the user has run `chmod` on a file that both sides have. If their modes conflict, git writes HEAD's."""
    sides = conflict.sides[conflict.path]
    found = disk.status(checkout.directory, conflict.path)
    if not (sides.head and sides.base and found and stat.S_ISREG(found.st_mode)):
        return False
    current = sides.base if swapped else sides.head
    written = sides.modes[0] if len(sides.modes) == 1 else current.mode
    was_executable = written == trees.EXECUTABLE
    is_executable = bool(found.st_mode & stat.S_IXUSR)
    if is_executable == was_executable:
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
    """The text's lines without the names after its markers, which differ from one run of git to another."""
    labelled = (b"<<<<<<< ", b">>>>>>> ")
    return [line[: len(b"<<<<<<< ")] if line.startswith(labelled) else line for line in lines.split(text)]


def _untouched(checkout: Checkout, merge: Merge, conflict: Conflict) -> bool:
    """Whether each file is still one of the things that git could have put there."""
    for path in paths_of(conflict):
        sides = conflict.sides.get(path, Sides())
        staged = [stage.entry for stage in conflict.stages if stage.path == path and stage.is_a_side]
        if any(entry.mode == trees.SUBMODULE for entry in staged):
            continue
        text = _work_text(checkout, merge, path)
        if text is None:
            if staged:
                return False
            continue
        known = [*staged, *sides.present, trees.leaf(merge.repository, merge.tree, path)]
        contents = [trees.content(merge.repository, entry) for entry in known if entry]
        if _without_labels(text) not in map(_without_labels, contents):
            return False
    return True
