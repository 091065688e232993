"""What an evaluator is told about a proposal."""

import re
from collections.abc import Iterator

from mergemend.agent.briefs import block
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
    found = verify(merge, proposal.tree, task.settings)
    checks = [
        f"{kind} {diagnostic.code} in {diagnostic.path}: {diagnostic.detail}"
        for kind, diagnostics in (("violation", found.violations), ("notice", found.notices))
        for diagnostic in diagnostics
    ]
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
        pieces = [part for piece in re.split(r"(?m)^(?=@@ line )", change)[1:] for part in _between_hunks(piece)]
        yield "\n".join([heading, *(block("diff", piece) for piece in pieces[:1])])
        yield from (block(f"diff of {code(conflict.path)}", piece) for piece in pieces[1:])


def _between_hunks(piece: str) -> list[str]:
    """Hunks that lie close together run into one piece of diff, which may be too long for one request."""
    return list(filter(None, re.split(r"(?m)^(?=-<{7} head$)", piece))) if len(piece) > _PIECE_CHARACTERS else [piece]


def _marked(hunk: Hunk) -> bytes:
    parts = [b"<<<<<<< head", hunk.head, b"||||||| ancestor", hunk.ancestor, b"=======", hunk.base, b">>>>>>> base\n"]
    return lines.concatenate(parts, b"\n")
