"""A resolution in progress: what has been decided about each conflict, and the tree that it makes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mergemend.git import trees
from mergemend.git.conflicts import TEXT, Conflict
from mergemend.git.hunks import Hunk, Regions, Side
from mergemend.git.merge import Merge
from mergemend.git.merge_tree import Stage
from mergemend.git.trees import Changes, Entry
from mergemend.results import FileReport
from mergemend.text import lines

AGENT = "agent"
REUSE = "rule:reuse"


@dataclass(frozen=True)
class Dropped:
    """A rule's word that it gave up something of one side in a hunk.

    The check reads `instead` in place of that side's lines from `start` to `end`. A change of layout alone has no
    `instead`, and excuses nothing.
    """

    hunk: int
    side: Side
    why: str  # what it was and why it went, to follow "dropped the head's"
    start: int = 0
    end: int = 0
    instead: bytes | None = None
    rule: str = ""


@dataclass
class Decision:
    """Plain data, so that the rules stage can hand it to the agent's task."""

    texts: dict[int, bytes] = field(default_factory=dict)  # by hunk
    edited: dict[int, bytes] = field(default_factory=dict)  # by clean run
    choice: str | None = None
    whole: list[tuple[bytes, Entry | None]] | None = None  # entries that stand in for all of the above
    by: list[str] = field(default_factory=list)
    suggestions: dict[int, bytes] = field(default_factory=dict)
    cause: str = ""
    needs_a_person: bool = False
    dropped: list[Dropped] = field(default_factory=list)

    @property
    def is_all_by_rules(self) -> bool:
        """False where it holds an agent's work, from this run or an earlier one."""
        return bool(self.by) and AGENT not in self.by and REUSE not in self.by


@dataclass
class FileDraft:
    conflict: Conflict
    decision: Decision = field(default_factory=Decision)

    @property
    def hunks(self) -> tuple[Hunk, ...]:
        return self.conflict.regions.hunks if self.conflict.regions else ()

    @property
    def regions(self) -> Regions:
        """With the edits that were made outside the hunks."""
        clean = self.conflict.regions.clean if self.conflict.regions else (b"",)
        return Regions(tuple(self.decision.edited.get(n, run) for n, run in enumerate(clean)), self.hunks)

    @property
    def open_hunks(self) -> list[int]:
        return [n for n in range(len(self.hunks)) if n not in self.decision.texts]

    @property
    def option(self) -> Changes | None:
        if self.decision.whole is not None:
            return dict(self.decision.whole)
        return self.conflict.options.get(self.decision.choice or "merge")

    @property
    def settled(self) -> bool:
        if self.option is None:
            return False
        uses_text = any(entry and entry.oid == TEXT for entry in self.option.values())
        return not uses_text or (bool(self.decision.by) and not self.open_hunks)

    def credit(self, who: str) -> None:
        if who not in self.decision.by:
            self.decision.by.append(who)

    def text(self, labels: tuple[bytes, bytes] = (b"HEAD", b"base"), base_first: bool = False) -> bytes:
        """The file as it stands, with markers around each open hunk."""
        regions = self.regions
        ending = lines.usual_ending(regions.taking("head"))

        def marked(hunk: Hunk) -> bytes:
            first, second = (hunk.base, hunk.head) if base_first else (hunk.head, hunk.base)
            parts = [b"<<<<<<< " + labels[0], first, b"=======", second, b">>>>>>> " + labels[1] + ending]
            return lines.concatenate(parts, ending)

        texts = self.decision.texts
        return regions.join(texts[n] if n in texts else marked(hunk) for n, hunk in enumerate(self.hunks))

    def report(self) -> FileReport:
        by = self.decision.by
        starts = [] if self.settled else start_lines(self.regions, [hunk.head for hunk in self.hunks])
        return FileReport(
            path=self.conflict.name,
            kind=self.conflict.kind.value,
            resolved_by=(AGENT if AGENT in by else by[0]) if self.settled else None,
            rules=tuple(who.removeprefix("rule:") for who in by if who != AGENT),
            hunks=len(self.hunks),
            open_lines=() if self.settled else tuple(starts[n] for n in self.open_hunks),
            cause="" if self.settled else self.decision.cause,
        )


def start_lines(regions: Regions, texts: Sequence[bytes]) -> list[int]:
    """The line on which each hunk starts, when the hunks hold the given texts."""
    starts, line = [], 1
    for run, text in zip(regions.clean, texts, strict=False):
        starts.append(line := line + run.count(b"\n"))
        line += text.count(b"\n")
    return starts


class Draft:
    def __init__(self, merge: Merge, decisions: Iterable[Decision] | None = None) -> None:
        self.merge = merge
        if decisions is None:
            decisions = (Decision() for _ in merge.conflicts)
        self.files = [FileDraft(*pair) for pair in zip(merge.conflicts, decisions, strict=True)]

    @property
    def open(self) -> list[FileDraft]:
        return [file for file in self.files if not file.settled]

    def entries(self, file: FileDraft, labels: tuple[bytes, bytes] = (b"HEAD", b"base")) -> Changes:
        """What the file puts in the tree. Empty while its choice is open, which leaves what git put there."""
        option = file.option or {}
        if not any(entry and entry.oid == TEXT for entry in option.values()):
            return option
        oid = self.merge.repository.write(file.text(labels))
        return {path: Entry(e.mode, oid) if e and e.oid == TEXT else e for path, e in option.items()}

    def tree(self, labels: tuple[bytes, bytes] = (b"HEAD", b"base")) -> str:
        """The candidate if all is settled. Otherwise what a work tree should hold, markers included."""
        changes = {path: entry for file in self.files for path, entry in self.entries(file, labels).items()}
        merge = self.merge
        kept = {stage.path for stage in self.unmerged()} & set(merge.invented_paths)
        return merge.with_entries({path: trees.leaf(merge.repository, merge.tree, path) for path in kept} | changes)

    def unmerged(self) -> list[Stage]:
        """The index entries of what is open. Git gives a directory split none, which would let it pass unnoticed."""
        stages: list[Stage] = []
        for conflict in (file.conflict for file in self.open):
            sides = conflict.sides[conflict.path]
            own = [Stage(conflict.path, n, entry) for n, entry in ((2, sides.head), (3, sides.base)) if entry]
            stages += conflict.stages or own
        return stages

    def reports(self) -> list[FileReport]:
        return [file.report() for file in self.files]
