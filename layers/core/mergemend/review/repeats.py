"""Which of a round's findings were made before: in the same round, in the ledger, or in the discussion.

In doubt a finding is new. A repeat that is posted costs a reader a moment, and a finding that is folded away is lost.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from mergemend.forges.context import Comment
from mergemend.review.ledger import Finding
from mergemend.review.wording import Wording
from mergemend.text import markers

_NEARBY_LINES = 10

# How many lines apart they are, the position of a finding, and the position of what it may repeat.
_Match = tuple[int, int, int]


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Each finding is kept once, at its worst severity, with the critical ones first."""
    kept: dict[tuple[str, int | None], Finding] = {}
    for finding in sorted(findings, key=lambda each: each.severity != "critical"):
        kept.setdefault((finding.own_digest(), finding.line), finding)
    return list(kept.values())


def in_the_ledger(
    findings: Sequence[Finding], earlier: Sequence[Finding], lines_now: Mapping[str, int]
) -> dict[int, Finding]:
    """The earlier finding that a finding repeats, by the position of the latter."""
    whole = [each.own_digest() for each in findings]
    short = [each.brief().own_digest() for each in findings]

    def matches() -> Iterator[_Match]:
        for k, known in enumerate(earlier):
            # The reviewer is shown the short form, and may give that back.
            shown = known.own_digest()
            line_now = lines_now.get(known.id)
            # A line that was followed to this head has to match exactly.
            allowed_distance = 0 if line_now else _NEARBY_LINES
            for n, finding in enumerate(findings):
                is_the_same = whole[n] in (known.digest, shown) if known.digest else short[n] == shown
                distance = _distance(line_now or known.line, finding.line)
                if is_the_same and distance <= allowed_distance:
                    yield distance, n, k

    return {n: earlier[k] for n, k in _paired(matches()).items()}


def in_the_discussion(findings: Sequence[Finding], comments: Iterable[Comment], earlier: Sequence[Finding]) -> set[int]:
    """The positions of the findings that a comment has made."""
    wordings = [Wording(each.reason) for each in findings]
    ids = [each.id for each in findings]
    in_ledger = [each.id for each in earlier]

    def matches() -> Iterator[_Match]:
        for k, comment in enumerate(comments):
            marker = markers.read(comment.body)
            # The ledger speaks for mergemend's own summaries, and for the comments on the findings that it lists.
            if "ledger" in marker or marker.get("finding") in in_ledger:
                continue
            said = Wording(markers.without(comment.body))
            for n, finding in enumerate(findings):
                distance = _distance(comment.line, finding.line)
                is_placed = comment.path in (None, finding.path) and (comment.outdated or distance <= _NEARBY_LINES)
                if is_placed and (marker.get("finding") == ids[n] or said.includes(wordings[n])):
                    yield distance, n, k

    return set(_paired(matches()))


def _distance(one: int | None, other: int | None) -> int:
    return abs(one - other) if one and other else 0


def _paired(matches: Iterable[_Match]) -> dict[int, int]:
    """What was said once stands for one finding, the nearest. The same fault in two places is two findings."""
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for _, finding, other in sorted(matches):
        if finding not in pairs and other not in taken:
            pairs[finding] = other
            taken.add(other)
    return pairs
