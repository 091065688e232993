"""From what the agent found to a verdict. Code decides it, and a model never does."""

from collections.abc import Mapping
from dataclasses import dataclass

from mergemend.forges.context import ReviewState
from mergemend.review import repeats
from mergemend.review.artifacts import Reading, ReviewBackground, Status
from mergemend.review.ledger import MOST_FINDINGS, Finding, Ledger
from mergemend.review.scope import Scope
from mergemend.task import Task
from mergemend.text.plain import count


@dataclass
class Assessment:
    """What a round comes to: its findings, how the earlier ones stand, and what keeps it from an approval."""

    new: list[Finding]
    repeated: list[Finding]  # said by someone before: they count, and are not said again
    earlier: list[tuple[Finding, Status]]
    unread: list[str]
    held_back: list[str]

    @property
    def open(self) -> list[Finding]:
        """Every finding that is not known to be fixed, with the critical ones first."""
        unfixed = [finding for finding, status in self.earlier if status != "fixed"]
        return sorted([*unfixed, *self.new, *self.repeated], key=lambda finding: finding.severity != "critical")

    @property
    def state(self) -> ReviewState:
        still_open = [finding for finding, status in self.earlier if status == "open"]
        certain = [*still_open, *self.new, *self.repeated]
        if any(finding.severity == "critical" for finding in certain):
            return "changes_requested"
        return "commented" if self.open or self.held_back else "approved"

    def ledger(self, background: ReviewBackground, task: Task) -> Ledger:
        """The ledger for the next round. It records the head only if that round can safely skip all of it."""
        complete = not (self.unread or background.doubt) and len(self.open) <= MOST_FINDINGS
        return Ledger(
            round=background.round,
            head=task.head if complete else None,
            ancestor=background.now.ancestor if complete else None,
            base_branch=task.base_name[:300],
            findings=[finding.brief() for finding in self.open[:MOST_FINDINGS]],
            blind=background.is_blind,
        )


def decide(
    background: ReviewBackground, task: Task, scope: Scope, reading: Reading, lines_now: Mapping[str, int] | None = None
) -> Assessment:
    """Sort a round's findings into new, repeated and earlier ones, and say what holds back an approval.

    `lines_now` says where the lines of the earlier findings are in this head.
    """
    earlier = {each.id: (each, reading.rulings.get(each.id, "cannot_tell")) for each in background.earlier}
    findings = repeats.distinct(reading.findings)
    found_again = repeats.in_the_ledger(findings, background.earlier, lines_now or {})
    for n, known in found_again.items():
        # Finding it again outweighs a ruling that it is fixed.
        worst = "critical" if "critical" in (known.severity, findings[n].severity) else "suggestion"
        earlier[known.id] = known.model_copy(update={"severity": worst}), "open"

    others = [each for n, each in enumerate(findings) if n not in found_again]
    threads = background.document.threads if background.document else []
    comments = [comment for thread in threads for comment in thread.comments]
    said = repeats.in_the_discussion(others, comments, background.earlier)

    assessment = Assessment(
        new=[each for n, each in enumerate(others) if n not in said],
        repeated=[each for n, each in enumerate(others) if n in said],
        earlier=list(earlier.values()),
        unread=sorted(scope.to_read.keys() - set(reading.read)),
        held_back=[],
    )
    assessment.held_back = _held_back(assessment, background, task, reading)
    return assessment


def _held_back(assessment: Assessment, background: ReviewBackground, task: Task, reading: Reading) -> list[str]:
    """The reasons, other than an open finding, why the round may not approve."""
    of_blockers = [reading.rulings.get(blocker.id, "cannot_tell") for blocker in background.blockers]
    of_critical_findings = [status for finding, status in assessment.earlier if finding.severity == "critical"]
    unsure = of_blockers.count("cannot_tell") + of_critical_findings.count("cannot_tell")

    reasons = []
    if background.doubt:
        reasons.append(background.doubt)
    if background.context and not reading.saw_discussion:
        reasons.append("the discussion did not fit the model's context window")
    if assessment.unread:
        reasons.append(f"{count(len(assessment.unread), 'file')} of the diff went unread")
    if unsure:
        reasons.append(f"{count(unsure, 'earlier blocker')} could not be ruled on")
    if "open" in of_blockers:
        reasons.append("a blocker that someone raised is still open")
    if not (task.settings.review.approve or assessment.new or assessment.repeated):
        reasons.append("this repository has not set `review.approve`")
    return reasons
