"""What a checkout gets when there is no verified resolution: the rules' work, and an account of it."""

from collections.abc import Container
from dataclasses import replace

from mergemend.git.transaction import NotWritten
from mergemend.outcomes import Outcome
from mergemend.resolve.draft import AGENT, Decision, Draft
from mergemend.results import Result
from mergemend.text import lines


def rules_work(draft: Draft, result: Result) -> Draft | None:
    """The part of the draft that is worth writing, or None if the checkout is to stay as it is."""
    if not draft.open or result.outcome is Outcome.USAGE:
        return None
    # A violation in a file that the agent left as it was is a rule's fault, so that file is open again.
    refused = {violation.path for violation in result.violations}
    refused -= {file.path for file in result.files if file.resolved_by == AGENT}
    decisions = []
    for file in draft.files:
        is_refused = file.settled and not refused.isdisjoint(map(lines.readable, file.conflict.sides))
        decisions.append(Decision() if is_refused else file.decision)
    return Draft(draft.merge, decisions)


def account(result: Result, kept: Draft, left: Container[str] = ()) -> str:
    """A sentence on what was written. `left` names the files that were not."""
    written = [file for file in kept.files if file.conflict.name not in left]
    if any(file.settled or file.decision.texts for file in written):
        done = "The rules' work is in your work tree, and the rest is for you to finish"
    else:
        done = "No conflict in your work tree was settled"
    return f"{done}. Nothing of the agent's was written." if result.usage else f"{done}."


def not_written(result: Result, refusal: NotWritten) -> Result:
    """The result when the rules' work could not be written. An outage or a rejection keeps its own outcome."""
    outcome = refusal.outcome if result.outcome is Outcome.UNRESOLVED else result.outcome
    reason = extended(result.reason, f"{refusal.reason} Run it again.")
    return replace(result, outcome=outcome, reason=reason, commands=[])


def retry(result: Result) -> list[str]:
    """The command that gives the agent another try, where one was asked."""
    return ["mergemend resolve  # with the same agent options, to try the rest again"] if result.usage else []


def extended(reason: str, sentence: str) -> str:
    """The reason with a sentence added.

    A reason that quotes an agent has several lines, and what follows must not read as part of the quotation.
    """
    if "\n" in reason:
        return f"{reason}\n\n{sentence}"
    return f"{reason} {sentence}" if reason.endswith((".", "!", "?")) else f"{reason}. {sentence}"
