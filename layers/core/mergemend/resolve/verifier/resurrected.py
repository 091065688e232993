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
        texts = [trees.content(repository, entry) for entry in entries]
        squashed, head, base, result = (Counter(meaningful(text)) for text in texts)
        back = (squashed - head) & (result - head - (base - squashed))
        if not back:
            continue
        shown = [(n, line) for n, line in enumerate(lines.split(texts[3]), 1) if lines.squeeze(line) in back]
        detail = (
            f"{count(back.total(), 'line')} that the head deleted came back, because the base holds the head's earlier"
            f" commits as the squash {merge.squash.commit[:10]}. Delete them again."
        )
        listed = shorten(lines.readable(b"".join(b"+" + line for _, line in shown)), 1_500)
        found.append(Diagnostic("resurrected", lines.readable(path), detail, shown[0][0] if shown else None, listed))
    return found[:_MOST_FILES]
