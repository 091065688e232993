"""From what the agent found to a verdict. Code decides it, and a model never does."""

from dataclasses import dataclass

from mergemend.forges.context import Comment, State
from mergemend.review.case import Case, Reading, Status
from mergemend.review.ledger import MOST_FINDINGS, Finding, Ledger, says_the_same
from mergemend.review.scope import Scope
from mergemend.task import Task
from mergemend.text import markers
from mergemend.text.plain import count

_NEARBY_LINES = 10


@dataclass
class Decision:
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
    def state(self) -> State:
        certain = [*(each for each, status in self.earlier if status == "open"), *self.new, *self.repeated]
        if any(finding.severity == "critical" for finding in certain):
            return "changes_requested"
        return "commented" if self.open or self.held_back else "approved"

    def ledger(self, case: Case, task: Task) -> Ledger:
        """The head is recorded only if the next round can safely skip all of it."""
        complete = not (self.unread or case.doubt) and len(self.open) <= MOST_FINDINGS
        return Ledger(
            round=case.round,
            head=task.head if complete else None,
            ancestor=case.now.ancestor if complete else None,
            base_branch=task.base_name[:300],
            findings=[finding.brief() for finding in self.open[:MOST_FINDINGS]],
            blind=case.is_blind,
        )


def decide(case: Case, task: Task, scope: Scope, reading: Reading) -> Decision:
    earlier = {each.id: (each, reading.rulings.get(each.id, "cannot_tell")) for each in case.earlier}
    said = [comment for thread in (case.document.threads if case.document else ()) for comment in thread.comments]
    new: list[Finding] = []
    repeated: list[Finding] = []
    for finding in sorted(reading.findings, key=lambda each: each.severity != "critical"):
        if known := next((each for each in case.earlier if _is_the_same(each, finding)), None):
            # Finding it again outweighs a ruling that it is fixed.
            worst = "critical" if "critical" in (known.severity, finding.severity) else "suggestion"
            earlier[known.id] = known.model_copy(update={"severity": worst}), "open"
        elif not any(_is_the_same(each, finding) and each.line == finding.line for each in [*new, *repeated]):
            was_said = any(_says(comment, finding) for comment in said)
            (repeated if was_said else new).append(finding)
    unread = sorted(scope.to_read.keys() - set(reading.read))
    unsure = sum(each.severity == "critical" and status == "cannot_tell" for each, status in earlier.values())
    statuses = [reading.rulings.get(each.id, "cannot_tell") for each in case.blockers]
    unsure += statuses.count("cannot_tell")
    reasons = {
        case.doubt: case.doubt,
        "the discussion did not fit the model's context window": case.context and not reading.saw_discussion,
        f"{count(len(unread), 'file')} of the diff went unread": unread,
        f"{count(unsure, 'earlier blocker')} could not be ruled on": unsure,
        "a blocker that someone raised is still open": "open" in statuses,
        "this repository has not set `review.approve`": not (task.settings.review.approve or new or repeated),
    }
    return Decision(new, repeated, list(earlier.values()), unread, [why for why, applies in reasons.items() if applies])


def _is_near(one: int | None, other: int | None) -> bool:
    return not (one and other) or abs(one - other) <= _NEARBY_LINES


def _is_the_same(one: Finding, other: Finding) -> bool:
    """The same fault in two places is two findings, and mending one must not close the other."""
    one, other = one.brief(), other.brief()
    return one.path == other.path and _is_near(one.line, other.line) and says_the_same(one.reason, other.reason)


def _says(comment: Comment, finding: Finding) -> bool:
    is_placed = comment.path in (None, finding.path) and (comment.outdated or _is_near(comment.line, finding.line))
    return is_placed and says_the_same(markers.without(comment.body), finding.reason)
