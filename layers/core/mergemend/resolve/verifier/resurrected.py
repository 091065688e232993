"""Lines that the head deleted, and that come back because the base holds a squash of the head's earlier commits."""

from collections import Counter

from mergemend import limits
from mergemend.git import history, trees
from mergemend.git.merge import Merge
from mergemend.results import Diagnostic
from mergemend.text import lines
from mergemend.text.lines import meaningful
from mergemend.text.plain import count, shorten

_MOST_FILES = 50
_DIFF_CHARACTERS = 1_500


def check(merge: Merge, tree: str) -> list[Diagnostic]:
    if not merge.squash:
        return []
    repository = merge.repository
    since_squash = set(history.changed_paths(repository, merge.squash.tree, merge.head))
    found = []
    for path in sorted(since_squash.intersection(history.changed_paths(repository, merge.head, tree))):
        roots = merge.squash.tree, merge.tree_of("head"), merge.tree_of("base"), tree
        entries = [trees.leaf(repository, root, path) for root in roots]
        if any(entry and entry.is_file and repository.size(entry.oid) > limits.FILE_BYTES for entry in entries):
            continue
        squashed, head, base, result = (trees.content(repository, entry) for entry in entries)
        back = _came_back(squashed, head, base, result)
        if not back:
            continue
        shown = {n: line for n, line in enumerate(lines.split(result), 1) if lines.squeeze(line) in back}
        detail = (
            f"{count(back.total(), 'line')} that the head deleted came back, because the base holds the head's earlier"
            f" commits as the squash {merge.squash.commit[:10]}. Delete them again."
        )
        listed = shorten(lines.readable(b"".join(b"+" + line for line in shown.values())), _DIFF_CHARACTERS)
        found.append(Diagnostic("resurrected", lines.readable(path), detail, min(shown, default=None), listed))
    return found[:_MOST_FILES]


def _came_back(squashed: bytes, head: bytes, base: bytes, result: bytes) -> Counter[bytes]:
    """The lines that the head deleted after the squash, and that the result has without the base adding them anew."""
    in_squash, in_head, in_base, in_result = (Counter(meaningful(text)) for text in (squashed, head, base, result))
    deleted_by_head = in_squash - in_head
    added_by_base = in_base - in_squash
    return deleted_by_head & (in_result - in_head - added_by_base)
