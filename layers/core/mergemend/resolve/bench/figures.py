"""The benchmark's totals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from statistics import median
from typing import Any

from mergemend.outcomes import Outcome
from mergemend.resolve.bench.replay import Likeness, Score


def figures(scores: Sequence[Score]) -> dict[str, Any]:
    """The totals as counts, from which a reader can work out any share."""
    resolved = [score for score in scores if score.outcome == Outcome.RESOLVED]
    judged = [score for score in scores if score.files]
    files = [file for score in scores for file in score.files]
    times = sorted(score.seconds for score in judged) or [0]
    return {
        "merges": _tally([_of_whole_merge(score) for score in scores]),
        "regenerate": sum(score.regenerate for score in resolved),
        "outcomes": Counter(score.outcome for score in scores),
        "by_rule": {
            name: _tally([file.agreement for file in files if name in file.by])
            for name in sorted({name for file in files for name in file.by})
        },
        "by_class": {
            name: _tally([file.agreement for file in files if file.file_class == name])
            for name in sorted({file.file_class for file in files})
        },
        "people": {
            "total": len(judged),
            "accepted": sum(not score.people_violations for score in judged),
            "violations": Counter(code for score in judged for code in score.people_violations),
            "notices": Counter(code for score in judged for code in score.people_notices),
        },
        "seconds": {"median": median(times), "p90": times[len(times) * 9 // 10], "max": times[-1]},
        "requests": sum(score.requests for score in scores),
        "tokens": sum(score.tokens for score in scores),
        "cases": [asdict(score, dict_factory=_named) for score in scores],
    }


def _of_whole_merge(score: Score) -> Likeness | None:
    """A merge's agreement, or None if it was not settled. One that leaves a file to regenerate is counted apart."""
    if score.outcome != Outcome.RESOLVED or score.regenerate:
        return None
    return score.agreement


def _tally(agreements: Sequence[Likeness | None]) -> dict[str, int]:
    """How many there are, how many were settled, and how many reach each level, which includes the stricter ones."""
    settled = [agreement for agreement in agreements if agreement is not None]
    tally = {"total": len(agreements), "settled": len(settled)}
    for level in (Likeness.EXACT, Likeness.WHITE_SPACE_ASIDE, Likeness.LINE_ORDER_ASIDE):
        tally[level.name.lower()] = sum(agreement >= level for agreement in settled)
    return tally


def _named(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A dataclass's fields for JSON, with each likeness as its name and not its number."""
    return {key: value.name.lower() if isinstance(value, Likeness) else value for key, value in pairs}
