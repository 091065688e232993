"""A resolution in progress: what has been decided about each conflict, and the tree that it makes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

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
    """What has been decided about one conflict. It is plain data, so that the rules stage can hand it to the agent."""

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
        """Whether rules alone decided it: not if it holds an agent's work, from this run or an earlier one."""
        return bool(self.by) and AGENT not in self.by and REUSE not in self.by


@dataclass
class FileDraft:
    """One conflict, and what has been decided about it so far."""

    conflict: Conflict
    decision: Decision = field(default_factory=Decision)

    @property
    def hunks(self) -> tuple[Hunk, ...]:
        return self.conflict.regions.hunks if self.conflict.regions else ()

    @property
    def regions(self) -> Regions:
        """The conflict's regions, with the edits that were made outside the hunks."""
        clean = self.conflict.regions.clean if self.conflict.regions else (b"",)
        return Regions(tuple(self.decision.edited.get(n, run) for n, run in enumerate(clean)), self.hunks)

    @property
    def open_hunks(self) -> list[int]:
        return [n for n in range(len(self.hunks)) if n not in self.decision.texts]

    @property
    def option(self) -> Changes | None:
        """The entries that were chosen, or None while a choice is still open."""
        if self.decision.whole is not None:
            return dict(self.decision.whole)
        return self.conflict.options.get(self.decision.choice or "merge")

    @property
    def settled(self) -> bool:
        if self.option is None:
            return False
        if not _uses_text(self.option):
            return True
        return bool(self.decision.by) and not self.open_hunks

    def credit(self, who: str) -> None:
        if who not in self.decision.by:
            self.decision.by.append(who)

    def text(self, labels: tuple[bytes, bytes] = (b"HEAD", b"base"), base_first: bool = False) -> bytes:
        """The file as it stands, with markers around each open hunk."""
        regions = self.regions
        ending = lines.usual_ending(regions.taking("head"))
        first_label, second_label = labels

        def marked(hunk: Hunk) -> bytes:
            first, second = (hunk.base, hunk.head) if base_first else (hunk.head, hunk.base)
            parts = [b"<<<<<<< " + first_label, first, b"=======", second, b">>>>>>> " + second_label + ending]
            return lines.concatenate(parts, ending)

        texts = self.decision.texts
        return regions.join(texts[n] if n in texts else marked(hunk) for n, hunk in enumerate(self.hunks))

    def report(self) -> FileReport:
        by = self.decision.by
        rules = tuple(who.removeprefix("rule:") for who in by if who != AGENT)
        report = FileReport(self.conflict.name, self.conflict.kind.value, rules=rules, hunks=len(self.hunks))
        if self.settled:
            return replace(report, resolved_by=AGENT if AGENT in by else by[0])
        starts = start_lines(self.regions, [hunk.head for hunk in self.hunks])
        return replace(report, open_lines=tuple(starts[n] for n in self.open_hunks), cause=self.decision.cause)


def _uses_text(option: Changes) -> bool:
    """Whether the option puts the text that comes out of the hunks at any path."""
    return any(entry and entry.oid == TEXT for entry in option.values())


def start_lines(regions: Regions, texts: Sequence[bytes]) -> list[int]:
    """The line on which each hunk starts, when the hunks hold the given texts."""
    starts = []
    line = 1
    for run, text in zip(regions.clean, texts, strict=False):
        line += run.count(b"\n")
        starts.append(line)
        line += text.count(b"\n")
    return starts


def _index_stages(conflict: Conflict) -> tuple[Stage, ...]:
    """A conflict's index entries. Git gives a directory split none, which would let it pass unnoticed."""
    if conflict.stages:
        return conflict.stages
    sides = conflict.sides[conflict.path]
    numbered = {2: sides.head, 3: sides.base}
    return tuple(Stage(conflict.path, number, entry) for number, entry in numbered.items() if entry)


class Draft:
    """A merge, with a FileDraft for each of its conflicts."""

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
        if not _uses_text(option):
            return option
        oid = self.merge.repository.write(file.text(labels))
        written = {path: Entry(entry.mode, oid) for path, entry in option.items() if entry and entry.oid == TEXT}
        return {**option, **written}

    def tree(self, labels: tuple[bytes, bytes] = (b"HEAD", b"base")) -> str:
        """The candidate if all is settled. Otherwise what a work tree should hold, markers included."""
        changes = {path: entry for file in self.files for path, entry in self.entries(file, labels).items()}
        merge = self.merge
        # A `path~LABEL` stays for as long as its conflict is open.
        still_invented = {stage.path for stage in self.unmerged()} & set(merge.invented_paths)
        kept = {path: trees.leaf(merge.repository, merge.tree, path) for path in still_invented}
        return merge.with_entries(kept | changes)

    def unmerged(self) -> list[Stage]:
        """The index entries of the conflicts that are open."""
        return [stage for file in self.open for stage in _index_stages(file.conflict)]

    def reports(self) -> list[FileReport]:
        return [file.report() for file in self.files]
