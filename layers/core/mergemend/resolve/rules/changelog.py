"""Both sides added entries to a changelog or a list of authors: keep both, each under its own heading."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile

from mergemend.git.hunks import Side
from mergemend.resolve.rules.subject import Subject
from mergemend.resolve.rules.weave import Change, weave
from mergemend.source import paths
from mergemend.text import lines

_UNDERLINE = re.compile(rb"([=~^*+-])\1{2,}\s*")
_BULLET = re.compile(rb"\s*(?:[-*+]|\d+[.)])\s")
_BARE_RELEASE = re.compile(rb"(?i)\[?(?:version |v)?\d+\.\d+|\d{4}[.-]\d\d[.-]\d\d|\[?unreleased\]?:?\s*$")
_RELEASE = re.compile(rb"\d+\.[\dx]")
_UNRELEASED = re.compile(rb"(?i)unreleased|upcoming|unpublished|\bnext\b")

_Headings = tuple[bytes, ...]


def settle(subject: Subject) -> dict[int, bytes]:
    is_list = paths.is_author_list(subject.path)
    if not subject.has_ancestor or not (is_list or paths.is_changelog(subject.path)):
        return {}
    wanted = _new_entries(subject, "head") | _new_entries(subject, "base")
    texts: dict[int, bytes] = {}
    for head_first in (False, True) if not is_list else (True,):
        both = partial(_both, subject=subject, head_first=head_first, is_list=is_list)
        for n, hunk in subject.open.items():
            sides = map(lines.split, (hunk.ancestor, hunk.head, hunk.base))
            if n not in texts and (merged := weave(*sides, may_touch=_one_only_adds, both=both)) is not None:
                texts[n] = subject.join(merged)
        # Dropping a hunk's text changes the headings above the later ones, so those are judged again.
        for _ in range(2):
            texts = _well_placed(subject, texts, wanted)
    return subject.without_repeats(texts)


def _one_only_adds(first: Change, second: Change) -> bool:
    """Beside a deletion or a renamed release, an entry may no longer belong where it was put."""
    rewritten = [change for change in (first, second) if not change.inserts]
    return len(rewritten) < 2 and all(
        len(change.new) >= change.end - change.start and not _releases(b"".join(change.new)) for change in rewritten
    )


def _both(
    old: Sequence[bytes],
    head: Sequence[bytes],
    base: Sequence[bytes],
    subject: Subject,
    head_first: bool,
    is_list: bool,
) -> list[bytes] | None:
    if old:
        return None
    one, other = (_entries(side, subject.ending, is_list) for side in (head, base))
    lead = [a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]
    one, other = one[len(lead) :], other[len(lead) :]
    releases = [_releases(b"".join(side)) for side in (one, other)]
    # Two new sections may be one release under two names.
    if all(releases):
        return None
    if any(releases):
        # What is not released yet goes on top.
        head_first = not releases[0]
    tail: list[bytes] = []
    while not any(releases) and one and other and one[-1] == other[-1]:
        tail.insert(0, one.pop())
        other.pop()
    seen = {entry.strip() for entry in one if is_list or _BULLET.match(entry)}
    other = [entry for entry in other if not entry.strip() or entry.strip() not in seen]
    merged = one + other if head_first else other + one
    if is_list and all(side == sorted(side, key=bytes.lower) for side in (one, other)):
        merged.sort(key=bytes.lower)
    text = b"".join(lead + merged + tail)
    return [text if head[-1].endswith(b"\n") or base[-1].endswith(b"\n") else text.removesuffix(subject.ending)]


def _entries(side: Sequence[bytes], ending: bytes, is_list: bool) -> list[bytes]:
    """An entry is a line with the lines that continue it."""
    entries: list[bytes] = []
    for line in (line if line.endswith(b"\n") else line + ending for line in side):
        continues = line.strip() and (_UNDERLINE.fullmatch(line) or (line[:1].isspace() and not _BULLET.match(line)))
        if entries and entries[-1].strip() and continues and not is_list:
            entries[-1] += line
        else:
            entries.append(line)
    return entries


def _outline(text: bytes) -> Iterator[tuple[bytes, _Headings, bool]]:
    """Each line, the headings that it stands under, and whether it is one."""
    all_lines = lines.split(text.removeprefix(lines.BOM))
    above: dict[int, bytes] = {}
    underlines = {b"=": 1}
    for line, following in zip(all_lines, [*all_lines[1:], b""], strict=False):
        level = None
        if hashes := re.match(rb"#{1,6}(?=\s)", line):
            level = len(hashes[0])
        elif line.strip() and not _BULLET.match(line) and _UNDERLINE.fullmatch(following):
            level = underlines.setdefault(following[:1], len(underlines) + 1)
        elif _BARE_RELEASE.match(line):
            level = 2
        if level:
            above = {depth: title for depth, title in above.items() if depth < level} | {level: line.strip()}
        yield line.strip(), tuple(above.values()), bool(level)


def _releases(text: bytes) -> list[bytes]:
    titles = (line for line, _, is_heading in _outline(text) if is_heading)
    return [title for title in titles if _RELEASE.search(title) or _UNRELEASED.search(title)]


def _new_entries(subject: Subject, side: Side) -> dict[tuple[Side, bytes], _Headings]:
    old = {line.strip() for line in lines.split(subject.whole("ancestor"))}
    outline = _outline(subject.whole(side))
    return {(side, line): above for line, above, _ in outline if line not in old and re.search(rb"[\w\x80-\xff]", line)}


def _well_placed(
    subject: Subject, texts: dict[int, bytes], wanted: dict[tuple[Side, bytes], _Headings]
) -> dict[int, bytes]:
    settled = subject.file.decision.texts | texts
    merged = subject.regions.join(settled.get(n, hunk.base) for n, hunk in enumerate(subject.regions.hunks))
    placed = {(line, above) for line, above, _ in _outline(merged)}
    misplaced = {line for (_, line), above in wanted.items() if (line, above) not in placed}
    return {n: text for n, text in texts.items() if misplaced.isdisjoint(line.strip() for line in lines.split(text))}
