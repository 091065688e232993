"""Decides whether a candidate tree is an acceptable resolution of a merge. It trusts nothing but the two commits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from mergemend.git import trees
from mergemend.git.conflicts import Conflict
from mergemend.git.merge import Merge
from mergemend.git.trees import Changes, Entry
from mergemend.resolve.draft import Decision
from mergemend.resolve.verifier import combined, dangling, dropped, migrations, notices, resurrected, violations
from mergemend.results import Diagnostic
from mergemend.settings import Settings
from mergemend.text.lines import readable

_MOST_PATHS = 100


@dataclass
class Diagnostics:
    """What the verifier says of a candidate. Any violation refuses it, and the notices are for its reviewer."""

    violations: list[Diagnostic] = field(default_factory=list)
    notices: list[Diagnostic] = field(default_factory=list)


def verify(merge: Merge, tree: str, settings: Settings, decisions: Sequence[Decision] = ()) -> Diagnostics:
    """Check a candidate tree against the merge that it is meant to resolve.

    `decisions` are the rules', one for each conflict. They say which results are a rule's, and what it dropped.
    """
    entries = conflicted_entries(merge, tree)
    diagnostics = Diagnostics(_out_of_scope(merge, tree, entries))
    for conflict, decision in zip_longest(merge.conflicts, decisions):
        refused = violations.check(merge, conflict, entries, settings)
        remarks = notices.check(merge, conflict, entries, settings)
        result = None if refused else _merged_text(merge, conflict, entries, remarks)
        if result is not None:
            refused, lost = dropped.check(merge, conflict, result, decision or Decision())
            remarks += lost
        diagnostics.violations += refused
        # New words go last among a file's notices.
        diagnostics.notices += sorted(remarks, key=lambda notice: notice.code == "new_words")
    if not diagnostics.violations:
        diagnostics.notices += notices.workflows(merge) + dangling.check(merge, tree) + resurrected.check(merge, tree)
        diagnostics.notices += combined.check(merge, tree) + migrations.check(merge, tree)
    # What has to be regenerated goes first.
    diagnostics.notices.sort(key=lambda notice: notice.code != "regenerate")
    return diagnostics


def _merged_text(merge: Merge, conflict: Conflict, entries: Changes, remarks: list[Diagnostic]) -> bytes | None:
    """The file that should hold both sides' changes. None where a notice already says that it is one side's."""
    if not conflict.regions or len(conflict.sides[conflict.path].present) < 2:
        return None
    entry = next(filter(None, map(entries.get, conflict.sides)), None)
    if not entry or any(notice.code == "regenerate" for notice in remarks):
        return None
    return trees.content(merge.repository, entry)


def conflicted_entries(merge: Merge, tree: str) -> dict[bytes, Entry | None]:
    """What a tree has at each path that a conflict covers."""
    return {path: trees.leaf(merge.repository, tree, path) for conflict in merge.conflicts for path in conflict.sides}


def _out_of_scope(merge: Merge, tree: str, entries: dict[bytes, Entry | None]) -> list[Diagnostic]:
    """A violation for each path that did not conflict, and that the tree has otherwise than git merged it."""
    # Tree ids are compared, because a diff does not show an empty directory.
    expected = merge.with_entries(entries)
    if expected == tree:
        return []
    differing = dict.fromkeys(islice(trees.differences(merge.repository, expected, tree), _MOST_PATHS))
    detail = "It did not conflict, yet it differs from git's automatic merge."
    return [Diagnostic("out_of_scope", readable(path), detail) for path in differing]
