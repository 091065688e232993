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
from mergemend.resolve.draft import AGENT, Draft, FileDraft
from mergemend.resolve.verifier import conflicted_entries, verify
from mergemend.results import FileReport, Result
from mergemend.task import Task
from mergemend.text import lines
from mergemend.text.plain import code, count, for_commit

_MOST_LISTED = 50
_MOST_NAMED = 3


def refusal_before_the_agent(draft: Draft, task: Task, no_agent: str | None) -> Result | None:
    """The result if what the rules left must not go to an agent, or else None. `no_agent` says why there is none."""
    blocked = [file for file in draft.open if file.decision.needs_a_person]
    if blocked:
        reason = f"{_named(blocked)} must be regenerated. No model was asked."
    elif no_agent:
        reason = f"The rules left {_named(draft.open)}, and {no_agent}."
    else:
        return None
    commands = []
    for file in blocked[:_MOST_LISTED]:
        commands += _commands_to_regenerate(draft, file, task)
    return Result(Outcome.UNRESOLVED, reason, files=draft.reports(), commands=commands)


def _named(files: Sequence[FileDraft]) -> str:
    """The first few files' paths as code spans, and how many more there are."""
    names = ", ".join(code(file.conflict.path) for file in files[:_MOST_NAMED])
    if len(files) > _MOST_NAMED:
        names += f" and {len(files) - _MOST_NAMED} more"
    return names


def _commands_to_regenerate(draft: Draft, file: FileDraft, task: Task) -> list[str]:
    """The shell lines by which a person settles a machine-made file. There are none unless both sides have it."""
    conflict = file.conflict
    made = machine_made.classify(draft.merge, conflict, task.settings)
    if not made or len(conflict.sides[conflict.path].present) != 2:
        return []
    path = shlex.quote(lines.readable(conflict.path))
    return [
        f"git --literal-pathspecs checkout {draft.merge.base} -- {path}",
        machine_made.regenerate(conflict.path, made),
        f"git --literal-pathspecs add -- {path}",
    ]


def ask_agent(draft: Draft, task: Task, session: Session) -> tuple[str | None, Result]:
    """The candidate tree, if there is one, and the agent's account of it. The draft is left as the rules made it."""
    from mergemend.resolve.resolver import propose

    own = Draft(draft.merge, [copy.deepcopy(file.decision) for file in draft.files])
    try:
        proposal = propose(own, task, session)
    except Stop as stop:
        return None, replace(stopped(session, stop), files=draft.reports())
    translation = proposal.translation if task.settings.agent.second_language else ""
    account = Result(Outcome.RESOLVED, summary=proposal.summary, translation=translation, usage=session.usage)
    return proposal.tree, account


def judge(draft: Draft, tree: str, task: Task, account: Result | None = None) -> Result:
    """Verify a candidate. Whatever is not exactly as the rules' draft has it counts as the agent's work."""
    diagnostics = verify(draft.merge, tree, task.settings, [file.decision for file in draft.files])
    entries = conflicted_entries(draft.merge, tree)
    files = []
    for file in draft.files:
        by_rules = file.settled and all(entries[path] == entry for path, entry in draft.entries(file).items())
        report = file.report()
        files.append(report if by_rules else replace(report, resolved_by=AGENT, open_lines=(), cause=""))
    account = account or Result(Outcome.RESOLVED)
    result = replace(account, files=files, violations=diagnostics.violations, notices=diagnostics.notices)
    if diagnostics.violations:
        return replace(result, outcome=Outcome.REJECTED, reason="The verifier refused the resolution.")
    return replace(result, outcome=Outcome.RESOLVED, reason=f"Resolved and verified {count(len(files), 'conflict')}.")


def commit_message(task: Task, files: Sequence[FileReport], author: Identity, requester: str | None = None) -> str:
    """The message of the merge commit. No word of it comes from a model."""
    names = {"head": task.head_name, "base": task.base_name, "number": str(task.number or "")}
    paragraphs = [fill(task.settings.resolve.subject, names)]
    if files:
        listed = [f"- {for_commit(file.path)} ({file.resolved_by or 'by hand'})" for file in files[:_MOST_LISTED]]
        if len(files) > _MOST_LISTED:
            listed.append(f"- and {len(files) - _MOST_LISTED} more")
        paragraphs += ["Conflicts resolved with mergemend:", "\n".join(listed)]
    paragraphs += trailers(task.settings.commit, author, requester)
    return "\n\n".join(paragraphs) + "\n"
