"""The read-only tools, applied to a merge."""

from collections.abc import Callable

from mergemend.agent.reading import Reader
from mergemend.git.hunks import SIDES
from mergemend.git.merge import Merge


def merge_reader(merge: Merge, now: Callable[[], str]) -> Reader:
    """A reader of the merge's three sides, and of the tree that `now` gives."""
    commits: dict[str, str] = {side: merge.commit_of(side) for side in SIDES}
    return Reader(merge.repository, now, commits, merge.ancestors[0])
