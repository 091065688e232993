"""Reading a finished file back as a resolution of each hunk, whoever wrote it."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate, pairwise

from mergemend.git.hunks import Hunk, Regions
from mergemend.text import diff, lines

_MOST_PLACES = 50


@dataclass(frozen=True)
class Alignment:
    """`clean` and `texts`, interleaved, are always exactly the file."""

    clean: tuple[bytes, ...]
    texts: tuple[bytes, ...]


def align(regions: Regions, result: bytes) -> Alignment:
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
    text, position, end = b"\n" + result, len(first), len(result) - len(last)
    if end < position or not result.startswith(first) or (last and not text.endswith(b"\n" + last)):
        return None
    latest = [end]
    for run in reversed(inner):
        latest.append(text.rfind(b"\n" + run, position, latest[-1] + 1))
        if latest[-1] < 0:
            return None
    texts = []
    for n, run in enumerate(inner):
        stop = _best_place(text, run, position, latest[-1 - n], regions.hunks[n], regions.hunks[n + 1])
        texts.append(result[position:stop])
        position = stop + len(run)
    return [*texts, result[position:end]]


def _best_place(text: bytes, run: bytes, start: int, latest: int, before: Hunk, after: Hunk) -> int:
    """A short run, such as one blank line, may fit in several places. Each hunk should keep its own lines."""
    places: list[int] = []
    at = start
    while len(places) < _MOST_PLACES and (at := text.find(b"\n" + run, at, latest + len(run) + 1)) >= 0:
        places.append(at)
        at += 1
    if len(places) == 1:
        return places[0]
    whole = {before.head, before.base, before.head + before.base, before.base + before.head}
    own, other = (set(lines.split(hunk.head + hunk.base)) for hunk in (before, after))

    def score(place: int) -> tuple[int, bool]:
        taken = text[start + 1 : place + 1]
        return sum((line in own) - (line in other) for line in set(lines.split(taken))), taken in whole

    return max(places, key=score)


def _by_diff(regions: Regions, result: bytes) -> Alignment:
    runs = [lines.split(run) for run in regions.clean]
    new = lines.split(result)
    present = set(new)
    pieces = [runs[0]]
    for hunk, run in zip(regions.hunks, runs[1:], strict=True):
        # The side that the result resembles stands in the hunk's place, so that its lines draw no clean run to them.
        options = map(lines.split, (hunk.head, hunk.base, hunk.head + hunk.base))
        pieces += [max(options, key=lambda side: len(set(side) & present) * 2 - len(side)), run]
    starts = [0, *accumulate(map(len, pieces))]
    spans: dict[int, tuple[int, int]] = {}
    for old_at, new_at in diff.matches([line for piece in pieces for line in piece], new):
        piece = bisect_right(starts, old_at) - 1
        if piece % 2 == 0:
            spans[piece // 2] = spans.get(piece // 2, (new_at, 0))[0], new_at + 1
    cuts = [0]
    for n, run in enumerate(runs):
        start, end = spans.get(n, (cuts[-1], cuts[-1]))
        if n == len(runs) - 1:
            start, end = start if n in spans or run else len(new), len(new)
        cuts += [start if n else 0, end]
    parts = [b"".join(new[start:end]) for start, end in pairwise(cuts[1:])]
    return Alignment(tuple(parts[::2]), tuple(parts[1::2]))
