"""What an evaluator is told about a proposal."""

import re
from collections.abc import Iterator

from mergemend.agent.briefs import block, describe
from mergemend.git import trees
from mergemend.git.hunks import Hunk
from mergemend.git.merge import Merge
from mergemend.resolve import machine_made
from mergemend.resolve.draft import FileDraft
from mergemend.resolve.resolver.brief import FileBrief, preamble
from mergemend.resolve.resolver.proposal import Proposal
from mergemend.resolve.verifier import conflicted_entries, verify
from mergemend.resolve.verifier.notices import chosen_option
from mergemend.task import Task
from mergemend.text import diff, lines
from mergemend.text.plain import code, shorten

_PIECE_CHARACTERS = 4_000


def opening(merge: Merge, task: Task, proposal: Proposal) -> str:
    """The start of every brief for the evaluator: the task, what the verifier found, and the resolver's summary."""
    found = verify(merge, proposal.tree, task.settings)
    checks = [f"violation {describe(violation)}" for violation in found.violations]
    checks += [f"notice {describe(notice)}" for notice in found.notices]
    parts = [
        *preamble(task),
        block("The deterministic checks", shorten("\n".join(checks), 6_000) or "They found nothing."),
        block("The resolver's summary", shorten(proposal.summary, 4_000)),
    ]
    return "\n\n".join(parts)


def changes(merge: Merge, task: Task, tree: str) -> Iterator[str]:
    """The diff against the automatic merge, in pieces that can each be judged alone."""
    entries = conflicted_entries(merge, tree)
    for conflict in merge.conflicts:
        if machine_made.classify(merge, conflict, task.settings):
            continue
        heading = FileBrief(merge, FileDraft(conflict)).heading
        if conflict.needs_choice:
            chosen = chosen_option(conflict, entries) or "something else"
            heading += f"\nOf {', '.join(map(code, conflict.options))}, it chose {code(chosen)}."
        entry = next((entries[path] for path in conflict.sides if entries[path]), None)
        change = ""
        if conflict.regions and (entry or not conflict.needs_choice):
            automatic = conflict.regions.join(map(_marked, conflict.regions.hunks))
            result = trees.content(merge.repository, entry)
            change = lines.readable(diff.unified(lines.split(automatic), lines.split(result), context=8))
        pieces = _pieces(change)
        if not pieces:
            yield heading
            continue
        first, *rest = pieces
        yield heading + "\n" + block("diff", first)
        for piece in rest:
            yield block(f"diff of {code(conflict.path)}", piece)


def _pieces(change: str) -> list[str]:
    """A file's diff, cut before each of its `@@` lines."""
    _header, *sections = re.split(r"(?m)^(?=@@ line )", change)
    pieces = []
    for section in sections:
        if len(section) <= _PIECE_CHARACTERS:
            pieces.append(section)
        else:
            # Hunks that lie close together run into one section, which may be too long for one request.
            pieces += filter(None, re.split(r"(?m)^(?=-<{7} head$)", section))
    return pieces


def _marked(hunk: Hunk) -> bytes:
    parts = [b"<<<<<<< head", hunk.head, b"||||||| ancestor", hunk.ancestor, b"=======", hunk.base, b">>>>>>> base\n"]
    return lines.concatenate(parts, b"\n")
