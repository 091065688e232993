"""The built-in resolver: batches of conflicts, a conversation for each, and the verifier's checks inside the loop."""

from typing import Any

from mergemend.agent.briefs import batches, describe, prompt, size_of
from mergemend.agent.conversation import converse, decline_tool, fell_short
from mergemend.agent.model import Client, Overflow
from mergemend.agent.rounds import Rejected
from mergemend.agent.tools import Tool
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve.draft import Draft
from mergemend.resolve.resolver.brief import Brief, Item, open_items, starts_a_file
from mergemend.resolve.resolver.editor import Editor, Resolution, Summary
from mergemend.resolve.resolver.proposal import Proposal
from mergemend.resolve.resolver.reading import merge_reader
from mergemend.resolve.verifier import violations
from mergemend.results import Diagnostic
from mergemend.task import Task
from mergemend.text.plain import code

# The instructions and the tools, with room for the headings of a few files.
_FIXED_BYTES = 6_000
# More would not fit in one reply.
_ITEMS_A_BATCH = 30


class Resolver:
    """One resolver serves all rounds, so that an attempt amends the draft that the last one left."""

    def __init__(self, draft: Draft, task: Task, client: Client) -> None:
        self.draft = draft
        self.task = task
        self.client = client
        self.brief = Brief(draft, task)
        self.editor = Editor(draft, self.brief)
        self.items = open_items(draft)
        self.summaries: dict[Item, Summary] = {}

    def attempt(self, feedback: str) -> Proposal:
        """Settle the items of the files that the feedback names, or all items if it names none."""
        named = [item for item in self.items if code(self.draft.files[item.file].conflict.name) in feedback]
        pending = self._batches(named or self.items, feedback)
        while pending:
            batch = pending.pop(0)
            try:
                summary = _Batch(self, batch).run(feedback)
            except Overflow:
                if len(batch) == 1:
                    raise self._too_large(batch[0]) from None
                half = len(batch) // 2
                pending = [batch[:half], batch[half:], *pending]
            else:
                self.summaries |= dict.fromkeys(batch, summary)
        return self._proposal()

    def _proposal(self) -> Proposal:
        # The items of a batch share one summary, which is shown once.
        summaries = {id(summary): summary for summary in self.summaries.values()}.values()
        parts = [summary.markdown() for summary in summaries]
        if self.editor.reasons:
            parts.append("**Edits outside the hunks:**\n\n" + "\n".join(dict.fromkeys(self.editor.reasons)))
        redacted = self.client.session.redacted
        translation = "\n\n".join(summary.translation for summary in summaries).strip()
        return Proposal(self.draft.tree(), redacted("\n\n".join(parts)), redacted(translation))

    def _batches(self, items: list[Item], feedback: str) -> list[list[Item]]:
        """The items in batches that each fit in a request. Raises Stop if one cannot, or the budget is too small."""
        session = self.client.session
        room = session.config.request_bytes - _FIXED_BYTES - size_of(self.brief.render([], feedback))
        sizes = {}
        for n, item in enumerate(items):
            file = self.brief.files[item.file]
            heading = file.heading if starts_a_file(items, n) else ""
            sizes[item] = size_of(f"{heading}\n\n{file.item(item)}")
            if sizes[item] > room:
                raise self._too_large(item)
        found = batches(items, lambda item: sizes[item], room, _ITEMS_A_BATCH)
        if len(found) > session.budget.requests - session.usage.requests:
            reason = f"It needs {len(found)} more model requests, and the budget is {session.budget.requests} in all."
            raise Stop(Outcome.UNRESOLVED, reason)
        return found

    def _too_large(self, item: Item) -> Stop:
        where = code(self.draft.files[item.file].conflict.path)
        tokens = self.client.session.config.context_tokens
        reason = (
            f"A conflict in {where} is too large for the model's context window (set to {tokens:,} tokens) or reply."
        )
        return Stop(Outcome.UNRESOLVED, reason)


class _Batch:
    """One conversation. It goes on until its items are settled and summarised, and the verifier accepts them."""

    def __init__(self, resolver: Resolver, items: list[Item]) -> None:
        self.resolver = resolver
        self.draft = resolver.draft
        self.items = items
        self.summary: Summary | None = None
        self.violations: list[Diagnostic] = []
        self.accepted = False

    def run(self, feedback: str) -> Summary:
        resolver = self.resolver
        reader = merge_reader(self.draft.merge, self.draft.tree)
        tools: list[Tool[Any]] = [
            Tool("resolve", "Settle hunks and choices by id. A later call amends it.", Resolution, self._resolve),
            decline_tool(resolver.client.session),
            *reader.tools(),
        ]
        brief = resolver.brief.render(self.items, feedback)
        if language := resolver.task.settings.agent.second_language:
            brief = f"Add a translation of the whole summary into {language}.\n\n{brief}"
        try:
            converse(resolver.client, "resolver", prompt(__package__, "resolver"), brief, tools, lambda: self.accepted)
        except Stop as stop:
            if self.violations and fell_short(stop):
                raise Rejected(self.violations) from None
            wanted = list(dict.fromkeys(resolver.editor.out_of_reach))[:5]
            if wanted:
                stop.reason += f"\n\nIt wanted to change {', '.join(map(code, wanted))}, which did not conflict."
            raise
        assert self.summary
        return self.summary

    def _resolve(self, given: Resolution) -> str:
        self.accepted = False
        self.resolver.editor.apply(given)
        self.summary = given.summary or self.summary
        still_open = set(open_items(self.draft))
        problems = [f"Still open: {item.id}." for item in self.items if item in still_open]
        self.violations = self._check()
        problems += [describe(violation) for violation in self.violations]
        if not self.summary:
            problems.append("The summary is missing.")
        self.accepted = not problems
        return "Accepted." if self.accepted else "Applied, but not done.\n" + "\n".join(problems)

    def _check(self) -> list[Diagnostic]:
        """The violations in the files that are settled so far."""
        settings = self.resolver.task.settings
        secrets = self.resolver.client.session.config.secrets()
        found: list[Diagnostic] = []
        for file in self.draft.files:
            if file.settled:
                found += violations.check(self.draft.merge, file.conflict, self.draft.entries(file), settings, secrets)
        return found
