"""Decides whether a candidate tree is an acceptable resolution of a merge. It trusts nothing but the two commits."""

from dataclasses import dataclass, field
from itertools import islice

from mergemend.git import trees
from mergemend.git.merge import Merge
from mergemend.git.trees import Entry
from mergemend.resolve.verifier import dangling, notices, resurrected, violations
from mergemend.results import Finding
from mergemend.settings import Settings
from mergemend.text.lines import readable

_MOST_PATHS = 100


@dataclass
class Findings:
    violations: list[Finding] = field(default_factory=list)
    notices: list[Finding] = field(default_factory=list)


def verify(merge: Merge, tree: str, settings: Settings) -> Findings:
    entries = conflicted_entries(merge, tree)
    found = Findings(_out_of_scope(merge, tree, entries))
    for conflict in merge.conflicts:
        found.violations += violations.check(merge, conflict, entries, settings)
        found.notices += notices.check(merge, conflict, entries, settings)
    if not found.violations:
        found.notices += notices.workflows(merge, tree) + dangling.check(merge, tree) + resurrected.check(merge, tree)
    found.notices.sort(key=lambda notice: notice.code != "regenerate")
    return found


def conflicted_entries(merge: Merge, tree: str) -> dict[bytes, Entry | None]:
    return {path: trees.leaf(merge.repository, tree, path) for conflict in merge.conflicts for path in conflict.sides}


def _out_of_scope(merge: Merge, tree: str, entries: dict[bytes, Entry | None]) -> list[Finding]:
    # Tree ids are compared, because a diff does not show an empty directory.
    expected = merge.with_entries(entries)
    if expected == tree:
        return []
    differing = dict.fromkeys(islice(trees.differences(merge.repository, expected, tree), _MOST_PATHS))
    detail = "It did not conflict, yet it differs from git's automatic merge."
    return [Finding("out_of_scope", readable(path), detail) for path in differing]
