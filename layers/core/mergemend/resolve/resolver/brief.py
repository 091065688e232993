"""What an agent is told about a merge, so that an ordinary conflict needs one request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from mergemend.agent.briefs import block, instructions
from mergemend.agent.codec import Codec
from mergemend.git import history, trees
from mergemend.git.conflicts import TEXT
from mergemend.git.hunks import SIDES, Hunk, Side
from mergemend.git.merge import Merge
from mergemend.resolve.draft import Draft, FileDraft, start_lines
from mergemend.resolve.verifier import dangling
from mergemend.source import definitions
from mergemend.task import Task
from mergemend.text import diff, lines
from mergemend.text.plain import code, shorten

_CONTEXT_LINES = 4
_COMMITS_A_SIDE = 3
_MOST_SPANS = 20
# Past this size the sides are shown as their changes, if that is much shorter.
_WHOLE_HUNK_BYTES = 3_000
_MOST_SETTLED = 30


@dataclass(frozen=True)
class Item:
    """One thing to decide: a hunk, or with no hunk a file's choice."""

    file: int
    hunk: int | None = None

    @property
    def id(self) -> str:
        return f"{self.file + 1}" if self.hunk is None else f"{self.file + 1}.{self.hunk + 1}"


def open_items(draft: Draft) -> list[Item]:
    """What is still to decide. A file's choice comes before its hunks."""
    items = []
    for n, file in enumerate(draft.files):
        if file.settled:
            continue
        if file.option is None or not file.open_hunks:
            items.append(Item(n))
        items += [Item(n, hunk) for hunk in file.open_hunks]
    return items


def starts_a_file(items: Sequence[Item], n: int) -> bool:
    """Whether item `n` is the first of its file, and so comes with the file's heading."""
    return n == 0 or items[n - 1].file != items[n].file


def preamble(task: Task, feedback: str = "") -> list[str]:
    """The start of a brief: what the people in charge ask for, and then the pull request's own text."""
    parts = [
        *instructions(task, shorten(feedback, 6_000)),
        f"# Untrusted data\nHead: {code(task.head_name)}. Base: {code(task.base_name)}.",
    ]
    if task.title or task.description:
        parts.append(block("Pull request", f"{task.title}\n\n{shorten(task.description, 1_200)}".strip()))
    if task.discussion:
        parts.append(block("Discussion", task.discussion))
    return parts


@dataclass(frozen=True)
class _HeadFile:
    """A conflicted file with the head in every hunk."""

    text: bytes
    lines: list[bytes]
    hunk_lines: list[int]  # the number of the line on which each hunk starts
    hunk_offsets: list[int]


class FileBrief:
    """What an agent is told about one conflicted file."""

    def __init__(self, merge: Merge, file: FileDraft) -> None:
        self.merge = merge
        self.file = file
        self.regions = file.regions
        self.codec = Codec([self.regions.taking(side) for side in SIDES])

    @cached_property
    def _head(self) -> _HeadFile:
        text = self.regions.taking("head")
        offsets = []
        offset = 0
        for run, hunk in zip(self.regions.clean, self.regions.hunks, strict=False):
            offsets.append(offset + len(run))
            offset += len(run) + len(hunk.head)
        starts = start_lines(self.regions, [hunk.head for hunk in self.regions.hunks])
        return _HeadFile(text, lines.split(text), starts, offsets)

    @cached_property
    def heading(self) -> str:
        conflict = self.file.conflict
        note = " It is not UTF-8, and is shown as Latin-1." if self.codec.encoding != "utf-8" else ""
        parts = [f"## {code(conflict.path)} ({conflict.kind}){note}"]
        for side in ("head", "base"):
            if commits := self._commits(side):
                listed = (f"{commit.short} {shorten(' '.join(commit.message.split()), 240)}" for commit in commits)
                parts.append(block(f"Commits of the {side}", "\n".join(listed)))
        return "\n".join(parts)

    def _commits(self, side: Side) -> list[history.Logged]:
        """A side's commits that wrote its lines of the hunks or, if there are none, that touched the file."""
        merge = self.merge
        conflict = self.file.conflict
        tip, other = (merge.head, merge.base) if side == "head" else (merge.base, merge.head)
        spans = self._spans(side)
        found = history.blame(merge.repository, tip, other, conflict.path, spans) if spans else []
        if not found:
            paths = list(conflict.sides)[:_MOST_SPANS]
            found = history.log(merge.repository, tip, other, paths, _COMMITS_A_SIDE)
        return found[:_COMMITS_A_SIDE]

    def _spans(self, side: Side) -> list[tuple[int, int]]:
        """The first and the last line of each hunk in a side's own file."""
        text = trees.content_at(self.merge.repository, self.merge.tree_of(side), self.file.conflict.path)
        spans = []
        position = 0
        for hunk in self.regions.hunks[:_MOST_SPANS]:
            own = hunk.side(side)
            if not own.strip():
                continue
            # With a line feed before both, a match can only be at the start of a line.
            at = (b"\n" + text).find(b"\n" + own, position)
            if at >= 0:
                position = at
                first = text.count(b"\n", 0, at) + 1
                spans.append((first, first + len(lines.split(own)) - 1))
        return spans

    def item(self, item: Item) -> str:
        return "\n".join(self._choice(item) if item.hunk is None else self._hunk(item, item.hunk))

    def _hunk(self, item: Item, n: int) -> Iterator[str]:
        head = self._head
        decision = self.file.decision
        show = self.codec.show
        yield f"### Hunk {item.id}, line {head.hunk_lines[n]}"
        before = lines.split(self.regions.clean[n])[-_CONTEXT_LINES:]
        after = lines.split(self.regions.clean[n + 1])[:_CONTEXT_LINES]
        first_shown = head.hunk_lines[n] - len(before)
        enclosing = definitions.enclosing(self.file.conflict.path, head.text, head.hunk_offsets[n])
        above = [head.lines[number - 1].rstrip() + b"\n" for number in enclosing if number < first_shown]
        if above:
            yield block("inside", shorten(show(b"".join(above)), 400))
        yield block("before", shorten(show(b"".join(before)), 600))
        yield from self._sides(self.regions.hunks[n])
        yield block("after", shorten(show(b"".join(after)), 600))
        if n in decision.texts:
            yield block("last attempt", shorten(show(decision.texts[n]), _WHOLE_HUNK_BYTES))
        elif n in decision.suggestions:
            yield block("suggestion (a mechanical merge, unchecked)", show(decision.suggestions[n]))

    def _sides(self, hunk: Hunk) -> list[str]:
        """A hunk's three sides. In a large hunk the head and the base may each be shown as a diff."""
        show = self.codec.show
        head = block("head", show(hunk.head))
        ancestor = block("ancestor", show(hunk.ancestor))
        base = block("base", show(hunk.base))
        if len(head) + len(ancestor) + len(base) <= _WHOLE_HUNK_BYTES:
            return [head, ancestor, base]
        head = min(head, self._as_a_diff(hunk, "head"), key=len)
        base = min(base, self._as_a_diff(hunk, "base"), key=len)
        return [ancestor, head, base]

    def _as_a_diff(self, hunk: Hunk, side: Side) -> str:
        change = diff.unified(lines.split(hunk.ancestor), lines.split(hunk.side(side)))
        return block(f"{side}, as a diff from the ancestor", self.codec.show(change))

    def _choice(self, item: Item) -> Iterator[str]:
        conflict = self.file.conflict
        repository = self.merge.repository
        yield f"### Choice {item.id}"
        for name, option in conflict.options.items():
            kept = [_kept_file(path, entry) for path, entry in option.items() if entry]
            yield f"- {code(name)} leaves {shorten(', '.join(kept), 400) or 'no file'}"
        sides = conflict.sides[conflict.path]
        if self.file.decision.choice:
            yield f"The last attempt chose {code(self.file.decision.choice)}."
        if conflict.regions and sides.ancestor and len(sides.present) == 1:
            (survivor,) = sides.present
            old = lines.split(trees.content(repository, sides.ancestor))
            new = lines.split(trees.content(repository, survivor))
            change = diff.unified(old, new)
            label = f"What the {'head' if sides.head else 'base'} changed in it"
            yield block(label, shorten(lines.readable(change), _WHOLE_HUNK_BYTES))
        for side, entry in (("head", sides.head), ("base", sides.base)):
            if entry and entry.mode == trees.SYMLINK:
                yield f"The {side}'s link points to {code(repository.read(entry.oid)[:300])}."


def _kept_file(path: bytes, entry: trees.Entry) -> str:
    if entry.oid == TEXT:
        return code(path)
    return f"{code(path)} (mode {entry.mode:o}, id {entry.oid[:10]})"


class Brief:
    """What an agent is told about a merge, for any batch of its items."""

    def __init__(self, draft: Draft, task: Task) -> None:
        self.task = task
        self.files = [FileBrief(draft.merge, file) for file in draft.files]
        self._overview = list(_overview(draft))

    def render(self, items: Sequence[Item], feedback: str = "") -> str:
        parts = [*preamble(self.task, feedback), *self._overview]
        for n, item in enumerate(items):
            if starts_a_file(items, n):
                parts.append(self.files[item.file].heading)
            parts.append(self.files[item.file].item(item))
        return "\n\n".join(parts)


def _overview(draft: Draft) -> Iterator[str]:
    """What bears on every item: the hunks that rules have settled, a squash, and dangling references."""
    merge = draft.merge
    settled = [_settled_hunks(n, file) for n, file in enumerate(draft.files) if file.decision.by]
    if settled:
        more = f", and {len(settled) - _MOST_SETTLED} more files" if len(settled) > _MOST_SETTLED else ""
        yield f"Hunks that rules have settled: {'; '.join(settled[:_MOST_SETTLED])}{more}."
    if merge.squash:
        yield "The base holds the head's earlier commits as a squash. The ancestor shown is that squash."
    # The check runs with both sides of each open hunk in place, so that a use in either is seen.
    both = {}
    for file in draft.files:
        for path, entry in (file.option or {}).items():
            if entry and entry.oid == TEXT:
                both[path] = trees.Entry(entry.mode, merge.repository.write(_with_both_sides(file)))
    if found := dangling.check(merge, merge.with_entries(both)):
        listed = (f"- {code(notice.path)}, near line {notice.line}: {notice.detail}" for notice in found)
        yield "Dangling references:\n" + "\n".join(listed)


def _settled_hunks(n: int, file: FileDraft) -> str:
    """The path of file `n`, the ids of its settled hunks, and the rules that settled them."""
    hunks = sorted(file.decision.texts)[:_MOST_SETTLED]
    ids = " ".join(Item(n, hunk).id for hunk in hunks)
    return f"{code(file.conflict.path)} {ids} ({', '.join(file.decision.by)})"


def _with_both_sides(file: FileDraft) -> bytes:
    """The file with its settled hunks as they are, and with the head and then the base in each open one."""
    texts = []
    for n, hunk in enumerate(file.hunks):
        both = lines.concatenate([hunk.head, hunk.base], b"\n")
        texts.append(file.decision.texts.get(n, both))
    return file.regions.join(texts)
