"""The benchmark's totals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from statistics import median
from typing import Any

from mergemend.outcomes import Outcome
from mergemend.resolve.bench.replay import Agreement, Score


def figures(scores: Sequence[Score]) -> dict[str, Any]:
    """Counts, from which a reader can work out any share. Each level of agreement includes the stricter ones."""
    resolved = [score for score in scores if score.outcome == Outcome.RESOLVED]
    judged = [score for score in scores if score.files]
    files = [file for score in scores for file in score.files]
    times = sorted(score.seconds for score in judged) or [0]
    return {
        "merges": _tally([s.agreement if s.outcome == Outcome.RESOLVED and not s.regenerate else None for s in scores]),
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


def _tally(agreements: Sequence[Agreement | None]) -> dict[str, int]:
    settled = [agreement for agreement in agreements if agreement is not None]
    levels = (Agreement.EXACT, Agreement.WHITE_SPACE_ASIDE, Agreement.LINE_ORDER_ASIDE)
    agreeing = {level.name.lower(): sum(agreement >= level for agreement in settled) for level in levels}
    return {"total": len(agreements), "settled": len(settled), **agreeing}


def _named(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value.name.lower() if isinstance(value, Agreement) else value for key, value in pairs}
