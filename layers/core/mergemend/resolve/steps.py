"""The steps of a resolution that the CLI and the chain's stages share."""

import copy
import shlex
from collections.abc import Sequence
from dataclasses import replace

from mergemend.agent.rounds import stopped
from mergemend.agent.session import Session
from mergemend.commits import fill, trailers
from mergemend.git.repository import Identity
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve import machine_made
from mergemend.resolve.draft import AGENT, Draft
from mergemend.resolve.verifier import conflicted_entries, verify
from mergemend.results import FileReport, Result
from mergemend.task import Task
from mergemend.text import lines
from mergemend.text.plain import code, count, for_commit

_MOST_LISTED = 50


def refusal_before_the_agent(draft: Draft, task: Task, no_agent: str | None) -> Result | None:
    """Why what the rules left must not go to an agent. `no_agent` says why there is none."""
    blocked = [file for file in draft.open if file.decision.needs_a_person]
    if not blocked and not no_agent:
        return None
    commands = []
    for file in blocked[:_MOST_LISTED]:
        made = machine_made.classify(draft.merge, file.conflict, task.settings)
        path = shlex.quote(lines.readable(file.conflict.path))
        if made and len(file.conflict.sides[file.conflict.path].present) == 2:
            take = f"git --literal-pathspecs checkout {draft.merge.base} -- {path}"
            commands += [
                take,
                machine_made.regenerate(file.conflict.path, made),
                f"git --literal-pathspecs add -- {path}",
            ]
    names = ", ".join(code(file.conflict.path) for file in (blocked or draft.open)[:3])
    names += f" and {more} more" if (more := len(blocked or draft.open) - 3) > 0 else ""
    reason = (
        f"{names} must be regenerated. No model was asked." if blocked else f"The rules left {names}, and {no_agent}."
    )
    return Result(Outcome.UNRESOLVED, reason, files=draft.reports(), commands=commands)


def ask_agent(draft: Draft, task: Task, session: Session) -> tuple[str | None, Result]:
    """The candidate tree, if there is one, and the agent's account of it. The draft is left as the rules made it."""
    from mergemend.resolve.resolver import propose

    own = Draft(draft.merge, [copy.deepcopy(file.decision) for file in draft.files])
    try:
        proposal = propose(own, task, session)
    except Stop as stop:
        return None, replace(stopped(session, stop), files=draft.reports())
    translation = proposal.translation if task.settings.agent.second_language else ""
    return proposal.tree, Result(
        Outcome.RESOLVED, summary=proposal.summary, translation=translation, usage=session.usage
    )


def judge(draft: Draft, tree: str, task: Task, account: Result | None = None) -> Result:
    """Verify a candidate. Whatever is not exactly as the rules' draft has it counts as the agent's work."""
    found = verify(draft.merge, tree, task.settings, [file.decision for file in draft.files])
    entries = conflicted_entries(draft.merge, tree)
    files = []
    for file in draft.files:
        by_rules = file.settled and all(entries[path] == entry for path, entry in draft.entries(file).items())
        report = file.report()
        files.append(report if by_rules else replace(report, resolved_by=AGENT, open_lines=(), cause=""))
    result = replace(
        account or Result(Outcome.RESOLVED), files=files, violations=found.violations, notices=found.notices
    )
    if found.violations:
        return replace(result, outcome=Outcome.REJECTED, reason="The verifier refused the resolution.")
    return replace(result, outcome=Outcome.RESOLVED, reason=f"Resolved and verified {count(len(files), 'conflict')}.")


def commit_message(task: Task, files: Sequence[FileReport], author: Identity, requester: str | None = None) -> str:
    """No word of it comes from a model."""
    names = {"head": task.head_name, "base": task.base_name, "number": str(task.number or "")}
    subject = fill(task.settings.resolve.subject, names)
    listed = [f"- {for_commit(file.path)} ({file.resolved_by or 'by hand'})" for file in files[:_MOST_LISTED]]
    listed += [f"- and {len(files) - _MOST_LISTED} more"] if len(files) > _MOST_LISTED else []
    parts = [subject, *(["Conflicts resolved with mergemend:\n\n" + "\n".join(listed)] if listed else [])]
    return "\n\n".join([*parts, *trailers(task.settings.commit, author, requester)]) + "\n"
