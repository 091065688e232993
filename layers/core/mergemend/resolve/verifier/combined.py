"""What two changes that are each sound can break together, in a file that both sides changed."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache

from mergemend import limits
from mergemend.git import history, trees
from mergemend.git.conflicts import opaque_kind
from mergemend.git.hunks import SIDES, Side
from mergemend.git.merge import Merge
from mergemend.resolve.verifier import placement, versions
from mergemend.resolve.verifier.placement import prose
from mergemend.resolve.verifier.placement.units import Unit
from mergemend.results import Diagnostic
from mergemend.source import locked, paths, syntax
from mergemend.text import lines
from mergemend.text.plain import code, count, excerpt

_MOST = 20
# An entry is a rewording of another if their first bytes are more alike than this.
_COMPARED_BYTES = 300
_ALIKE = 0.7

_Problem = tuple[str, str, int | None]  # a notice's code, detail and line


def check(merge: Merge, tree: str) -> list[Diagnostic]:
    repository = merge.repository

    @cache
    def old_names(side: Side) -> dict[bytes, bytes]:
        renamed = history.renames(repository, merge.ancestors[0], merge.commit_of(side))
        return {new: old for old, new in renamed.items()}

    def entry_in(side: Side, path: bytes) -> trees.Entry | None:
        if found := trees.leaf(repository, merge.tree_of(side), path):
            return found
        old = old_names("head").get(path) or old_names("base").get(path)
        return trees.leaf(repository, merge.tree_of(side), old) if old else None

    found = []
    for path in merge.merged_paths[: limits.MERGED_FILES_CHECKED]:
        ancestor, head, base = (entry_in(side, path) for side in SIDES)
        result = trees.leaf(repository, tree, path)
        if not head or not base or not result or result in (head, base):
            continue
        entries = ancestor, head, base, result
        if all(_is_text(merge, entry) for entry in entries if entry):
            problems = _problems(path, *(trees.content(repository, entry) for entry in entries))
            found += [Diagnostic(name, lines.readable(path), detail, line) for name, detail, line in problems]
    unchecked = len(merge.merged_paths) - limits.MERGED_FILES_CHECKED
    if unchecked > 0:
        detail = f"Both sides changed more than {limits.MERGED_FILES_CHECKED} files, and {unchecked:,} were not read."
        return [*found[:_MOST], Diagnostic("unchecked", "", detail)]
    return found[:_MOST]


def _is_text(merge: Merge, entry: trees.Entry) -> bool:
    repository = merge.repository
    return entry.is_file and repository.size(entry.oid) <= limits.FILE_BYTES and not opaque_kind(repository, entry)


def _in_a_lockfile(path: bytes, sides: list[bytes], result: bytes) -> Iterator[_Problem]:
    if doubled := locked.newly_doubled(sides, result):
        yield "duplicate", f"It holds {excerpt(doubled[0])} twice. Regenerate it.", None
    if gone := sorted(locked.newly_missing(path, sides, result)):
        named = code(gone[0][:100])
        if len(gone) > 1:
            named += f" and {count(len(gone) - 1, 'other')}"
        yield "missing_entry", f"It refers to {named}, which it no longer holds. Regenerate it.", None


def _problems(path: bytes, ancestor: bytes, head: bytes, base: bytes, result: bytes) -> Iterator[_Problem]:
    if len(lines.markers(result)) > len(lines.markers(head + base)):
        return  # In a checkout, its owner has yet to finish it.
    if problem := syntax.regression(path, [head, base], result):
        yield "syntax", f"The two sides' changes do not conflict, but they break it. {problem}", None
        return
    if paths.is_lockfile(path):
        yield from _in_a_lockfile(path, [head, base], result)
        return
    if line := versions.mixed(path, head, base, result):
        yield "mixed_version", "It has a version made of parts of the two sides' versions.", line
    if syntax.data_format(path) or not placement.can_read(ancestor, head, base, result):
        return
    if twice := placement.definitions_added_twice(path, ancestor, head, base, result):
        yield "duplicate", twice[-1].detail, twice[-1].line
    if paths.is_changelog(path) or (paths.suffix(path) in paths.MARKUP and b"unreleased" in (head + base).lower()):
        yield from _under_a_release(*placement.read_alike(path, (ancestor, head, base, result)))


def _under_a_release(ancestor: Unit, head: Unit, base: Unit, result: Unit) -> Iterator[_Problem]:
    """For each side, its first new entry that has landed under a release which was made without it."""
    old, in_head, in_base, merged = (list(_entries(root.children, b"")) for root in (ancestor, head, base, result))
    written = {(release, unit.key) for release, unit in [*in_head, *in_base]}
    old_keys, head_keys, base_keys = ({unit.key for _, unit in entries} for entries in (old, in_head, in_base))
    for name, own, other in (("head", head_keys, base_keys), ("base", base_keys, head_keys)):
        added = own - old_keys - other
        # An entry that was only reworded belongs where the old wording went.
        old_wordings = [unit.key for _, unit in old if unit.key not in own][:_MOST]
        for release, unit in merged:
            if unit.key not in added or (release, unit.key) in written or not prose.is_released(release):
                continue
            if not any(_is_reworded(wording, unit.key) for wording in old_wordings):
                entry = f"The {name}'s new entry {excerpt(unit.title)}"
                yield "released_entry", f"{entry} has landed under the release {excerpt(release)}.", unit.line
                break


def _is_reworded(old: bytes, new: bytes) -> bool:
    return SequenceMatcher(None, old[:_COMPARED_BYTES], new[:_COMPARED_BYTES], autojunk=False).ratio() > _ALIKE


def _entries(units: Sequence[Unit], release: bytes) -> Iterator[tuple[bytes, Unit]]:
    """Each entry of a changelog, paired with the heading of the release that it stands under."""
    for unit in units:
        if not unit.name:
            yield release, unit
        elif unit.is_release and (not release or prose.is_released(unit.name)):
            yield from _entries(unit.children, (release + b" " + unit.name).strip())
        else:
            yield from _entries(unit.children, release)
