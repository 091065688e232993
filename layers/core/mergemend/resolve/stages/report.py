"""The result comment of `/resolve`: what happened, whether anything was pushed, and what to do next."""

import shlex

from mergemend.chain import comments, reporting
from mergemend.chain.artifacts import Verified
from mergemend.chain.comments import Message
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.forges.refusals import Cause
from mergemend.outcomes import Outcome
from mergemend.text.markdown import clean, fenced, folded, span

_EXPLANATION = ("summary", "translation", "files", "notices", "diffs")


def report(run: Run, services: Services) -> State:
    return reporting.answer(run, services, _compose)


def _compose(run: Run, verified: Verified | None, handle: str) -> Message:
    pushed = reporting.what_was_published(run, "Nothing was pushed.")
    sections = verified.sections if verified else {}
    top = sections.get("urgent", "")
    explained = [sections.get(name, "") for name in _EXPLANATION]
    shown = [*explained, sections.get("preview", "")]
    # The marker of a comment that shows a model's work names that work, so that a later run knows it was seen.
    shows = {"shows": verified.made_by_model_at} if verified and verified.made_by_model_at else {}
    match run.outcome:
        case Outcome.PUSHED:
            return Message("Conflicts resolved", [top, _merged(run, verified), *run.notes, *explained, _undo(run)])
        case Outcome.RESOLVED:
            how = clean(run.commits.push_refusal) or _ask_again(run, verified, handle)
            opening = [top, f"{run.reason} No branch was moved. {how}", *run.notes]
            return Message("Resolved, and not pushed", [*opening, *shown, _apply(run, sections)], shows)
        case Outcome.PUSH_FAILED:
            cause = Cause(run.reason)
            again = "" if cause is Cause.MOVED else _ask_again(run, verified, handle)
            opening = [top, f"{pushed} {comments.REMEDIES[cause]} {again}", *run.notes, comments.server_said(run)]
            parts = [*opening, _apply(run, sections), *shown]
            return Message(f"Resolved, but the push failed: `{cause}`", parts, {"reason": cause, **shows})
        case Outcome.UNRESOLVED | Outcome.REJECTED:
            title = "Not resolved" if run.outcome is Outcome.UNRESOLVED else "The verifier refused the resolution"
            found = [sections.get(name, "") for name in ("said", "violations", "files")]
            reason = clean(run.reason) if run.outcome is Outcome.UNRESOLVED else ""
            return Message(title, [reason, *found, pushed, _by_hand(run, sections.get("commands", ""))])
    message = comments.shared(run, handle, pushed)
    if run.delivery.kept_at:
        message.parts += [_apply(run, sections), *shown]
    return message


def _ask_again(run: Run, verified: Verified | None, handle: str) -> str:
    if not (handle and verified and verified.is_reusable):
        return ""
    command = span(f"@{handle} /resolve --force" if run.request.force else f"@{handle} /resolve")
    guidance = ", with the same guidance," if run.request.guidance else ""
    return f"A new {command}{guidance} pushes this same resolution, with no model."


def _merged(run: Run, verified: Verified | None) -> str:
    what = f"{span(run.pinned.base_branch)} into {span(run.pinned.head_branch)}" if run.pinned else "the base"
    text = f"Pushed {run.commit}, which merges {what}. Please review it."
    if run.verification and run.verification.attempt > 1:
        return f"{text} The branches changed during the run, so the resolution was replayed and verified again."
    if verified and verified.made_by_model_at and not run.usage:
        return f"{text} It reuses the resolution of an earlier run, verified again."
    return text


def _commands(*lines: list[str]) -> str:
    return fenced("\n".join(map(shlex.join, lines)), "sh")


def _undo(run: Run) -> str:
    if not run.pinned:
        return ""
    pinned, ref = run.pinned, f"refs/heads/{run.pinned.head_branch}"
    back = ["git", "push", f"--force-with-lease={ref}:{run.commit}", pinned.head_url, f"{pinned.head}:{ref}"]
    return folded("How to undo it", _commands(["git", "fetch", pinned.head_url, ref], back))


def _apply(run: Run, sections: dict[str, str]) -> str:
    if not run.verification or not run.commit:
        return ""
    pinned, kept_at = run.commits, run.delivery.kept_at
    if not kept_at:
        patch = sections.get("patch")
        lost = "The commit could not be kept in the repository"
        return f"{lost}, so here it is as a patch.\n\n{patch}" if patch else f"{lost}, and its patch does not fit here."
    fetch = ["git", "fetch", pinned.base_url, kept_at]
    head_has_moved = run.reason == Cause.MOVED or run.attempt != run.verification.attempt
    if head_has_moved or pinned.push_refusal:
        how = "in a checkout of the branch"
        then = ["git", "merge", run.commit]
    else:
        how = "by hand"
        then = ["git", "push", pinned.head_url, f"{run.commit}:refs/heads/{pinned.head_branch}"]
    return f"The verified commit is kept at {span(kept_at)}. To apply it {how}:\n\n{_commands(fetch, then)}"


def _by_hand(run: Run, regenerate: str) -> str:
    pinned = run.commits
    start = [["git", "fetch", pinned.base_url, f"refs/heads/{pinned.base_branch}"], ["git", "merge", pinned.base]]
    finish = ["# resolve what is left, and `git add` it", "git commit", "git push"]
    commands = fenced("\n".join([*map(shlex.join, start), *regenerate.splitlines(), *finish]), "sh")
    return f"To do it by hand, in a checkout of {span(pinned.head_branch)}:\n\n{commands}"
