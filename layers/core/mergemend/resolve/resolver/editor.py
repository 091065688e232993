"""The tools with which the built-in agent changes a draft."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from mergemend.agent.reading import tree_path
from mergemend.agent.tools import Arguments, Refused
from mergemend.git.hunks import Hunk
from mergemend.resolve import machine_made
from mergemend.resolve.draft import AGENT, Draft
from mergemend.resolve.resolver.brief import Brief, Item
from mergemend.text import lines
from mergemend.text.plain import code


class ItemAnswer(Arguments):
    id: str
    take: str | None = Field(
        None, description="Hunk: head, base, head+base, base+head, ancestor or suggestion. Choice: one that it lists."
    )
    text: str | None = Field(None, description="Instead of take: the hunk's whole new text, without before and after.")


class OutsideEdit(Arguments):
    path: str
    old: str = Field(min_length=1)
    new: str
    reason: str = Field(min_length=1)
    occurrence: int | None = Field(None, ge=1, description="Which one, if old occurs more than once.")


class Summary(Arguments):
    root_cause: str = Field(
        min_length=1, description="Name the base commit or pull request that the head collided with."
    )
    kind: Literal["textual", "semantic"]
    explanation: str = Field(min_length=1, description="What was kept and why. If semantic, add a short code block.")
    depends_on: str = Field(min_length=1)
    not_verified: str = Field(min_length=1)
    translation: str = Field("", description="Only if the brief asks for one.")

    def markdown(self) -> str:
        parts = {
            "Root cause": self.root_cause,
            f"A {self.kind} conflict": self.explanation,
            "It depends on": self.depends_on,
            "Not verified": self.not_verified,
        }
        paragraphs = []
        for title, text in parts.items():
            # A fence has to start its line.
            separator = "\n" if text.lstrip().startswith("```") else " "
            paragraphs.append(f"**{title}:**{separator}{text.strip()}")
        return "\n\n".join(paragraphs)


class Resolution(Arguments):
    items: list[ItemAnswer] = []
    edits: list[OutsideEdit] = Field(
        [], description="Only if needed: replace text outside the hunks of a conflicted file."
    )
    summary: Summary | None = None


class Editor:
    def __init__(self, draft: Draft, brief: Brief) -> None:
        self.draft = draft
        self.brief = brief
        self.reasons: list[str] = []  # for the edits outside the hunks
        self.out_of_reach: list[str] = []  # the paths that the agent tried to edit, and may not
        settings = brief.task.settings
        self._files = {
            n: file
            for n, file in enumerate(draft.files)
            if not machine_made.classify(draft.merge, file.conflict, settings)
        }
        items = []
        for n, file in self._files.items():
            items.append(Item(n))
            items += [Item(n, hunk) for hunk in range(len(file.hunks))]
        self._items = {item.id: item for item in items}

    def apply(self, resolution: Resolution) -> None:
        """Apply all of a resolution to the draft or, if any part is refused, none of it."""
        before = [file.decision for file in self.draft.files]
        for file in self.draft.files:
            old = file.decision
            file.decision = replace(old, texts=dict(old.texts), edited=dict(old.edited), by=list(old.by))
        try:
            for answer in resolution.items:
                self._answer(answer)
            for edit in resolution.edits:
                self._edit(edit)
        except Refused as refusal:
            for file, decision in zip(self.draft.files, before, strict=True):
                file.decision = decision
            raise Refused(f"{refusal} Nothing in this call was applied.") from None
        self.reasons += [f"- {code(edit.path)}: {edit.reason}" for edit in resolution.edits]

    def _answer(self, answer: ItemAnswer) -> None:
        item = self._items.get(answer.id)
        if not item:
            raise Refused(f"there is no item {answer.id}.")
        file = self._files[item.file]
        if item.hunk is None:
            if answer.take not in file.conflict.options:
                raise Refused(f"item {item.id} takes one of: {', '.join(file.conflict.options)}.")
            file.decision.choice = answer.take
            file.decision.whole = None
        elif answer.take and answer.text:
            raise Refused(f"give hunk {item.id} either take or text.")
        elif answer.take or answer.text is None:
            file.decision.texts[item.hunk] = self._taken(item, item.hunk, answer.take)
        else:
            file.decision.texts[item.hunk] = self._written(item, item.hunk, answer.text)
        file.credit(AGENT)

    def _taken(self, item: Item, n: int, take: str | None) -> bytes:
        """The text of hunk `n` when the agent takes a side, both sides or the suggestion."""
        file = self._files[item.file]
        hunk = file.hunks[n]
        if take == "suggestion" and n in file.decision.suggestions:
            return file.decision.suggestions[n]
        if take not in ("head", "base", "head+base", "base+head", "ancestor"):
            raise Refused(f"hunk {item.id} needs text, or a take of head, base, head+base, base+head or ancestor.")
        first, *rest = [getattr(hunk, side) for side in take.split("+")]
        if first:
            # A byte-order mark belongs only at the start.
            rest = [part.removeprefix(lines.BOM) for part in rest]
        return lines.concatenate([first, *rest], self.brief.files[item.file].codec.ending)

    def _written(self, item: Item, n: int, text: str) -> bytes:
        """The text that the agent wrote for hunk `n`, with the file's encoding, line endings and byte-order mark."""
        file = self._files[item.file]
        codec = self.brief.files[item.file].codec
        hunk = file.hunks[n]
        ends_the_file = n == len(file.hunks) - 1 and not file.regions.clean[-1]
        needs_an_ending = not ends_the_file or _both_ended(hunk)
        if text and not text.endswith("\n") and needs_an_ending:
            text += "\n"
        data = codec.encode(text, hunk.ancestor + hunk.base + hunk.head)
        if _keeps_byte_order_mark(hunk):
            return lines.BOM + data.removeprefix(lines.BOM)
        return data

    def _edit(self, edit: OutsideEdit) -> None:
        path = tree_path(edit.path)
        number = next((n for n, file in self._files.items() if file.conflict.name == lines.readable(path)), None)
        if number is None or not self._files[number].conflict.regions:
            self.out_of_reach.append(edit.path)
            raise Refused(f"{edit.path} is not a conflicted text file. If the merge needs that change, decline.")
        file = self._files[number]
        codec = self.brief.files[number].codec
        clean = file.regions.clean
        pattern = codec.pattern(edit.old)
        found = [(n, match) for n, run in enumerate(clean) for match in pattern.finditer(run)]
        occurrence = edit.occurrence or 1
        is_ambiguous = len(found) > 1 and not edit.occurrence
        if occurrence > len(found) or is_ambiguous:
            raise Refused(f"old occurs {len(found)} times outside the hunks of {edit.path}.")
        n, match = found[occurrence - 1]
        file.decision.edited[n] = codec.replace(match, edit.new)
        file.credit(AGENT)


def _both_ended(hunk: Hunk) -> bool:
    return all(side.endswith(b"\n") for side in (hunk.head, hunk.base) if side)


def _keeps_byte_order_mark(hunk: Hunk) -> bool:
    """Whether the merged hunk starts with the mark. A side that added or removed it decides."""
    in_ancestor = hunk.ancestor.startswith(lines.BOM)
    in_head = hunk.head.startswith(lines.BOM)
    in_base = hunk.base.startswith(lines.BOM)
    return in_base if in_head == in_ancestor else in_head
