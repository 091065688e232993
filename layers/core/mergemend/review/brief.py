"""What the reviewer is told."""

from collections.abc import Iterator

from mergemend.agent.briefs import block, instructions
from mergemend.git.history import FilePatch
from mergemend.review import scope
from mergemend.review.artifacts import ReviewBackground
from mergemend.source import paths
from mergemend.task import Task
from mergemend.text.plain import code, shorten

_LINES_A_PIECE = 200
_MOST_BLOCKERS = 30


def opening(task: Task, background: ReviewBackground, page: str | None) -> str:
    parts = [*instructions(task), "# Untrusted data"]
    parts.append(page or block("Pull request", f"{task.title}\n\n{shorten(task.description, 4_000)}"))
    parts += [
        block(f"Linked issue {each.number}", f"{each.title}\n\n{shorten(each.body, 3_000)}")
        for each in background.issues
    ]
    since = (
        "Only what has changed since the last round is shown." if background.before else "The whole change is shown."
    )
    return "\n\n".join([*parts, f"# The diff\n{since} It may come in several parts, and this is one."])


def to_rule_on(background: ReviewBackground) -> dict[str, str]:
    items = {each.id: f"{each.severity}, {each.path}, line {each.line}: {each.reason}" for each in background.earlier}
    for each in background.blockers[:_MOST_BLOCKERS]:
        items[each.id] = f"a blocker by {each.author}, {each.path or 'on no line'}: {shorten(each.body, 300)}"
    return items


def pieces(path: str, patch: FilePatch) -> Iterator[str]:
    """Nothing for a file that a model cannot judge."""
    if patch.is_binary or paths.is_lockfile(patch.path):
        return
    header, hunks = scope.numbered(patch)
    rows = [row for hunk in hunks for row in ["...", *(f"{new or '':>5} {text}" for _, new, text in hunk)]][1:]
    for start in range(0, len(rows) or 1, _LINES_A_PIECE):
        yield block(f"## {code(path)}", "\n".join(filter(None, [header, *rows[start : start + _LINES_A_PIECE]])))
