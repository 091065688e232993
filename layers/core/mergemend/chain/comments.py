"""The shape of every comment, and the wording of the endings that all commands share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mergemend import limits
from mergemend.chain.run import Run
from mergemend.forges.models import ForgeError
from mergemend.forges.patience import TRIES, back_off
from mergemend.forges.protocol import Forge
from mergemend.forges.refusals import Cause
from mergemend.outcomes import Outcome
from mergemend.results import Diagnostic
from mergemend.text import markers
from mergemend.text.markdown import clean, clean_line, fenced, folded, span
from mergemend.text.plain import count

_MOST_DIAGNOSTICS = 40
_LEFT_OUT = "*A part was left out, because the comment would have been too long.*"
REMEDIES = {
    Cause.WORKFLOW_SCOPE: (
        "The merge changes a CI workflow, which mergemend's token may not push. The operator can grant the App"
        " **Workflows: write**, or give a classic token the `workflow` scope. For a fork, only a classic token works."
    ),
    Cause.MOVED: (
        "A branch moved during the run, and the resolution could not be carried over: a conflict changed, or the head"
        " kept moving. Ask again once the branch is quiet. Hunks that are unchanged will be reused."
    ),
    Cause.PROTECTED: (
        "A rule or a check of the repository refused the push, in the words below. If it is a branch rule, an"
        " administrator can let mergemend past it."
    ),
    Cause.PERMISSION: (
        "mergemend's token may not push to this branch. The operator can grant **Contents: write**. For a fork, its"
        " author has to allow edits by maintainers, and the operator may need to add a classic token."
    ),
}


@dataclass
class Message:
    """A comment, in parts of finished Markdown. If it is too long, the longest parts are left out whole."""

    title: str
    parts: list[str]
    marker: dict[str, Any] = field(default_factory=dict)

    def render(self, run: Run) -> str:
        footer = f"<sub>{' · '.join([*_spending(run), f'run {span(run.id)}'])}</sub>"
        ending = [footer, markers.write(run=run.id, **self.marker)]
        parts = [part for part in self.parts if part]
        while True:
            text = "\n\n".join([f"### {self.title}", *parts, *ending])
            if len(text.encode()) <= limits.COMMENT_BYTES:
                return text
            longest = max(parts, key=len)
            parts[parts.index(longest)] = _LEFT_OUT


def _spending(run: Run) -> list[str]:
    usage = run.usage
    if not usage:
        return ["no model was asked"] if run.verification else []
    spent = [span(usage.model)]
    if usage.requests:
        spent += [count(usage.requests, "request"), count(usage.tokens, "token")]
    return [*spent, f"{usage.seconds:.0f} s"]


def diagnostics(title: str, found: Sequence[Diagnostic]) -> str:
    """A list of violations or notices. Past the first few dozen, the rest are counted by code."""
    if not found:
        return ""
    lines = [_diagnostic(diagnostic) for diagnostic in found[:_MOST_DIAGNOSTICS]]
    if rest := found[_MOST_DIAGNOSTICS:]:
        codes = sorted({each.code[:40] for each in rest})[:20]
        lines.append(f"- And {len(rest):,} more: {', '.join(map(span, codes))}.")
    return f"**{title}**\n\n" + "\n".join(lines)


def _diagnostic(diagnostic: Diagnostic) -> str:
    where = f" in {span(diagnostic.path[:300])}" if diagnostic.path else ""
    if diagnostic.line:
        where += f", line {diagnostic.line}"
    return f"- {span(diagnostic.code[:40])}{where}: {clean_line(diagnostic.detail[:600])}"


def diffs(found: Sequence[Diagnostic]) -> list[str]:
    shown = [diagnostic for diagnostic in found if diagnostic.diff][:_MOST_DIAGNOSTICS]
    return [f"{span(each.code)} in {span(each.path)}:\n\n{fenced(each.diff, 'diff')}" for each in shown]


def server_said(run: Run) -> str:
    said = run.delivery.server_said
    return folded("What the server said", fenced(said)) if said else ""


def shared(run: Run, handle: str, pushed: str = "Nothing was pushed.") -> Message:
    """The comment for an ending that is worded alike for every command."""
    reason = clean(run.reason)
    match run.outcome:
        case Outcome.USAGE:
            return Message("How to ask mergemend", [reason, _usage(handle)])
        case Outcome.DENIED:
            return Message("Not started", [f"{reason} {pushed}", "Someone with write access can ask."])
        case Outcome.CLOSED | Outcome.NO_CONFLICT:
            return Message("Nothing to do", [f"{reason} {pushed}"])
        case Outcome.UNSUPPORTED:
            return Message("mergemend cannot do this one", [reason, pushed])
        case Outcome.ARTIFACT_MISSING:
            remedy = "The operator can rerun this execution with the same input, from the Step Functions console."
            return Message("The result was lost on its way", [f"{reason} {pushed}", remedy])
    verdict = "This is a fault in mergemend or in a service that it uses, and no verdict on the conflict or the code."
    return Message("mergemend failed", [reason, f"{verdict} {pushed}", "The operator can look up the run below."])


def _usage(handle: str) -> str:
    rows = {
        "/resolve [guidance]": "merges the base into this pull request, and resolves the conflicts",
        "/resolve --dry-run": "shows that resolution, and moves no branch",
        "/resolve --force": "also pushes to a Dependabot or Renovate branch",
        "/review [guidance]": "reviews this pull request, or what has changed since its last review",
        "/fix [guidance]": "on an issue, opens a pull request that fixes it",
        "/help": "shows this",
    }
    listed = "\n".join(f"- {span(f'@{handle} {command}')} {what}" for command, what in rows.items())
    return f"Start a new comment with one of these. They need write access.\n\n{listed}"


def post_once(forge: Forge, run: Run, message: Message, is_posted: Callable[[dict[str, Any]], bool]) -> None:
    """Post a comment unless it is there. An earlier try may have landed although its reply was lost."""
    request, text = run.request, message.render(run)
    for attempt in range(TRIES + 1):
        for comment in forge.conversation(request.number, request.on_issue):
            marker = markers.read(comment.body)
            if marker and is_posted(marker) and comment.author.lower() == forge.current_user().lower():
                if marker.get("run") == run.id:
                    run.comments += (comment.body,)
                return
        if attempt == TRIES:
            raise ForgeError("The forge did not take the comment.")
        try:
            forge.post_comment(request.number, request.on_issue, text)
        except ForgeError as error:
            if not error.may_pass:
                raise
            back_off(attempt)
        else:
            run.comments += (text,)
            return
