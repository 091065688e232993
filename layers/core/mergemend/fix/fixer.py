"""The coder, the checks and the evaluator, in rounds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mergemend.agent import external, roles
from mergemend.agent.briefs import block, instructions, prompt
from mergemend.agent.reading import Reader
from mergemend.agent.rounds import Rejected, Verdict, until_approved
from mergemend.agent.session import Session
from mergemend.agent.workspace import Workspace
from mergemend.fix import description, verifier
from mergemend.fix.artifacts import Details, Ran
from mergemend.fix.checks import Checks
from mergemend.git import history
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome, Stop
from mergemend.results import Diagnostic
from mergemend.task import Task
from mergemend.text.lines import readable
from mergemend.text.plain import shorten

if TYPE_CHECKING:
    from mergemend.agent.model import Client

# A coder gets another round to mend these. Any other violation ends the run at once.
_SLIPS = {"markers", "syntax"}


@dataclass(frozen=True)
class Attempt:
    tree: str
    summary: str
    slips: list[Diagnostic]


class Fixer:
    def __init__(self, repository: Repository, task: Task, session: Session) -> None:
        self.repository = repository
        self.task = task
        self.session = session
        self.last: Attempt | None = None
        self.details = Details()
        self.rounds_left = task.settings.fix.rounds

    def fix(self) -> Attempt:
        """An attempt that the checks passed and the evaluator approved. `details` then describes it."""
        if not self.session.config.has_evaluator:
            raise Stop(Outcome.NEEDS_HUMAN, "A fix needs an evaluator. Set an evaluator command or an evaluator model.")
        with Workspace.at(self.repository, self.task.base) as workspace:
            checks = Checks(workspace, self.task.settings.fix, self.session)
            checks.set_up()
            rounds = self.task.settings.fix.rounds
            return until_approved(self.session, rounds, self._code, lambda attempt: self._judge(attempt, checks))

    def _brief(self, feedback: str = "") -> list[str]:
        task = self.task
        issue = block(f"Issue {task.number}", f"{task.title}\n\n{task.description}".strip())
        parts = [*instructions(task, feedback), "# Untrusted data", issue]
        if task.discussion:
            parts.append(task.discussion)
        return parts

    def _diff(self, tree: str) -> str:
        return readable(history.diff(self.repository, self.task.base, tree, (), "-M"))

    def _code(self, feedback: str) -> Attempt:
        """One round of the coder's work, on top of its last attempt. Raises Stop if no later round could mend it."""
        repository, task, session = self.repository, self.task, self.session
        start = self.last.tree if self.last else repository.commit(task.base).tree
        parts = self._brief(feedback)
        if self.last:
            parts.append(block("The last attempt, which is still in place", shorten(self._diff(start), 30_000)))
        brief = "\n\n".join(parts)
        tree, summary = roles.work(
            session,
            externally=lambda: self._code_externally(start, brief),
            with_model=lambda client: self._code_with_model(client, start, brief),
        )
        self.rounds_left -= 1
        found = verifier.violations(repository, task.base, tree, task.settings, session.config.secrets())
        may_be_mended = self.rounds_left > 0 and all(each.code in _SLIPS for each in found)
        if found and not may_be_mended:
            raise Rejected(found)
        verifier.require_reviewable(repository, task.base, tree, task.settings)
        if self.last and not summary:
            summary = self.last.summary
        self.last = Attempt(tree, session.redacted(summary), found)
        return self.last

    def _code_externally(self, start: str, brief: str) -> tuple[str, str]:
        with Workspace.at(self.repository, self.task.base, start) as workspace:
            summary = external.run_agent(self.session, workspace, f"{prompt(__package__, 'external_coder')}\n{brief}\n")
            tree = external.staged_tree(workspace, self.task.parents)
        if tree == self.repository.commit(self.task.base).tree:
            raise Stop(Outcome.NEEDS_HUMAN, "The agent staged no change. An edit counts once it is given to `git add`.")
        return tree, summary

    def _code_with_model(self, client: "Client", start: str, brief: str) -> tuple[str, str]:
        from mergemend.fix.coder import Coder

        return Coder(self.repository, self.task, client, start).work(brief)

    def _judge(self, attempt: Attempt, checks: Checks) -> Verdict:
        """The verdict on an attempt. The evaluator is asked only once the verifier and the checks have passed it."""
        if attempt.slips:
            return Verdict(False, f"The verifier refused it. Mend these.\n{verifier.listed(attempt.slips)}")
        checked = checks.run_on(attempt.tree)
        # No model is asked, so none can overrule a check.
        failed = [each.report for each in checked if each.status != 0]
        if failed:
            return Verdict(False, "\n\n".join(["A check failed.", *failed]))
        self.details = Details(checks=[Ran(command=each.command, status=0) for each in checked])
        reports = [shorten(each.report, 3_000) for each in checked] or ["No checks ran."]
        shown = [
            block("The coder's summary", shorten(attempt.summary, 4_000)),
            block("The diff", self._diff(attempt.tree)),
        ]
        brief = "\n\n".join([*self._brief(), *shown, *reports])
        return roles.evaluate(
            self.session,
            externally=lambda: self._judge_externally(attempt, checks.workspace, brief),
            with_model=lambda client: self._judge_with_model(client, attempt, brief),
        )

    def _judge_with_model(self, client: "Client", attempt: Attempt, brief: str) -> Verdict:
        from mergemend.agent import evaluator
        from mergemend.fix.judgement import FixJudgement

        reader = Reader(self.repository, lambda: attempt.tree, {"base": self.task.base})
        said = evaluator.ask(client, prompt(__package__, "evaluator"), brief, reader, FixJudgement)
        self.details = self.details.model_copy(update=said.model_dump(include={"summary", "context", "changes"}))
        changed = verifier.changed_paths(self.repository, self.task.base, attempt.tree)
        return said.about([readable(path) for path in changed])

    def _judge_externally(self, attempt: Attempt, workspace: Workspace, brief: str) -> Verdict:
        # A check may have changed the files, or planted an agent's settings.
        workspace.restore()
        workspace.stage(attempt.tree)
        context = f"{prompt(__package__, 'external_evaluator')}\n{brief}\n"
        verdict = external.run_evaluator(self.session, workspace, context)
        written = external.output_file(workspace, "pr_details.md") or ""
        self.details.summary, self.details.description = description.read_details(written)
        return verdict
