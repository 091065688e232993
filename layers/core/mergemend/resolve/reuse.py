"""Verified resolutions, kept hunk by hunk, and put back wherever the same three sides meet again."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from mergemend.git.conflicts import TEXT, Conflict
from mergemend.git.hunks import Hunk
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
    """The verified resolution of one conflict, as it is stored. Each hunk's text goes with a digest of its sides."""

    path: bytes
    by_agent: bool
    # A choice holds only while this does: the kind and the options, and the sides too where there are no hunks.
    choice_key: str
    choice: str | None = None
    whole: list[tuple[bytes, Entry | None]] | None = None
    hunks: list[tuple[str, bytes]] = field(default_factory=list)
    edits: list[Replacement] = field(default_factory=list)


def _digest(*parts: bytes) -> str:
    """A digest of the parts. Each goes in with its length, so that no other parts can give the same bytes."""
    return hashlib.sha256(b"".join(b"%d:%s" % (len(part), part) for part in parts)).hexdigest()


def _hunk_key(hunk: Hunk) -> str:
    return _digest(hunk.ancestor, hunk.head, hunk.base)


def _choice_key(conflict: Conflict, *, with_sides: bool) -> str:
    parts = [conflict.kind.encode(), *(name.encode() for name in conflict.options)]
    for path, sides in sorted(conflict.sides.items()):
        parts.append(path)
        if with_sides:
            for entry in (sides.ancestor, sides.head, sides.base):
                parts.append(f"{entry.mode:o} {entry.oid}".encode() if entry else b"")
    return _digest(*parts)


def _by_hunks(conflict: Conflict) -> bool:
    """Whether the conflict is in a text that both sides have, so that its hunks are what a resolution belongs to."""
    return conflict.regions is not None and len(conflict.sides[conflict.path].present) == 2


def remember(merge: Merge, conflict: Conflict, entries: Changes, by_agent: bool) -> Remembered | None:
    """A conflict's resolution in the form that is stored, or None if it cannot be replayed safely.

    It is read from the verified tree's entries, and not from anyone's account of them.
    """
    choice = chosen_option(conflict, entries)
    if choice is None:
        whole = [(path, entries[path]) for path in conflict.sides]
        if any(entry and entry not in conflict.sides[path].present for path, entry in whole):
            return None
        return Remembered(conflict.path, by_agent, _choice_key(conflict, with_sides=True), whole=whole)
    kept = Remembered(conflict.path, by_agent, _choice_key(conflict, with_sides=not _by_hunks(conflict)), choice)
    text_paths = [path for path, entry in conflict.options[choice].items() if entry and entry.oid == TEXT]
    resolved = entries[text_paths[0]] if text_paths else None
    if resolved and conflict.regions:
        aligned = align(conflict.regions, merge.repository.read(resolved.oid))
        kept.hunks = list(zip(map(_hunk_key, conflict.regions.hunks), aligned.texts, strict=True))
        for n, (old, new) in enumerate(zip(conflict.regions.clean, aligned.clean, strict=True)):
            kept.edits += _replacements(n, old, new)
    return kept


def _replacements(run: int, old: bytes, new: bytes) -> list[Replacement]:
    """The smallest edits that turn a clean run into its new text, or one of the whole run if those are ambiguous."""
    before, after = lines.split(old), lines.split(new)
    for context in (1, 3):
        found = []
        for edit in diff.edits(before, after):
            lead = before[max(edit.start - context, 0) : edit.start]
            trail = before[edit.end : edit.end + context]
            went = before[edit.start : edit.end]
            came = after[edit.new_start : edit.new_end]
            found.append(Replacement(run, b"".join(lead + went + trail), b"".join(lead + came + trail)))
        if not found or _edited({run: old}, found) == {run: new}:
            return found
    return [Replacement(run, old, new)]


def _edited(clean: Mapping[int, bytes], edits: list[Replacement]) -> dict[int, bytes] | None:
    """The new text of each clean run that the edits change, or None if one of them does not fit exactly once."""
    edited: dict[int, bytes] = {}
    for edit in edits:
        text = edited.get(edit.run, clean[edit.run])
        if text.count(edit.old) != 1:
            return None
        edited[edit.run] = text.replace(edit.old, edit.new)
    return edited


def replay(file: FileDraft, kept: Remembered) -> None:
    """Put into the file's decision as much of a stored resolution as still fits its conflict."""
    conflict, decision = file.conflict, file.decision
    with_sides = kept.whole is not None or not _by_hunks(conflict)
    if kept.choice_key != _choice_key(conflict, with_sides=with_sides):
        return
    keys = [_hunk_key(hunk) for hunk in file.hunks]
    if kept.edits:
        # An edit outside the hunks belongs with the hunks that it was made for: all of it applies, or none.
        if keys != [key for key, _ in kept.hunks]:
            return
        edited = _edited(dict(enumerate(file.regions.clean)), kept.edits)
        if edited is None:
            return
        decision.edited = edited
    decision.texts |= _remembered_texts(keys, kept)
    decision.choice = kept.choice
    decision.whole = kept.whole
    if decision.texts or conflict.needs_choice or kept.whole or not keys:
        file.credit(REUSE)


def _remembered_texts(keys: list[str], kept: Remembered) -> dict[int, bytes]:
    """The stored text of each hunk that has one, by the hunk's number."""
    texts_by_key: dict[str, list[bytes]] = defaultdict(list)
    for key, text in kept.hunks:
        texts_by_key[key].append(text)
    numbers_by_key: dict[str, list[int]] = defaultdict(list)
    for n, key in enumerate(keys):
        numbers_by_key[key].append(n)
    found: dict[int, bytes] = {}
    for key, numbers in numbers_by_key.items():
        texts = texts_by_key[key]
        if len(set(texts)) == 1:
            found |= dict.fromkeys(numbers, texts[0])
        elif len(texts) == len(numbers):
            # Identical hunks that were settled in different ways can be told apart only by their order.
            found |= zip(numbers, texts, strict=True)
    return found
