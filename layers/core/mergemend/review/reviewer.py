"""The reviewer reads the diff in batches, and the evaluator keeps what it can confirm."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import Field

from mergemend.agent import external, roles
from mergemend.agent.briefs import batches, block, prompt, size_of
from mergemend.agent.reading import Reader
from mergemend.agent.rounds import NoVerdict
from mergemend.agent.session import Session
from mergemend.agent.tools import Arguments
from mergemend.agent.workspace import Workspace
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome, Stop
from mergemend.review import brief
from mergemend.review.artifacts import Reading, ReviewBackground, Status
from mergemend.review.ledger import Finding
from mergemend.review.scope import scope
from mergemend.task import Task
from mergemend.text.plain import code

if TYPE_CHECKING:
    from mergemend.agent.model import Client

# The instructions and the tools, and room for the claims when the evaluator gets the same brief.
_FIXED_BYTES = 8_000
_PIECES_A_BATCH = 60
# The two line feeds between pieces, as JSON has them.
_SEPARATOR_BYTES = 4


class Ruling(Arguments):
    id: str
    status: Status


class ReviewAnswer(Arguments):
    summary: str = Field(
        "", description="In a few sentences: what the change does, and whether its issue asks for that."
    )
    findings: list[Finding] = Field(max_length=50)
    rulings: list[Ruling] = []


class Confirmation(Arguments):
    confirmed: list[str]


@dataclass(frozen=True)
class _Piece:
    path: str
    text: str


class Reviewer:
    def __init__(self, repository: Repository, task: Task, background: ReviewBackground, session: Session) -> None:
        self.repository = repository
        self.task = task
        self.background = background
        self.session = session
        commits = {"head": task.head, "ancestor": background.now.ancestor}
        self.reader = Reader(repository, lambda: repository.commit(task.head).tree, commits, background.now.ancestor)

    def read(self) -> tuple[Reading, str]:
        """What the reviewer found and the evaluator confirmed, and the reviewer's summary.

        A file that does not fit the window or the budget is left out of `Reading.read`, and so is never approved.
        """
        room = self.session.config.request_bytes - _FIXED_BYTES
        page = self._discussion(room // 2)
        opening = brief.opening(self.task, self.background, page)
        items = brief.to_rule_on(self.background)
        listed_items = _listed("# To rule on", items) if items else ""
        room -= size_of(opening + listed_items)

        pieces = self._pieces()
        unread = {piece.path for piece in pieces if size_of(piece.text) > room}
        fitting = [piece for piece in pieces if size_of(piece.text) <= room]
        pending = batches(fitting, lambda piece: size_of(piece.text) + _SEPARATOR_BYTES, room, _PIECES_A_BATCH)
        if items and not pending:
            # There is no diff to read, but the earlier items still need a ruling.
            pending = [[]]

        reading = Reading(saw_discussion=page is not None)
        summaries = []
        failure = None
        for n, batch in enumerate(pending):
            parts = [opening, *(piece.text for piece in batch)]
            # Only the first batch is asked to rule on the earlier items.
            to_rule_on = items if n == 0 else {}
            if to_rule_on:
                parts.append(listed_items)
            text = "\n\n".join(parts)
            try:
                answer = self._confirmed(text, self._review(text), to_rule_on)
            except Stop as stop:
                if stop.outcome is Outcome.INFRA:
                    raise
                failure = stop
                unread |= {piece.path for piece in batch}
                continue
            reading.findings += answer.findings
            reading.rulings |= {ruling.id: ruling.status for ruling in answer.rulings}
            summaries.append(answer.summary)
        if failure and not summaries:
            raise failure

        reading.read = sorted({piece.path for piece in pieces} - unread)
        distinct_summaries = dict.fromkeys(filter(None, summaries))
        return reading, self.session.redacted("\n\n".join(distinct_summaries))

    def _discussion(self, room: int) -> str | None:
        """The first page of the discussion, if there is one and it fits."""
        document = self.background.document
        page = document.page() if document else None
        if page and size_of(page) > room:
            return None
        return page

    def _pieces(self) -> list[_Piece]:
        """The diff that this round has to read."""
        patches = scope(self.repository, self.background.now, self.background.before).to_read
        return [_Piece(path, text) for path, patch in patches.items() for text in brief.pieces(path, patch)]

    def _review(self, text: str) -> ReviewAnswer:
        return roles.work(
            self.session,
            externally=lambda: self._review_externally(text),
            with_model=lambda client: self._review_with_model(client, text),
        )

    def _review_externally(self, text: str) -> ReviewAnswer:
        with Workspace.at(self.repository, self.task.head) as workspace:
            external.run_agent(self.session, workspace, f"{prompt(__package__, 'external_reviewer')}\n{text}\n")
            answer = external.output_json(workspace, "review.json", ReviewAnswer)
        if not answer:
            raise Stop(Outcome.UNRESOLVED, "The agent wrote no usable `review.json`.")
        return answer

    def _review_with_model(self, client: "Client", text: str) -> ReviewAnswer:
        from mergemend.agent.conversation import collect
        from mergemend.agent.model import Overflow

        try:
            given = collect(
                client,
                "reviewer",
                prompt(__package__, "reviewer"),
                text,
                self.reader.tools(),
                name="review",
                description="Hand in the review. Call it once.",
                shape=ReviewAnswer,
            )
        except Overflow:
            raise Stop(Outcome.UNRESOLVED, "The diff does not fit the model's context window.") from None
        # A model may hand in several reviews in one reply. The last one counts, with the findings of all.
        findings = [finding for each in given for finding in each.findings]
        return given[-1].model_copy(update={"findings": findings})

    def _confirmed(self, text: str, answer: ReviewAnswer, items: Collection[str]) -> ReviewAnswer:
        """The answer without the claims that the evaluator does not confirm.

        A fix opens the way to an approval, so it has to be confirmed just as a finding has.
        """
        rulings = [ruling for ruling in answer.rulings if ruling.id in items]
        findings = {f"N{n}": finding for n, finding in enumerate(answer.findings, 1)}
        claims = {
            key: f"{each.severity}, {each.path}, line {each.line}: {each.reason[:1_000]}"
            for key, each in findings.items()
        }
        claims |= {ruling.id: "this is fixed" for ruling in rulings if ruling.status == "fixed"}
        confirmed = self._evaluate(text, claims) if claims else ()
        return ReviewAnswer(
            summary=answer.summary,
            findings=[self._redacted(finding) for key, finding in findings.items() if key in confirmed],
            rulings=[ruling for ruling in rulings if ruling.status != "fixed" or ruling.id in confirmed],
        )

    def _redacted(self, finding: Finding) -> Finding:
        redacted = self.session.redacted
        return finding.model_copy(update={"reason": redacted(finding.reason), "path": redacted(finding.path)})

    def _evaluate(self, text: str, claims: dict[str, str]) -> Collection[str]:
        """The keys of the claims that the evaluator confirms. With no evaluator, that is all of them."""
        session = self.session
        if not self.task.settings.agent.evaluator or not session.config.has_evaluator:
            return claims
        text += "\n\n" + _listed("# Claims", claims)
        try:
            confirmed = {each.strip().lower() for each in self._confirm(text).confirmed}
            # A mistyped id would otherwise drop the finding that it meant to confirm.
            if unknown := confirmed - {key.lower() for key in claims}:
                raise NoVerdict(f"It confirmed {code(min(unknown)[:40])}, which is no claim.")
        except NoVerdict as error:
            # Dropping every finding instead would turn a broken evaluator into an approval.
            raise Stop(Outcome.INFRA, session.redacted(f"The evaluator gave no verdict. {error}")) from None
        return [key for key in claims if key.lower() in confirmed]

    def _confirm(self, text: str) -> Confirmation:
        return roles.evaluate(
            self.session,
            externally=lambda: self._confirm_externally(text),
            with_model=lambda client: self._confirm_with_model(client, text),
        )

    def _confirm_externally(self, text: str) -> Confirmation:
        with Workspace.at(self.repository, self.task.head) as workspace:
            external.start_evaluator(self.session, workspace, f"{prompt(__package__, 'external_evaluator')}\n{text}\n")
            confirmation = external.output_json(workspace, "verdict.json", Confirmation)
        if not confirmation:
            raise NoVerdict("It wrote no usable `verdict.json`.")
        return confirmation

    def _confirm_with_model(self, client: "Client", text: str) -> Confirmation:
        from mergemend.agent import evaluator

        return evaluator.ask(client, prompt(__package__, "evaluator"), text, self.reader, Confirmation)


def _listed(label: str, texts: dict[str, str]) -> str:
    return block(label, "\n".join(f"{key}: {text}" for key, text in texts.items()))
