"""The result comment of `/fix`, on the issue."""

import shlex

from mergemend.chain import comments, reporting
from mergemend.chain.artifacts import Verified
from mergemend.chain.comments import Message
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.forges.refusals import Cause
from mergemend.outcomes import Outcome
from mergemend.text.markdown import clean, fenced, span


def report(run: Run, services: Services) -> State:
    return reporting.answer(run, services, _compose)


def _compose(run: Run, verified: Verified | None, handle: str) -> Message:
    published = reporting.what_was_published(run, "No pull request was opened or changed.")
    found = [verified.sections.get(name, "") for name in ("said", "violations")] if verified else []
    match run.outcome:
        case Outcome.OPENED:
            return Message("A fix is ready for review", [run.reason, "Its description says what was checked."])
        case Outcome.RESOLVED:
            return Message("A fix is ready, and not published", [run.reason, _kept(run)])
        case Outcome.NEEDS_HUMAN | Outcome.UNRESOLVED:
            return Message("This one needs a person", [clean(run.reason), *found, published, _kept(run)])
        case Outcome.REJECTED:
            return Message("The verifier refused the fix", [*found, published, "Make this change by hand."])
        case Outcome.PUSH_FAILED:
            parts = [f"{published} {comments.REMEDIES[Cause(run.reason)]}", comments.server_said(run), _kept(run)]
            return Message(f"The push failed: `{run.reason}`", parts, {"reason": run.reason})
    return comments.shared(run, handle, published)


def _kept(run: Run) -> str:
    kept_at = run.delivery.kept_at
    if not kept_at:
        return ""
    fetch = shlex.join(["git", "fetch", run.commits.base_url, kept_at])
    commands = fenced(f"{fetch}\ngit cherry-pick {run.commit}", "sh")
    return f"The verified commit is kept at {span(kept_at)}:\n\n{commands}"
