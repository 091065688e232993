"""`merge=union` in the base's `.gitattributes`: keep both sides' lines, but not those that one of them deleted."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from mergemend.git.hunks import Hunk
from mergemend.resolve.rules import releases
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.resolve.rules.weave import weave
from mergemend.source import grammars, paths, syntax
from mergemend.text import diff, lines

_Lines = Sequence[bytes]
_ENDS_A_RECORD = re.compile(rb"(?:^|[;,}])\s*+$")
# A `key = value`, or a few words with no punctuation but that of a path.
_PLAIN_ITEM = re.compile(rb"[\w./*@-]++ ?=.*\s*+|[\w./*@-][\w./*@ -]*+\s*+")


def as_git_does(subject: Subject) -> Settlement:
    """Keep both sides' lines. What both start or end with stands once, if it is new.

    A line that every record has is no shared change.
    """
    if not _is_union(subject):
        return Settlement()
    old = {line.strip() for line in lines.split(subject.whole("ancestor"))} - {b""}
    is_a_set = all(_has_no_records(subject.whole(side)) for side in ("head", "base"))
    is_by_line = _is_of_a_known_form(subject)

    def join(first: _Lines, second: _Lines) -> _Lines:
        if is_a_set and all(_is_an_item(line, is_by_line=is_by_line) for line in (*first, *second)):
            return _each_line_once(first, second)
        lead = _shared(first, second, old)
        tail = _shared(first[lead:][::-1], second[lead:][::-1], old)
        if not is_by_line:
            # Nothing could tell that a record was cut in two, so only whole records are shared.
            if lead and not _ENDS_A_RECORD.search(first[lead - 1]):
                lead = 0
            before_the_tail = [side[-tail - 1] for side in (first, second) if 0 < tail < len(side)]
            if not all(map(_ENDS_A_RECORD.search, before_the_tail)):
                tail = 0
        return [*first[: len(first) - tail], *second[lead:]]

    return _settle(subject, join)


def with_both_whole(subject: Subject) -> Settlement:
    """Keep all of both sides' lines, for where a line that they share belongs to each, as a closing tag does."""
    if not _is_union(subject):
        return Settlement()
    return _settle(subject, lambda first, second: [*first, *second])


def _is_of_a_known_form(subject: Subject) -> bool:
    """Whether each line stands for itself, or the check can tell whether each record is still whole."""
    path = subject.path
    is_markup = paths.suffix(path) in paths.MARKUP or syntax.is_xml(path, subject.whole("base"))
    has_structure = is_markup or bool(grammars.grammar(path, b""))
    return has_structure or paths.is_a_list(path) or paths.is_changelog(path)


def _is_union(subject: Subject) -> bool:
    return subject.draft.merge.attributes.get((subject.path, "merge")) == "union"


def _settle(subject: Subject, join: Callable[[_Lines, _Lines], _Lines]) -> Settlement:
    """Settle every open hunk, with `join` for each place at which both sides wrote."""
    has_releases = paths.suffix(subject.path) in paths.MARKUP or paths.is_changelog(subject.path)
    newest_first = releases.is_newest_first(subject.whole("base")) if has_releases else True

    def both(_old: _Lines, head: _Lines, base: _Lines) -> _Lines:
        base_first = has_releases and releases.goes_above(b"".join(base), b"".join(head), newest_first=newest_first)
        return join(base, head) if base_first else join(head, base)

    def merge(hunk: Hunk) -> bytes:
        ancestor, head, base = map(lines.split, (hunk.ancestor, hunk.head, hunk.base))
        woven = weave(ancestor, head, base, may_touch=lambda *_: True, both=both, by_item=False)
        if woven is None:
            woven = list(both((), _without_deleted(ancestor, head, base), _without_deleted(ancestor, base, head)))
        return subject.join(woven)

    return Settlement({n: merge(hunk) for n, hunk in subject.open.items()})


def _without_deleted(ancestor: _Lines, side: _Lines, other: _Lines) -> _Lines:
    """A side's lines, without those of the ancestor that the other side deleted."""
    kept = dict(diff.matches(ancestor, other))
    gone = {at for old, at in diff.matches(ancestor, side) if old not in kept}
    return [line for at, line in enumerate(side) if at not in gone]


def _shared(first: _Lines, second: _Lines, old: set[bytes]) -> int:
    """How many lines the two start with alike, unless the file had all of those before."""
    pairs = zip(first, second, strict=False)
    alike = [one.strip() for one, _ in takewhile(lambda pair: pair[0].rstrip() == pair[1].rstrip(), pairs)]
    return 0 if old.issuperset(filter(None, alike)) else len(alike)


def _is_an_item(line: bytes, *, is_by_line: bool) -> bool:
    """Whether a line stands for itself. In a file of unknown form, only a setting or a few plain words do."""
    return bool(line.strip()) if is_by_line else bool(_PLAIN_ITEM.fullmatch(line))


def _has_no_records(text: bytes) -> bool:
    """Whether each line stands for itself: none is indented, and none stands twice."""
    filled = [line.rstrip() for line in lines.split(text) if line.strip()]
    return not any(map(lines.indentation, filled)) and len(set(filled)) == len(filled)


def _each_line_once(first: _Lines, second: _Lines) -> _Lines:
    """The first side's lines, with each line that only the second has put in at its place."""
    bare_first = [line.rstrip(b"\r\n") for line in first]
    bare_second = [line.rstrip(b"\r\n") for line in second]
    in_first = set(bare_first)
    merged: list[bytes] = []
    position = 0
    for edit in diff.edits(bare_first, bare_second):
        merged += first[position : edit.end]
        merged += [second[n] for n in range(edit.new_start, edit.new_end) if bare_second[n] not in in_first]
        position = edit.end
    return [*merged, *first[position:]]
