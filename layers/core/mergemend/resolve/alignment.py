"""Reading a finished file back as a resolution of each hunk, whoever wrote it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from mergemend.git.hunks import Hunk, Regions
from mergemend.text import diff, lines

_MOST_PLACES = 50


@dataclass(frozen=True)
class Alignment:
    """A file cut into its clean runs and each hunk's text. The two, interleaved, are always exactly the file."""

    clean: tuple[bytes, ...]
    texts: tuple[bytes, ...]


def align(regions: Regions, result: bytes) -> Alignment:
    """The result cut at its hunks: exactly if its clean runs are unchanged, and otherwise by a diff."""
    if not regions.hunks:
        return Alignment((result,), ())
    texts = hunk_texts(regions, result)
    return _by_diff(regions, result) if texts is None else Alignment(regions.clean, tuple(texts))


def hunk_texts(regions: Regions, result: bytes) -> list[bytes] | None:
    """What the result has in place of each hunk, or None if it differs anywhere outside them."""
    if not regions.hunks:
        return [] if result == regions.clean[0] else None
    first, *inner, last = regions.clean
    # With a line feed before the text, a run starts a line exactly where "\n" + run is found.
    text = b"\n" + result
    position = len(first)
    end = len(result) - len(last)
    if end < position or not result.startswith(first):
        return None
    if last and not text.endswith(b"\n" + last):
        return None
    # Going backwards gives the latest place for each inner run that still leaves room for those after it.
    latest_places = []
    latest = end
    for run in reversed(inner):
        latest = text.rfind(b"\n" + run, position, latest + 1)
        if latest < 0:
            return None
        latest_places.append(latest)
    latest_places.reverse()
    texts = []
    for n, run in enumerate(inner):
        stop = _best_place(text, run, position, latest_places[n], regions.hunks[n], regions.hunks[n + 1])
        texts.append(result[position:stop])
        position = stop + len(run)
    return [*texts, result[position:end]]


def _best_place(text: bytes, run: bytes, start: int, latest: int, before: Hunk, after: Hunk) -> int:
    """Where the clean run between two hunks starts, from `start` to `latest`.

    A short run, such as one blank line, may fit in several places. Each hunk should keep its own lines.
    """
    places: list[int] = []
    at = start
    while len(places) < _MOST_PLACES:
        at = text.find(b"\n" + run, at, latest + len(run) + 1)
        if at < 0:
            break
        places.append(at)
        at += 1
    if len(places) == 1:
        return places[0]
    whole_sides = {before.head, before.base, before.head + before.base, before.base + before.head}
    own_lines = set(lines.split(before.head + before.base))
    next_lines = set(lines.split(after.head + after.base))

    def score(place: int) -> tuple[int, bool]:
        taken = text[start + 1 : place + 1]
        taken_lines = set(lines.split(taken))
        return len(taken_lines & own_lines) - len(taken_lines & next_lines), taken in whole_sides

    return max(places, key=score)


def _by_diff(regions: Regions, result: bytes) -> Alignment:
    """The alignment of a result that has edits outside the hunks too."""
    runs = [lines.split(run) for run in regions.clean]
    new = lines.split(result)
    spans = _matched_spans(runs, regions.hunks, new)
    cuts: list[int] = []  # the line at which each clean run starts, and the one at which it ends
    end = 0
    for n, run in enumerate(runs):
        # A run of which no line is left is empty, and stands where the run before it ended.
        start, end = spans.get(n, (end, end))
        if n == len(runs) - 1:
            end = len(new)
            if not run:
                # The file ends in a hunk, which takes all that is left.
                start = end
        if n == 0:
            start = 0
        cuts += [start, end]
    parts = [b"".join(new[start:end]) for start, end in pairwise(cuts)]
    return Alignment(clean=tuple(parts[::2]), texts=tuple(parts[1::2]))


def _matched_spans(runs: list[list[bytes]], hunks: Sequence[Hunk], new: list[bytes]) -> dict[int, tuple[int, int]]:
    """For each clean run that has lines left in `new`, where the first of them is and where the last one ends."""
    present = set(new)
    pieces = [runs[0]]
    for hunk, run in zip(hunks, runs[1:], strict=True):
        # The side that the result resembles stands in the hunk's place, so that its lines draw no clean run to them.
        pieces += [_likeliest_side(hunk, present), run]
    old = [line for piece in pieces for line in piece]
    starts = [0, *accumulate(map(len, pieces))]
    spans: dict[int, tuple[int, int]] = {}
    for old_at, new_at in diff.matches(old, new):
        # Runs and hunks take turns among the pieces.
        n, is_hunk = divmod(bisect_right(starts, old_at) - 1, 2)
        if not is_hunk:
            first = spans[n][0] if n in spans else new_at
            spans[n] = first, new_at + 1
    return spans


def _likeliest_side(hunk: Hunk, present: set[bytes]) -> list[bytes]:
    """The lines of the head, of the base or of both: whichever are most like those that are present."""

    def likeness(side: list[bytes]) -> int:
        kept = len(set(side) & present)
        missing = len(side) - kept
        return kept - missing

    return max(map(lines.split, (hunk.head, hunk.base, hunk.head + hunk.base)), key=likeness)
