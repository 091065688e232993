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
    new: list[Finding]
    repeated: list[Finding]  # said by someone before: they count, and are not said again
    earlier: list[tuple[Finding, Status]]
    unread: list[str]
    held_back: list[str]

    @property
    def open(self) -> list[Finding]:
        found = [*(each for each, status in self.earlier if status != "fixed"), *self.new, *self.repeated]
        return sorted(found, key=lambda finding: finding.severity != "critical")

    @property
    def state(self) -> ReviewState:
        certain = [*(each for each, status in self.earlier if status == "open"), *self.new, *self.repeated]
        if any(finding.severity == "critical" for finding in certain):
            return "changes_requested"
        return "commented" if self.open or self.held_back else "approved"

    def ledger(self, background: ReviewBackground, task: Task) -> Ledger:
        """The head is recorded only if the next round can safely skip all of it."""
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
    """`lines_now` says where the lines of the earlier findings are in this head."""
    earlier = {each.id: (each, reading.rulings.get(each.id, "cannot_tell")) for each in background.earlier}
    findings = repeats.distinct(reading.findings)
    found_again = repeats.in_the_ledger(findings, background.earlier, lines_now or {})
    for n, known in found_again.items():
        # Finding it again outweighs a ruling that it is fixed.
        worst = "critical" if "critical" in (known.severity, findings[n].severity) else "suggestion"
        earlier[known.id] = known.model_copy(update={"severity": worst}), "open"
    others = [each for n, each in enumerate(findings) if n not in found_again]
    comments = [
        comment
        for thread in (background.document.threads if background.document else ())
        for comment in thread.comments
    ]
    said = repeats.in_the_discussion(others, comments, background.earlier)
    new = [each for n, each in enumerate(others) if n not in said]
    repeated = [each for n, each in enumerate(others) if n in said]
    unread = sorted(scope.to_read.keys() - set(reading.read))
    unsure = sum(each.severity == "critical" and status == "cannot_tell" for each, status in earlier.values())
    statuses = [reading.rulings.get(each.id, "cannot_tell") for each in background.blockers]
    unsure += statuses.count("cannot_tell")
    reasons = {
        background.doubt: background.doubt,
        "the discussion did not fit the model's context window": background.context and not reading.saw_discussion,
        f"{count(len(unread), 'file')} of the diff went unread": unread,
        f"{count(unsure, 'earlier blocker')} could not be ruled on": unsure,
        "a blocker that someone raised is still open": "open" in statuses,
        "this repository has not set `review.approve`": not (task.settings.review.approve or new or repeated),
    }
    return Assessment(
        new, repeated, list(earlier.values()), unread, [why for why, applies in reasons.items() if applies]
    )
