"""Check the change offline, build its one commit on the pinned base, and write its pull request's texts."""

from dataclasses import replace

from mergemend.chain import verifying
from mergemend.chain.artifacts import Account, Verified
from mergemend.chain.run import Run
from mergemend.chain.store import Store
from mergemend.commits import trailers
from mergemend.fix import description, ownership, verifier
from mergemend.fix.artifacts import Details, FixBackground, Prepared
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome, Stop
from mergemend.results import FileReport, Result
from mergemend.task import Task
from mergemend.text.lines import readable


def run_stage(run: Run) -> None:
    store = Store(run)
    account = verifying.account_of(store)
    verified = Verified(result=account.result)
    if account.result.outcome is Outcome.RESOLVED:
        with verifying.inputs(store) as (repository, task):
            verified = _judge(store, repository, task, account)
    if verified.result.outcome is Outcome.UNRESOLVED:
        verified.result.outcome = Outcome.NEEDS_HUMAN
    verified.sections = verifying.explained(store, verified.result)
    verifying.conclude(store, verified)


def _judge(store: Store, repository: Repository, task: Task, account: Account) -> Verified:
    tree, usage = verifying.candidate_of(store, repository, account, task.parents), account.result.usage
    if not isinstance(tree, str):
        return Verified(result=tree)
    details = verifying.details_of(store, account, Details)
    try:
        if found := verifier.violations(repository, task.base, tree, task.settings):
            return Verified(result=Result(Outcome.REJECTED, "The verifier refused it.", violations=found, usage=usage))
        verifier.require_reviewable(repository, task.base, tree, task.settings)
        if details.checks and [(each.command, each.status) for each in details.checks] != [
            (each, 0) for each in task.settings.fix.checks
        ]:
            raise Stop(Outcome.NEEDS_HUMAN, "The agent's report does not show every check as passed.")
    except Stop as stop:
        return Verified(result=Result(stop.outcome, stop.reason, usage=usage))
    background, files = (
        store.get(FixBackground),
        [readable(path) for path in verifier.changed_paths(repository, task.base, tree)],
    )
    title = description.subject(task, details, files)
    body = description.body(task, background, details, files, account.result.summary)
    verified = Verified(
        result=replace(account.result, files=[FileReport(path, "change", "agent") for path in files]),
        tree=tree,
        parents=(task.base,),
        details=Prepared(title=title, body=body, draft=bool(background.outsiders), branch_tip=background.branch_tip),
    )
    last = trailers(task.settings.commit, verifying.author_of(store.run), store.run.request.requester)
    message = "\n\n".join([title, *["[skip ci]"] * bool(background.outsiders), *(last or [""])])
    verifying.build_commit(
        store, repository, verified, message + "\n" * bool(last) + ownership.seal(tree, message) + "\n"
    )
    return verified
