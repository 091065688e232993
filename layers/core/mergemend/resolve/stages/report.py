"""The result comment of `/resolve`: what happened, whether anything was pushed, and what to do next."""

import shlex

from mergemend.chain import comments
from mergemend.chain.artifacts import Verified
from mergemend.chain.comments import Message
from mergemend.chain.run import Run
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import Forge, FullForge
from mergemend.forges.refusals import Cause
from mergemend.outcomes import Outcome
from mergemend.text.markdown import clean, fenced, folded, span

_EXPLANATION = ("summary", "translation", "files", "notices", "diffs")
_UNSURE = (Outcome.INFRA, Outcome.ARTIFACT_MISSING, Outcome.CLOSED, Outcome.UNSUPPORTED, Outcome.PUSH_FAILED)


def compose(run: Run, forge: Forge, verified: Verified | None, handle: str) -> Message:
    pushed = "Nothing was pushed."
    if isinstance(forge, FullForge) and run.outcome in _UNSURE and (run.commit or (verified and verified.commit)):
        pushed = _look_for_the_push(run, forge, verified) or pushed
    sections = verified.sections if verified else {}
    top, explained = sections.get("urgent", ""), [sections.get(name, "") for name in _EXPLANATION]
    shown = [*explained, sections.get("preview", "")]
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
    message.parts += [_apply(run, sections), *shown] if run.kept_at else []
    return message


def _ask_again(run: Run, verified: Verified | None, handle: str) -> str:
    if not (handle and verified and verified.is_reusable):
        return ""
    command = span(f"@{handle} /resolve" + " --force" * run.request.force)
    guidance = ", with the same guidance," if run.request.guidance else ""
    return f"A new {command}{guidance} pushes this same resolution, with no model."


def _look_for_the_push(run: Run, forge: FullForge, verified: Verified | None) -> str | None:
    """A push can land and its reply be lost. Returns what to say if that cannot be found out."""
    unknown = "Whether the merge was pushed could not be checked: look at the branch."
    try:
        pull = forge.pull_request(run.request.number)
        known = {run.commit, verified.result.commit if verified else None}
        landed = [pull.head] if pull and pull.head in known else []
        for commit in [] if landed else forge.commits(run.request.number):
            if commit.oid in known or (verified and (commit.tree, commit.parents) == (verified.tree, verified.parents)):
                landed.append(commit.oid)
    except ForgeError:
        return unknown
    if landed:
        run.commit = landed[0]
        run.end(Outcome.PUSHED, "The merge is on the branch.")
    if "execution" in run.crash and not run.request.dry_run:
        return "No push had landed when this was written. One that was under way still may: look at the branch."
    return None


def _merged(run: Run, verified: Verified | None) -> str:
    what = f"{span(run.pinned.base_branch)} into {span(run.pinned.head_branch)}" if run.pinned else "the base"
    text = f"Pushed {run.commit}, which merges {what}. Please review it."
    if (run.verified_attempt or 1) > 1:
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
    pinned = run.commits
    if not run.commit:
        return ""
    if not run.kept_at:
        patch = sections.get("patch")
        lost = "The commit could not be kept in the repository"
        return f"{lost}, so here it is as a patch.\n\n{patch}" if patch else f"{lost}, and its patch does not fit here."
    fetch = ["git", "fetch", pinned.base_url, run.kept_at]
    if run.reason == Cause.MOVED or run.attempt != run.verified_attempt or run.commits.push_refusal:
        how, then = "in a checkout of the branch", ["git", "merge", str(run.commit)]
    else:
        how, then = "by hand", ["git", "push", pinned.head_url, f"{run.commit}:refs/heads/{pinned.head_branch}"]
    return f"The verified commit is kept at {span(run.kept_at)}. To apply it {how}:\n\n{_commands(fetch, then)}"


def _by_hand(run: Run, regenerate: str) -> str:
    pinned = run.commits
    start = [["git", "fetch", pinned.base_url, f"refs/heads/{pinned.base_branch}"], ["git", "merge", pinned.base]]
    finish = ["# resolve what is left, and `git add` it", "git commit", "git push"]
    commands = fenced("\n".join([*map(shlex.join, start), *regenerate.splitlines(), *finish]), "sh")
    return f"To do it by hand, in a checkout of {span(pinned.head_branch)}:\n\n{commands}"
