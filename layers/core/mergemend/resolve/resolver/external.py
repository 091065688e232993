"""An external agent and an external evaluator, applied to a merge."""

from functools import cached_property

from mergemend.agent.briefs import prompt
from mergemend.agent.external import run_agent, run_evaluator, staged_tree
from mergemend.agent.rounds import Rejected, Verdict
from mergemend.agent.session import Session
from mergemend.agent.workspace import Workspace, is_agent_setting
from mergemend.git.merge import Merge
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve import machine_made
from mergemend.resolve.draft import Draft
from mergemend.resolve.resolver import evidence
from mergemend.resolve.resolver.brief import Brief, open_items
from mergemend.resolve.resolver.proposal import Proposal
from mergemend.resolve.verifier import conflicted_entries, violations
from mergemend.results import Diagnostic
from mergemend.task import Task
from mergemend.text.plain import code


class ExternalResolver:
    def __init__(self, draft: Draft, task: Task, session: Session) -> None:
        self.draft = draft
        self.task = task
        self.session = session
        self.last: Proposal | None = None

    def attempt(self, feedback: str) -> Proposal:
        """Every round starts from the same merge, with the last attempt in its context."""
        draft = self.draft
        merge = draft.merge
        for stage in draft.unmerged():
            if is_agent_setting(stage.path):
                reason = (
                    f"{code(stage.path)} conflicts, and it would configure the external agent, which may not see it."
                )
                raise Stop(Outcome.UNRESOLVED, reason)
        with Workspace.at(merge.repository, merge.head, draft.tree()) as workspace:
            workspace.record_merge(merge.base, draft.unmerged())
            summary = run_agent(self.session, workspace, self._context(feedback))
            tree = staged_tree(workspace, [merge.head, merge.base])
        if not summary:
            raise Stop(Outcome.UNRESOLVED, "The agent wrote no `summary.md`.")
        self._require_allowed(tree)
        summary, _, translation = summary.partition("\n## Translation\n")
        self.last = Proposal(tree, summary.strip(), translation.strip())
        return self.last

    @cached_property
    def _brief(self) -> Brief:
        return Brief(self.draft, self.task)

    def _context(self, feedback: str) -> str:
        parts = [prompt(__package__, "external_resolver")]
        if language := self.task.settings.agent.second_language:
            parts.append(f"End the summary with a line `## Translation`, and all of it again in {language}.")
        parts.append(self._brief.render(open_items(self.draft), feedback))
        if self.last:
            parts += ["# The last attempt", *evidence.changes(self.draft.merge, self.task, self.last.tree)]
        return "\n\n".join(parts) + "\n"

    def _require_allowed(self, tree: str) -> None:
        """Raises Stop if the agent rewrote a machine-made file, or wrote a secret into a file."""
        merge = self.draft.merge
        settings = self.task.settings
        entries = conflicted_entries(merge, tree)
        for file in self.draft.files:
            made = machine_made.classify(merge, file.conflict, settings)
            if made and any(entries[path] != entry for path, entry in self.draft.entries(file).items()):
                raise Stop(Outcome.UNRESOLVED, f"The agent rewrote {code(file.conflict.path)}, which is {made.noun}.")
        secrets = self.session.config.secrets()
        if not secrets:
            return
        found: list[Diagnostic] = []
        for conflict in merge.conflicts:
            found += violations.check(merge, conflict, entries, settings, secrets)
        if any(violation.code == "secret" for violation in found):
            raise Rejected(found)


def judge_externally(merge: Merge, task: Task, session: Session, proposal: Proposal) -> Verdict:
    parts = [prompt(__package__, "external_evaluator"), evidence.opening(merge, task, proposal)]
    with Workspace.at(merge.repository, merge.head, proposal.tree) as workspace:
        workspace.record_merge(merge.base)
        parts += evidence.changes(merge, task, proposal.tree)
        return run_evaluator(session, workspace, "\n\n".join(parts) + "\n")
