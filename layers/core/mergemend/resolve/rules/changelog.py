"""Both sides added entries to a changelog or a list of authors: keep both, each whole and under its own heading."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from mergemend.git import trees
from mergemend.git.hunks import Hunk, Side
from mergemend.resolve.draft import start_lines
from mergemend.resolve.rules import releases
from mergemend.resolve.rules.releases import BULLET, FENCE, UNDERLINE
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.resolve.rules.weave import Change, weave
from mergemend.source import paths
from mergemend.text import lines

_LINK = re.compile(rb"\[[^\]]+\]: |\.\. _")
# A list of authors whose entries have several lines: HTML, or fields such as `N: name`.
_PART_OF_A_RECORD = re.compile(rb"\s*+(?:<[/a-z]+[ >]|\w{1,8}: |$)")
_WORD = re.compile(rb"[\w\x80-\xff]")

_Placed = Counter[tuple[bytes, tuple[bytes, ...]]]


def settle(subject: Subject) -> Settlement:
    is_list = paths.is_author_list(subject.path)
    if not subject.has_ancestor or not (is_list or paths.is_changelog(subject.path)) or _is_a_script(subject):
        return Settlement()
    wanted = _new_lines(subject, "head") | _new_lines(subject, "base")
    texts: dict[int, bytes] = {}
    for head_first in (False, True) if not is_list else (True,):
        both = partial(_both, subject=subject, head_first=head_first, is_list=is_list)
        for n, hunk in _outside_code(subject).items():
            sides = map(lines.split, (hunk.ancestor, hunk.head, hunk.base))
            if n not in texts and (merged := weave(*sides, may_touch=_one_only_adds, both=both)) is not None:
                texts[n] = subject.join(merged)
        # Dropping a hunk's text changes the headings above the later ones, so those are judged again.
        for _ in range(2):
            texts = _well_placed(subject, texts, wanted)
    return Settlement(subject.without_withdrawn(texts))


def _is_a_script(subject: Subject) -> bool:
    if any(subject.whole(side).startswith(b"#!") for side in ("head", "base")):
        return True
    modes = subject.file.conflict.sides[subject.path].modes
    return trees.EXECUTABLE in modes and not paths.suffix(subject.path)


def _outside_code(subject: Subject) -> dict[int, Hunk]:
    """The open hunks that do not start inside a block of code, where a line with a dash is no entry."""
    in_code = [line.in_code for line in releases.outline(subject.taking("base") + b"\n\n")]
    starts = start_lines(subject.regions, [hunk.base for hunk in subject.regions.hunks])
    return {n: hunk for n, hunk in subject.open.items() if not in_code[starts[n] - 1]}


def _one_only_adds(first: Change, second: Change) -> bool:
    """Beside a deletion or a renamed release, an entry may no longer belong where it was put."""
    rewritten = [change for change in (first, second) if not change.inserts]
    return len(rewritten) < 2 and all(
        len(change.new) >= change.end - change.start and not releases.titles(b"".join(change.new))
        for change in rewritten
    )


def _both(
    old: Sequence[bytes],
    head: Sequence[bytes],
    base: Sequence[bytes],
    subject: Subject,
    head_first: bool,
    is_list: bool,
) -> list[bytes] | None:
    ended = ([line if line.endswith(b"\n") else line + subject.ending for line in side] for side in (head, base))
    one, other = map(_authors if is_list else _entries, ended)
    if old or one is None or other is None or not _at_one_depth([*one, *other]):
        return None
    lead = [a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]
    one, other = one[len(lead) :], other[len(lead) :]
    opens_a_release = [bool(releases.titles(b"".join(side))) for side in (one, other)]
    # Two new sections may be one release under two names.
    if all(opens_a_release):
        return None
    if any(opens_a_release):
        # What is not released yet goes on top.
        head_first = not opens_a_release[0]
    tail: list[bytes] = []
    while not any(opens_a_release) and one and other and one[-1] == other[-1]:
        tail.append(one.pop())
        other.pop()
    seen = {entry.strip() for entry in one if is_list or BULLET.match(entry) or _LINK.match(entry)}
    other = [entry for entry in other if not entry.strip() or entry.strip() not in seen]
    first, second = (one, other) if head_first else (other, one)
    # The blank line that both sides ended with also has to part one's section from the other's.
    needs_a_blank = first and second and first[-1].strip() and next(releases.outline(second[0])).is_heading
    merged = [*first, subject.ending, *second] if needs_a_blank and not is_list else [*first, *second]
    if is_list and all(side == sorted(side, key=bytes.lower) for side in (one, other)):
        merged.sort(key=bytes.lower)
    text = b"".join([*lead, *merged, *reversed(tail)])
    return [text if head[-1].endswith(b"\n") or base[-1].endswith(b"\n") else text.removesuffix(subject.ending)]


def _at_one_depth(entries: list[bytes]) -> bool:
    """A sub-item of an old entry cannot be put in order with a new entry."""
    depths = {lines.indentation(entry) for entry in entries if BULLET.match(entry)}
    return max(depths, default=0) - min(depths, default=0) < 2


def _authors(side: list[bytes]) -> list[bytes] | None:
    is_flat = len(set(map(lines.indentation, side))) < 2
    return side if is_flat and not any(map(_PART_OF_A_RECORD.match, side)) else None


def _entries(side: list[bytes]) -> list[bytes] | None:
    """Whole entries, headings, links and blank lines. None if the lines hold anything else, or only part of one."""
    entries: list[list[bytes]] = []
    blanks: list[bytes] = []
    under_own_heading = False
    for line, read in zip(side, releases.outline(b"".join(side)), strict=True):
        if not read.text:
            blanks.append(line)
            continue
        if entries and _continues(entries[-1][0], line, read, after_a_blank=bool(blanks)):
            entries[-1] += [*blanks, line]
        elif (read.is_heading and not read.is_guessed) or BULLET.match(line) or _LINK.match(line) or under_own_heading:
            entries += [*([blank] for blank in blanks), [line]]
        else:
            return None
        under_own_heading |= read.is_heading
        blanks = []
    leaves_code_open = sum(bool(FENCE.fullmatch(line)) for line in side) % 2
    return None if leaves_code_open else [*map(b"".join, entries), *blanks]


def _continues(first: bytes, line: bytes, read: releases.Line, *, after_a_blank: bool) -> bool:
    """Whether a line belongs to the entry that starts with `first`."""
    if read.in_code or FENCE.fullmatch(line) or (UNDERLINE.fullmatch(line) and not after_a_blank):
        return True
    if not BULLET.match(first) or read.is_heading:
        return False
    is_deeper = lines.indentation(line) > lines.indentation(first)
    return is_deeper or not (after_a_blank or BULLET.match(line) or _LINK.match(line))


def _placed(text: bytes) -> _Placed:
    return Counter((line.text, line.under) for line in releases.outline(text) if _WORD.search(line.text))


def _new_lines(subject: Subject, side: Side) -> _Placed:
    """The lines that a side added, each with what it stands under."""
    old, new = _placed(subject.whole("ancestor")), _placed(subject.whole(side))
    added = Counter(line for line, _ in new.elements()) - Counter(line for line, _ in old.elements())
    return Counter({key: n for key, n in (new - old).items() if key[0] in added})


def _well_placed(subject: Subject, texts: dict[int, bytes], wanted: _Placed) -> dict[int, bytes]:
    """The texts whose new lines stand under what their side put them under, and stand there once."""
    settled = subject.file.decision.texts | texts
    placed = _placed(subject.regions.join(settled.get(n, hunk.base) for n, hunk in enumerate(subject.regions.hunks)))
    misplaced = {line for (line, under), n in wanted.items() if placed[line, under] != n}
    return {n: text for n, text in texts.items() if misplaced.isdisjoint(line.strip() for line in lines.split(text))}
