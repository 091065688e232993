"""Verified resolutions, kept hunk by hunk, and put back wherever the same three sides meet again."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field

from mergemend.git.conflicts import TEXT, Conflict
from mergemend.git.hunks import Hunk, Regions
from mergemend.git.merge import Merge
from mergemend.git.trees import Changes, Entry
from mergemend.resolve.alignment import align
from mergemend.resolve.draft import REUSE, FileDraft
from mergemend.resolve.verifier.notices import chosen_option
from mergemend.text import diff, lines


@dataclass(frozen=True)
class Replacement:
    """An edit outside the hunks. `old` occurs once in its clean run."""

    run: int
    old: bytes
    new: bytes


@dataclass
class Remembered:
    path: bytes
    by_agent: bool
    # A choice holds only while this does: the kind and the options, and the sides too where there are no hunks.
    choice_key: str
    choice: str | None = None
    whole: list[tuple[bytes, Entry | None]] | None = None
    hunks: list[tuple[str, bytes]] = field(default_factory=list)
    edits: list[Replacement] = field(default_factory=list)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(b"%d:%s" % (len(part), part) for part in parts)).hexdigest()


def _hunk_key(hunk: Hunk) -> str:
    return _digest(hunk.ancestor, hunk.head, hunk.base)


def _choice_key(conflict: Conflict, *, with_sides: bool) -> str:
    parts = [conflict.kind.encode(), *(name.encode() for name in conflict.options)]
    for path, sides in sorted(conflict.sides.items()):
        parts.append(path)
        for entry in (sides.ancestor, sides.head, sides.base) if with_sides else ():
            parts.append(f"{entry.mode:o} {entry.oid}".encode() if entry else b"")
    return _digest(*parts)


def _by_hunks(conflict: Conflict) -> bool:
    return conflict.regions is not None and len(conflict.sides[conflict.path].present) == 2


def remember(merge: Merge, conflict: Conflict, entries: Changes, by_agent: bool) -> Remembered | None:
    """Read from the verified tree, and not from anyone's account of it. None if it cannot be replayed safely."""
    choice = chosen_option(conflict, entries)
    if choice is None:
        whole = [(path, entries[path]) for path in conflict.sides]
        if any(entry and entry not in conflict.sides[path].present for path, entry in whole):
            return None
        return Remembered(conflict.path, by_agent, _choice_key(conflict, with_sides=True), whole=whole)
    kept = Remembered(conflict.path, by_agent, _choice_key(conflict, with_sides=not _by_hunks(conflict)), choice)
    holder = next((entries[path] for path, e in conflict.options[choice].items() if e and e.oid == TEXT), None)
    if holder and conflict.regions:
        aligned = align(conflict.regions, merge.repository.read(holder.oid))
        kept.hunks = list(zip(map(_hunk_key, conflict.regions.hunks), aligned.texts, strict=True))
        for n, (old, new) in enumerate(zip(conflict.regions.clean, aligned.clean, strict=True)):
            kept.edits += _replacements(n, old, new)
    return kept


def _replacements(run: int, old: bytes, new: bytes) -> list[Replacement]:
    """The smallest edits that turn one into the other, or one edit of the whole run if those would be ambiguous."""
    before, after = lines.split(old), lines.split(new)
    for context in (1, 3):
        found = []
        for edit in diff.edits(before, after):
            lead, trail = before[max(edit.start - context, 0) : edit.start], before[edit.end : edit.end + context]
            sides = before[edit.start : edit.end], after[edit.new_start : edit.new_end]
            found.append(Replacement(run, *(b"".join([*lead, *side, *trail]) for side in sides)))
        if _edited(Regions((b"",) * run + (old,)), found) == ({run: new} if found else {}):
            return found
    return [Replacement(run, old, new)]


def _edited(regions: Regions, edits: list[Replacement]) -> dict[int, bytes] | None:
    edited: dict[int, bytes] = {}
    for edit in edits:
        text = edited.get(edit.run, regions.clean[edit.run])
        if text.count(edit.old) != 1:
            return None
        edited[edit.run] = text.replace(edit.old, edit.new)
    return edited


def replay(file: FileDraft, kept: Remembered) -> None:
    conflict, decision = file.conflict, file.decision
    with_sides = kept.whole is not None or not _by_hunks(conflict)
    if kept.choice_key != _choice_key(conflict, with_sides=with_sides):
        return
    keys = [_hunk_key(hunk) for hunk in file.hunks]
    if kept.edits:
        # An edit outside the hunks belongs with the hunks that it was made for: all of it applies, or none.
        edited = _edited(file.regions, kept.edits) if keys == [key for key, _ in kept.hunks] else None
        if edited is None:
            return
        decision.edited = edited
    earlier: dict[str, list[bytes]] = defaultdict(list)
    for key, text in kept.hunks:
        earlier[key].append(text)
    places: dict[str, list[int]] = defaultdict(list)
    for n, key in enumerate(keys):
        places[key].append(n)
    for key, numbers in places.items():
        # Identical hunks that were settled in different ways can be told apart only by their order.
        texts = earlier[key] if len(set(earlier[key])) != 1 else earlier[key][:1] * len(numbers)
        if len(texts) == len(numbers):
            decision.texts |= dict(zip(numbers, texts, strict=True))
    decision.choice, decision.whole = kept.choice, kept.whole
    if decision.texts or conflict.needs_choice or kept.whole or not keys:
        file.credit(REUSE)
