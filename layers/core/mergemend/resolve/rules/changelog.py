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

# A link's definition, in Markdown or reStructuredText.
_LINK = re.compile(rb"\[[^\]]+\]: |\.\. _")
# A list of authors whose entries have several lines: HTML, or fields such as `N: name`.
_PART_OF_A_RECORD = re.compile(rb"\s*+(?:<[/a-z]+[ >]|\w{1,8}: |$)")
_WORD = re.compile(rb"[\w\x80-\xff]")

# How often each line stands under each chain of headings and entries.
_Placed = Counter[tuple[bytes, tuple[bytes, ...]]]


def settle(subject: Subject) -> Settlement:
    is_list = paths.is_author_list(subject.path)
    if not subject.has_ancestor or not (is_list or paths.is_changelog(subject.path)) or _is_a_script(subject):
        return Settlement()
    wanted = _new_lines(subject, "head") | _new_lines(subject, "base")
    texts: dict[int, bytes] = {}
    # A changelog is tried with the base's entries first, and then the other way round for the hunks that are left.
    orders = (True,) if is_list else (False, True)
    for head_first in orders:
        both = partial(_both, subject=subject, head_first=head_first, is_list=is_list)
        for n, hunk in _outside_code(subject).items():
            if n in texts:
                continue
            sides = map(lines.split, (hunk.ancestor, hunk.head, hunk.base))
            merged = weave(*sides, may_touch=_one_only_adds, both=both)
            if merged is not None:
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
    """Whether one of two touching changes only inserts, and the other neither shortens nor writes a release's heading.

    Beside a deletion or a renamed release, an entry may no longer belong where it was put.
    """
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
    """What the two sides inserted at one place, as one text. None unless both inserted only whole entries."""
    if old:
        return None
    read = _authors if is_list else _entries
    of_head = read(_ended(head, subject.ending))
    of_base = read(_ended(base, subject.ending))
    if of_head is None or of_base is None or not _at_one_depth([*of_head, *of_base]):
        return None
    merged = _merge_entries(of_head, of_base, subject.ending, head_first=head_first, is_list=is_list)
    if merged is None:
        return None
    text = b"".join(merged)
    is_ended = head[-1].endswith(b"\n") or base[-1].endswith(b"\n")
    return [text if is_ended else text.removesuffix(subject.ending)]


def _ended(side: Sequence[bytes], ending: bytes) -> list[bytes]:
    return [line if line.endswith(b"\n") else line + ending for line in side]


def _merge_entries(
    head: list[bytes], base: list[bytes], ending: bytes, *, head_first: bool, is_list: bool
) -> list[bytes] | None:
    """Both sides' entries, with those that both have standing once. None if each side opens a release."""
    lead = _common_start(head, base)
    head, base = head[len(lead) :], base[len(lead) :]
    head_opens_a_release = bool(releases.titles(b"".join(head)))
    base_opens_a_release = bool(releases.titles(b"".join(base)))
    # Two new sections may be one release under two names.
    if head_opens_a_release and base_opens_a_release:
        return None
    tail: list[bytes] = []
    if head_opens_a_release or base_opens_a_release:
        # What is not released yet goes on top.
        head_first = base_opens_a_release
    else:
        tail = _common_start(head[::-1], base[::-1])[::-1]
        head, base = head[: len(head) - len(tail)], base[: len(base) - len(tail)]
    in_head = {entry.strip() for entry in head if is_list or BULLET.match(entry) or _LINK.match(entry)}
    base = [entry for entry in base if not entry.strip() or entry.strip() not in in_head]
    first, second = (head, base) if head_first else (base, head)
    middle = _join_authors(first, second) if is_list else _join_entries(first, second, ending)
    return [*lead, *middle, *tail]


def _common_start(one: list[bytes], other: list[bytes]) -> list[bytes]:
    pairs = zip(one, other, strict=False)
    return [entry for entry, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _join_authors(first: list[bytes], second: list[bytes]) -> list[bytes]:
    """Two runs of authors as one, which is sorted if each of them is."""
    if all(run == sorted(run, key=bytes.lower) for run in (first, second)):
        return sorted([*first, *second], key=bytes.lower)
    return [*first, *second]


def _join_entries(first: list[bytes], second: list[bytes], ending: bytes) -> list[bytes]:
    # The blank line that both sides ended with also has to part one's section from the other's.
    if first and second and first[-1].strip() and next(releases.outline(second[0])).is_heading:
        return [*first, ending, *second]
    return [*first, *second]


def _at_one_depth(entries: list[bytes]) -> bool:
    """Whether the entries are indented alike. A sub-item of an old entry cannot be put in order with a new entry."""
    depths = {lines.indentation(entry) for entry in entries if BULLET.match(entry)}
    return max(depths, default=0) - min(depths, default=0) < 2


def _authors(side: list[bytes]) -> list[bytes] | None:
    """The lines, if each is a whole author. None if they are indented unalike, or are parts of longer records."""
    is_flat = len(set(map(lines.indentation, side))) < 2
    return side if is_flat and not any(map(_PART_OF_A_RECORD.match, side)) else None


def _entries(side: list[bytes]) -> list[bytes] | None:
    """The lines as whole entries, headings, links and blank lines. None if they hold anything else, or part of one."""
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
            entries += [[blank] for blank in blanks]
            entries.append([line])
        else:
            return None
        under_own_heading |= read.is_heading
        blanks = []
    leaves_code_open = sum(bool(FENCE.fullmatch(line)) for line in side) % 2 == 1
    if leaves_code_open:
        return None
    return [*map(b"".join, entries), *blanks]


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
    return Counter({(line, under): n for (line, under), n in (new - old).items() if line in added})


def _well_placed(subject: Subject, texts: dict[int, bytes], wanted: _Placed) -> dict[int, bytes]:
    """The texts whose new lines stand under what their side put them under, and stand there once."""
    settled = subject.file.decision.texts | texts
    placed = _placed(subject.regions.join(settled.get(n, hunk.base) for n, hunk in enumerate(subject.regions.hunks)))
    misplaced = {line for (line, under), n in wanted.items() if placed[line, under] != n}
    return {n: text for n, text in texts.items() if misplaced.isdisjoint(line.strip() for line in lines.split(text))}
