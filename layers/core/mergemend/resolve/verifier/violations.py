"""What may not happen at a conflicted path."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mergemend import limits
from mergemend.git import trees
from mergemend.git.conflicts import Conflict, Kind, Sides, opaque_kind
from mergemend.git.merge import Merge
from mergemend.git.trees import Changes, Entry
from mergemend.resolve import machine_made
from mergemend.resolve.verifier.discarded import discarded_side
from mergemend.results import Diagnostic
from mergemend.settings import Settings
from mergemend.source import paths, syntax
from mergemend.text import lines
from mergemend.text.plain import code, holds_a_secret

_Problem = tuple[str, str]  # a violation's code and detail


def check(
    merge: Merge, conflict: Conflict, entries: Changes, settings: Settings, secrets: Sequence[str] = ()
) -> list[Diagnostic]:
    """The violations in what `entries` has at the paths of one conflict."""
    kept = {path: entry for path in conflict.sides if (entry := entries[path])}
    for path, entry in kept.items():
        is_new = entry.mode != trees.SUBMODULE and entry not in conflict.sides[path].present
        if is_new and merge.repository.size(entry.oid) > 3 * limits.FILE_BYTES:
            return [Diagnostic("objects", lines.readable(path), "It is larger than both sides together can be.")]
    found = [
        Diagnostic(name, lines.readable(path), detail)
        for path, entry in kept.items()
        for name, detail in _check_entry(merge, path, entry, conflict.sides[path], settings, secrets)
    ]
    if conflict.kind is Kind.BINARY and not found:
        reason = "It holds what neither side has, and the base's attributes forbid merging it."
        for path, entry in kept.items():
            if entry.oid not in {side.oid for side in conflict.sides[path].present}:
                found.append(Diagnostic("invented", lines.readable(path), reason))
    if conflict.regions and not machine_made.classify(merge, conflict, settings):
        results = {path: trees.content(merge.repository, entry) for path, entry in kept.items()}
        for path, result in (results or {conflict.path: b""}).items():
            if detail := discarded_side(merge.repository, conflict, result):
                found.append(Diagnostic("side_discarded", lines.readable(path), detail))
    return found


def _check_entry(
    merge: Merge, path: bytes, entry: Entry, sides: Sides, settings: Settings, secrets: Sequence[str]
) -> Iterator[_Problem]:
    repository = merge.repository
    if entry.mode not in sides.modes:
        allowed = " or ".join(f"{mode:o}" for mode in sides.modes) or "absent"
        yield "mode", f"Its mode is {entry.mode:o}, and the two sides make it {allowed}."
        return
    alike = [side for side in sides.present if _are_of_one_type(side, entry)]
    opaque = opaque_kind(repository, entry)
    kind = opaque or next(filter(None, (opaque_kind(repository, side) for side in alike)), None)
    if kind and entry.oid not in {side.oid for side in alike}:
        yield "invented", f"It holds what neither side has, and this kind of file ({kind}) cannot be merged."
        return
    if opaque:
        return
    result = repository.read(entry.oid)
    texts = [repository.read(side.oid) for side in alike]
    ancestor = trees.content(repository, sides.ancestor)
    yield from _markers(merge, result, texts, ancestor)
    if result in texts:
        return
    yield from _line_endings(result, texts)
    if paths.is_protected(path, settings.paths.protected):
        yield from _new_lines(result, texts)
    if holds_a_secret(result, b"".join(texts), secrets):
        yield "secret", "It holds the value of a secret, or what looks like an access token."
    if detail := syntax.regression(path, texts, result):
        yield "syntax", detail


def _are_of_one_type(one: Entry, other: Entry) -> bool:
    """Whether both are files, executable or not, or both are links, or both are submodules."""
    return one.is_file == other.is_file and (one.is_file or one.mode == other.mode)


def _markers(merge: Merge, result: bytes, texts: list[bytes], ancestor: bytes) -> Iterator[_Problem]:
    counts = [Counter(lines.markers(text)) for text in texts]
    allowed: Counter[bytes] = sum(counts, Counter())
    if len(counts) == 2:
        in_head, in_base = counts
        # A marker that both sides inherited counts once.
        allowed -= in_head & in_base & Counter(lines.markers(ancestor))
    for line, n in Counter(lines.markers(result)).items():
        # When a rename collides, git puts its own markers in a stage. They do not excuse themselves.
        if n > allowed[line] or merge.head.encode() in line:
            yield "markers", f"It holds the conflict marker {code(line[:7])} more often than the two sides do."
            return


def _line_endings(result: bytes, texts: list[bytes]) -> Iterator[_Problem]:
    agreed = {style for text in texts if (style := lines.endings(text))}
    found = lines.endings(result)
    if len(agreed) == 1 and found and found not in agreed:
        yield "line_endings", f"Its line endings are {found}, and both sides have {agreed.pop()}."
    has_a_mark = result.startswith(lines.BOM)
    if result and texts and all(text.startswith(lines.BOM) != has_a_mark for text in texts):
        yield "line_endings", f"It has {'gained a' if has_a_mark else 'lost its'} byte-order mark."


def _new_lines(result: bytes, texts: list[bytes]) -> Iterator[_Problem]:
    def bare(text: bytes) -> list[bytes]:
        return [line.rstrip(b"\r\n") for line in lines.split(text.removeprefix(lines.BOM))]

    known = {line for text in texts for line in bare(text)}
    for number, line in enumerate(bare(result), 1):
        if line.strip() and line not in known:
            yield "protected_path", f"It is protected, and neither side has its line {number}."
            return
