"""The result comment of `/fix`, on the issue."""

import shlex

from mergemend.chain import comments
from mergemend.chain.artifacts import Verified
from mergemend.chain.comments import Message
from mergemend.chain.run import Run
from mergemend.fix import ownership
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import Forge, FullForge
from mergemend.forges.refusals import Cause
from mergemend.outcomes import Outcome
from mergemend.text import markers
from mergemend.text.markdown import clean, fenced, span


def compose(run: Run, forge: Forge, verified: Verified | None, handle: str) -> Message:
    state = "No pull request was opened or changed."
    if run.outcome and run.outcome.needs_operator and isinstance(forge, FullForge) and verified and verified.commit:
        state = _look_for_the_pull_request(run, forge)
    found = [verified.sections.get(name, "") for name in ("said", "violations")] if verified else []
    match run.outcome:
        case Outcome.OPENED:
            return Message("A fix is ready for review", [run.reason, "Its description says what was checked."])
        case Outcome.RESOLVED:
            return Message("A fix is ready, and not published", [run.reason, _kept(run)])
        case Outcome.NEEDS_HUMAN | Outcome.UNRESOLVED:
            return Message("This one needs a person", [clean(run.reason), *found, state, _kept(run)])
        case Outcome.REJECTED:
            return Message("The verifier refused the fix", [*found, state, "Make this change by hand."])
        case Outcome.PUSH_FAILED:
            parts = [f"{state} {comments.REMEDIES[Cause(run.reason)]}", comments.server_said(run), _kept(run)]
            return Message(f"The push failed: `{run.reason}`", parts, {"reason": run.reason})
    return comments.shared(run, handle, state)


def _kept(run: Run) -> str:
    if not run.kept_at:
        return ""
    fetch = shlex.join(["git", "fetch", run.commits.base_url, run.kept_at])
    return f"The verified commit is kept at {span(run.kept_at)}:\n\n" + fenced(
        f"{fetch}\ngit cherry-pick {run.commit}", "sh"
    )


def _look_for_the_pull_request(run: Run, forge: FullForge) -> str:
    """It can be opened, and the reply be lost."""
    branch = ownership.branch(run.request.number)
    try:
        pull = forge.pull_request_from(branch)
    except ForgeError:
        pull = None
    if pull and markers.read(pull.body).get("run") == run.id:
        run.pull_request = pull.url
        run.end(Outcome.OPENED, f"Opened {pull.url}.")
    return f"The fix may have been pushed to {span(branch)}."
