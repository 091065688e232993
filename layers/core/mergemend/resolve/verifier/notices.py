"""What a reviewer should know about an acceptable resolution."""

import re
from collections import Counter
from collections.abc import Iterator

from mergemend import limits
from mergemend.git import history, trees
from mergemend.git.conflicts import TEXT, Conflict, Sides
from mergemend.git.hunks import Regions
from mergemend.git.merge import Merge
from mergemend.git.trees import Changes, Entry
from mergemend.resolve import machine_made
from mergemend.resolve.alignment import align, hunk_texts
from mergemend.results import Diagnostic
from mergemend.settings import Settings
from mergemend.source import paths
from mergemend.text import diff, lines
from mergemend.text.plain import code, shorten

_WORD = re.compile(rb"[\w\x80-\xff]+")
_MOST_WORDS = 12
_DIFF_CHARACTERS = 3_000


def check(merge: Merge, conflict: Conflict, entries: Changes, settings: Settings) -> list[Diagnostic]:
    """The notices for one conflict: a side that was dropped, a file to regenerate, and text that no side wrote."""
    found = list(_choice(conflict, entries))
    made = machine_made.classify(merge, conflict, settings)
    for path, sides in conflict.sides.items():
        entry = entries[path]
        if not entry or not entry.is_file or merge.repository.size(entry.oid) > 3 * limits.FILE_BYTES:
            continue
        name = lines.readable(path)
        if made and entry in sides.present and _lacks_a_change(merge, sides, entry):
            how = f": run {code(machine_made.regenerate(path, made))}" if made.command else ""
            whose = "base" if entry == sides.base else "head"
            detail = f"This is the {whose}'s copy of {made.noun}. Regenerate it{how}."
            found.append(Diagnostic("regenerate", name, detail))
        elif conflict.regions or (entry not in sides.present and sides.present):
            known = [trees.content(merge.repository, side) for side in sides.present]
            result = merge.repository.read(entry.oid)
            regions = _regions_resolved(conflict, known[0], result)
            found += _text(name, regions, result, b"\n".join(known))
    return found


def _regions_resolved(conflict: Conflict, a_side: bytes, result: bytes) -> Regions:
    """The regions that a result is compared with. After a squash they are git's own, if it fits only those."""
    regions = conflict.regions or Regions((a_side,))
    if not conflict.git_regions or hunk_texts(regions, result) is not None:
        return regions
    fits_gits = hunk_texts(conflict.git_regions, result) is not None
    return conflict.git_regions if fits_gits else regions


def _lacks_a_change(merge: Merge, sides: Sides, taken: Entry) -> bool:
    """Whether the other side added or deleted a line that the side which was taken did not."""
    other = next((entry for entry in sides.present if entry != taken), None)
    if not other:
        return False
    old, kept, lost = (Counter(lines.split(trees.content(merge.repository, e))) for e in (sides.ancestor, taken, other))
    lost_additions = (lost - old) - (kept - old)
    lost_deletions = (old - lost) - (old - kept)
    return bool(lost_additions or lost_deletions)


def chosen_option(conflict: Conflict, entries: Changes) -> str | None:
    """The option that the entries carry out, whatever text they hold."""
    for name, option in conflict.options.items():
        pairs = [(wanted, entries[path]) for path, wanted in option.items()]
        texts = {found.oid for wanted, found in pairs if wanted and found and wanted.oid == TEXT}
        if all(_fits(wanted, found) for wanted, found in pairs) and len(texts) < 2:
            return name
    return None


def _fits(wanted: Entry | None, found: Entry | None) -> bool:
    """Whether an entry is what an option asks for. Where that is the merged text, any text of that mode will do."""
    if wanted and found and wanted.oid == TEXT:
        return wanted.mode == found.mode
    return wanted == found


def _choice(conflict: Conflict, entries: Changes) -> Iterator[Diagnostic]:
    choice = chosen_option(conflict, entries)
    sides = conflict.sides[conflict.path]
    changer, deleter = ("head", "base") if sides.head else ("base", "head")
    if choice == "keep":
        yield Diagnostic("side_dropped", conflict.name, f"The file was kept, although the {deleter} deleted it.")
    elif choice == "delete":
        yield Diagnostic("side_dropped", conflict.name, f"The file was deleted, and the {changer}'s changes with it.")
    elif choice in ("head", "base"):
        yield Diagnostic(
            "side_dropped", conflict.name, f"The {choice}'s side of this {conflict.kind} conflict was taken."
        )
    elif not any(entries[path] for path in conflict.sides):
        yield Diagnostic("side_dropped", conflict.name, "The file was deleted, although neither side deleted it.")


def _text(name: str, regions: Regions, result: bytes, known: bytes) -> Iterator[Diagnostic]:
    """The notices for edits outside the hunks, and for words that are not in `known`, the two sides' text."""
    aligned = align(regions, result)
    if aligned.clean != regions.clean:
        change = diff.unified(lines.split(regions.join(aligned.texts)), lines.split(result))
        shown = shorten(lines.readable(change), _DIFF_CHARACTERS)
        yield Diagnostic("outside_hunk", name, "It was edited outside the conflicting hunks.", diff=shown)
    old_words = set(_WORD.findall(known))
    words = [word for word in dict.fromkeys(_WORD.findall(result)) if word not in old_words]
    if words:
        listed = ", ".join(code(word[:60]) for word in words[:_MOST_WORDS])
        more = f" and {len(words) - _MOST_WORDS} more" if len(words) > _MOST_WORDS else ""
        yield Diagnostic("new_words", name, f"It has words that neither side has: {listed}{more}.")


def workflows(merge: Merge) -> list[Diagnostic]:
    conflicted = (conflict for conflict in merge.conflicts if paths.is_workflow(conflict.path))
    return [Diagnostic("workflow", conflict.name, "This CI workflow conflicted.") for conflict in conflicted]


def refusable_workflows(merge: Merge, tree: str, *, into_a_fork: bool) -> list[Diagnostic]:
    """A notice if the tree changes a workflow in a way that a token may not be allowed to push.

    GitHub lets one through that another branch of the repository has.
    """
    new_to = [merge.head] if into_a_fork else [merge.head, merge.base]
    changed = [set(history.changed_paths(merge.repository, commit, tree, b".github/workflows")) for commit in new_to]
    refusable = sorted(set.intersection(*changed))
    if not refusable:
        return []
    more = f" and {len(refusable) - 1} more" if len(refusable) > 1 else ""
    detail = f"The merge changes this CI workflow{more}, which mergemend's token may not be allowed to push."
    return [Diagnostic("workflow", lines.readable(refusable[0]), detail)]
