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
    items = []
    for n, file in enumerate(draft.files):
        if not file.settled:
            items += [Item(n)] if file.option is None or not file.open_hunks else []
            items += [Item(n, hunk) for hunk in file.open_hunks]
    return items


def preamble(task: Task, feedback: str = "") -> list[str]:
    parts = [
        *instructions(task, shorten(feedback, 6_000)),
        f"# Untrusted data\nHead: {code(task.head_name)}. Base: {code(task.base_name)}.",
    ]
    if task.title or task.description:
        parts.append(block("Pull request", f"{task.title}\n\n{shorten(task.description, 1_200)}".strip()))
    if task.discussion:
        parts.append(block("Discussion", task.discussion))
    return parts


class FileBrief:
    def __init__(self, merge: Merge, file: FileDraft) -> None:
        self.merge = merge
        self.file = file
        self.regions = file.regions
        self.codec = Codec([self.regions.taking(side) for side in SIDES])

    @cached_property
    def _head(self) -> tuple[bytes, list[bytes], list[int], list[int]]:
        """The file with the head in every hunk, its lines, and each hunk's line and offset in it."""
        text = self.regions.taking("head")
        offsets, offset = [], 0
        for run, hunk in zip(self.regions.clean, self.regions.hunks, strict=False):
            offsets.append(offset + len(run))
            offset += len(run) + len(hunk.head)
        return text, lines.split(text), start_lines(self.regions, [h.head for h in self.regions.hunks]), offsets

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
        merge, path = self.merge, self.file.conflict.path
        tip, other = (merge.head, merge.base) if side == "head" else (merge.base, merge.head)
        text = trees.content_at(merge.repository, merge.tree_of(side), path)
        spans, position = [], 0
        for hunk in self.regions.hunks[:_MOST_SPANS]:
            own = hunk.side(side)
            if own.strip() and (at := (b"\n" + text).find(b"\n" + own, position)) >= 0:
                first, position = text.count(b"\n", 0, at) + 1, at
                spans.append((first, first + len(lines.split(own)) - 1))
        found = history.blame(merge.repository, tip, other, path, spans) if spans else []
        paths = list(self.file.conflict.sides)[:_MOST_SPANS]
        return (found or history.log(merge.repository, tip, other, paths, _COMMITS_A_SIDE))[:_COMMITS_A_SIDE]

    def item(self, item: Item) -> str:
        return "\n".join(self._choice(item) if item.hunk is None else self._hunk(item, item.hunk))

    def _hunk(self, item: Item, n: int) -> Iterator[str]:
        text, all_lines, starts, offsets = self._head
        hunk, decision, show = self.regions.hunks[n], self.file.decision, self.codec.show
        yield f"### Hunk {item.id}, line {starts[n]}"
        before, after = (lines.split(self.regions.clean[k]) for k in (n, n + 1))
        before, after = before[-_CONTEXT_LINES:], after[:_CONTEXT_LINES]
        around = definitions.enclosing(self.file.conflict.path, text, offsets[n])
        if above := [all_lines[number - 1].rstrip() + b"\n" for number in around if number < starts[n] - len(before)]:
            yield block("inside", shorten(show(b"".join(above)), 400))
        yield block("before", shorten(show(b"".join(before)), 600))
        yield from self._sides(hunk)
        yield block("after", shorten(show(b"".join(after)), 600))
        if n in decision.texts:
            yield block("last attempt", shorten(show(decision.texts[n]), _WHOLE_HUNK_BYTES))
        elif n in decision.suggestions:
            yield block("suggestion (a mechanical merge, unchecked)", show(decision.suggestions[n]))

    def _sides(self, hunk: Hunk) -> list[str]:
        show = self.codec.show
        whole = [block(side, show(hunk.side(side))) for side in ("head", "ancestor", "base")]
        if sum(map(len, whole)) <= _WHOLE_HUNK_BYTES:
            return whole
        changes = [
            block(
                f"{side}, as a diff from the ancestor", show(diff.unified(lines.split(hunk.ancestor), lines.split(new)))
            )
            for side, new in (("head", hunk.head), ("base", hunk.base))
        ]
        return [whole[1], *(min(pair, key=len) for pair in zip(whole[::2], changes, strict=True))]

    def _choice(self, item: Item) -> Iterator[str]:
        conflict, repository = self.file.conflict, self.merge.repository
        yield f"### Choice {item.id}"
        for name, option in conflict.options.items():
            kept = [
                code(path) + ("" if entry.oid == TEXT else f" (mode {entry.mode:o}, id {entry.oid[:10]})")
                for path, entry in option.items()
                if entry
            ]
            yield f"- {code(name)} leaves {shorten(', '.join(kept), 400) or 'no file'}"
        sides = conflict.sides[conflict.path]
        if self.file.decision.choice:
            yield f"The last attempt chose {code(self.file.decision.choice)}."
        if conflict.regions and sides.ancestor and len(sides.present) == 1:
            old, new = (lines.split(trees.content(repository, entry)) for entry in (sides.ancestor, *sides.present))
            change = diff.unified(old, new)
            label = f"What the {'head' if sides.head else 'base'} changed in it"
            yield block(label, shorten(lines.readable(change), _WHOLE_HUNK_BYTES))
        for side, entry in (("head", sides.head), ("base", sides.base)):
            if entry and entry.mode == trees.SYMLINK:
                yield f"The {side}'s link points to {code(repository.read(entry.oid)[:300])}."


class Brief:
    def __init__(self, draft: Draft, task: Task) -> None:
        self.task = task
        self.files = [FileBrief(draft.merge, file) for file in draft.files]
        self._overview = list(_overview(draft))

    def render(self, items: Sequence[Item], feedback: str = "") -> str:
        parts = [*preamble(self.task, feedback), *self._overview]
        for n, item in enumerate(items):
            if not n or items[n - 1].file != item.file:
                parts.append(self.files[item.file].heading)
            parts.append(self.files[item.file].item(item))
        return "\n\n".join(parts)


def _overview(draft: Draft) -> Iterator[str]:
    merge = draft.merge
    settled = [
        f"{code(file.conflict.path)} {' '.join(Item(n, k).id for k in sorted(file.decision.texts)[:_MOST_SETTLED])}"
        f" ({', '.join(file.decision.by)})"
        for n, file in enumerate(draft.files)
        if file.decision.by
    ]
    if settled:
        more = f", and {len(settled) - _MOST_SETTLED} more files" if len(settled) > _MOST_SETTLED else ""
        yield f"Hunks that rules have settled: {'; '.join(settled[:_MOST_SETTLED])}{more}."
    if merge.squash:
        yield "The base holds the head's earlier commits as a squash. The ancestor shown is that squash."
    # Judged with both sides of each open hunk in place, so that a use in either is seen.
    both = {
        path: trees.Entry(entry.mode, merge.repository.write(_with_uses(file)))
        for file in draft.files
        for path, entry in (file.option or {}).items()
        if entry and entry.oid == TEXT
    }
    if found := dangling.check(merge, merge.with_entries(both)):
        listed = (f"- {code(notice.path)}, near line {notice.line}: {notice.detail}" for notice in found)
        yield "Dangling references:\n" + "\n".join(listed)


def _with_uses(file: FileDraft) -> bytes:
    texts = file.decision.texts
    return file.regions.join(texts.get(n, lines.concatenate([h.head, h.base], b"\n")) for n, h in enumerate(file.hunks))
