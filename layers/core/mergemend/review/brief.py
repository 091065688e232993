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
    """The earlier findings and people's blockers that the reviewer has to rule on, each as a line, by id."""
    items = {each.id: f"{each.severity}, {each.path}, line {each.line}: {each.reason}" for each in background.earlier}
    for each in background.blockers[:_MOST_BLOCKERS]:
        items[each.id] = f"a blocker by {each.author}, {each.path or 'on no line'}: {shorten(each.body, 300)}"
    return items


def pieces(path: str, patch: FilePatch) -> Iterator[str]:
    """A file's diff with the head's line numbers, in pieces. A file that a model cannot judge has none."""
    if patch.is_binary or paths.is_lockfile(patch.path):
        return
    header, hunks = scope.numbered(patch)
    rows = []
    for n, hunk in enumerate(hunks):
        if n > 0:
            rows.append("...")
        rows += [f"{line.new or '':>5} {line.text}" for line in hunk]
    # A change with no lines, such as a rename, still gets a piece for its header.
    for start in range(0, len(rows) or 1, _LINES_A_PIECE):
        shown = [header, *rows[start : start + _LINES_A_PIECE]]
        yield block(f"## {code(path)}", "\n".join(filter(None, shown)))
