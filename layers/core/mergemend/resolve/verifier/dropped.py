"""What a resolution lacks of the two sides' changes: the drops that a rule named, and those that the check finds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from mergemend import limits
from mergemend.git import trees
from mergemend.git.conflicts import Conflict
from mergemend.git.hunks import Regions
from mergemend.git.merge import Merge
from mergemend.resolve.alignment import align
from mergemend.resolve.draft import Decision, Dropped, start_lines
from mergemend.resolve.verifier import placement
from mergemend.resolve.verifier.placement import Loss
from mergemend.resolve.verifier.rule_results import ResultChecker
from mergemend.results import Diagnostic
from mergemend.text.plain import count

_MOST_TOLD = 2


def check(
    merge: Merge, conflict: Conflict, result: bytes, decision: Decision
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """The violations and the notices for one file. A rule's unnamed drop is a violation, anyone else's a notice."""
    checker = ResultChecker(merge, conflict)
    if not checker.can_be_checked or result.count(b"\n") > 2 * limits.CHECKED_LINES:
        detail = f"It has more than {limits.CHECKED_LINES:,} lines, so nothing checked that it has both sides' changes."
        return [], [Diagnostic("unchecked", conflict.name, detail)]
    aligned = align(checker.regions, result)
    named = [drop for drop in decision.dropped if aligned.texts[drop.hunk] == decision.texts.get(drop.hunk)]
    notices = list(_named(conflict, named, start_lines(Regions(aligned.clean), aligned.texts)))
    if _is_the_rules_text(decision, checker.regions, result):
        faults = checker.faults(decision.texts, decision.dropped, given={})
        violations = [Diagnostic("unnamed_drop", conflict.name, each.detail, each.line or None) for each in faults[:1]]
        return violations, [*notices, *_by_the_squash(merge, conflict, checker, named, result)]
    losses = placement.losses(conflict.path, *checker.conceding(named, {}), result, strict=False)
    # After a squash there are two fair readings of what each side changed, and either may excuse a result.
    if losses and conflict.git_regions and not _since_gits_ancestor(merge, conflict, checker, named, result):
        losses = []
    return [], [*notices, *_by_side(conflict, losses)]


def _is_the_rules_text(decision: Decision, regions: Regions, result: bytes) -> bool:
    """Whether rules settled every hunk, and the result is just what they made."""
    hunks = len(regions.hunks)
    if not decision.is_all_by_rules or len(decision.texts) != hunks:
        return False
    return regions.join(decision.texts[n] for n in range(hunks)) == result


def _named(conflict: Conflict, named: Sequence[Dropped], starts: Sequence[int]) -> Iterator[Diagnostic]:
    """The notices for the drops that rules named: one for each reason, however many hunks it applies to."""
    by_reason: dict[str, list[int]] = defaultdict(list)
    for drop in named:
        by_reason[f"The `{drop.rule}` rule dropped the {drop.side}'s {drop.why}"].append(starts[drop.hunk])
    for reason, places in by_reason.items():
        more = f" ({count(len(places), 'place')})" if len(places) > 1 else ""
        yield Diagnostic("side_dropped", conflict.name, f"{reason}{more}.", min(places))


def _by_side(conflict: Conflict, losses: Sequence[Loss]) -> Iterator[Diagnostic]:
    """One notice for each side that lost changes, which tells the first few and counts the rest."""
    for side in ("head", "base"):
        own = [loss for loss in losses if loss.side == side]
        if not own:
            continue
        told = [loss.detail for loss in own[:_MOST_TOLD]]
        if len(own) > _MOST_TOLD:
            told.append(f"It lacks {len(own) - _MOST_TOLD:,} more of the {side}'s changes.")
        yield Diagnostic("side_dropped", conflict.name, " ".join(told), own[0].line)


def _since_gits_ancestor(
    merge: Merge, conflict: Conflict, checker: ResultChecker, named: Sequence[Dropped], result: bytes
) -> list[Loss]:
    """The losses when each side's changes are counted from git's own ancestor, and not from the squash."""
    _, head, base = checker.conceding(named, {})
    ancestor = trees.content(merge.repository, conflict.sides[conflict.path].ancestor)
    return placement.losses(conflict.path, ancestor, head, base, result, strict=False)


def _by_the_squash(
    merge: Merge, conflict: Conflict, checker: ResultChecker, named: Sequence[Dropped], result: bytes
) -> Iterator[Diagnostic]:
    """A notice for what the head wrote before the squash and the base has rewritten since, which the merge drops."""
    if not merge.squash or not conflict.git_regions:
        return
    losses = [each for each in _since_gits_ancestor(merge, conflict, checker, named, result) if each.side == "head"]
    if losses:
        detail = (
            f"The `squash` rule dropped {count(len(losses), 'change')} of the head, which the base took in"
            f" {merge.squash.commit[:10]} and has changed since. {losses[0].detail}"
        )
        yield Diagnostic("side_dropped", conflict.name, detail, losses[0].line)
