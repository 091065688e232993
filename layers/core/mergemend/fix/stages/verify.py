"""Check the change offline, build its one commit on the pinned base, and write its pull request's texts."""

from dataclasses import replace

from mergemend.chain import inputs, verifying
from mergemend.chain.artifacts import Account, Verified
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.chain.store import Store
from mergemend.commits import trailers
from mergemend.fix import description, ownership, verifier
from mergemend.fix.artifacts import Details, FixBackground, Prepared
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome, Stop
from mergemend.results import FileReport, Result
from mergemend.task import Task
from mergemend.text.lines import readable

_SKIP_CI = "[skip ci]"


def verify(run: Run, services: Services) -> State:
    store = services.store(run)
    account = verifying.account_of(store)
    verified = Verified(result=account.result)
    if account.result.outcome is Outcome.RESOLVED:
        with inputs.opened(store) as (repository, task):
            verified = _judge(store, repository, task, account)
    if verified.result.outcome is Outcome.UNRESOLVED:
        verified.result.outcome = Outcome.NEEDS_HUMAN
    verified.sections = verifying.explained(store, verified.result)
    return verifying.record(store, verified)


def _judge(store: Store, repository: Repository, task: Task, account: Account) -> Verified:
    usage = account.result.usage
    tree = verifying.candidate_of(store, repository, account, task.parents)
    if not isinstance(tree, str):
        return Verified(result=tree)
    details = verifying.details_of(store, account, Details)
    try:
        if found := verifier.violations(repository, task.base, tree, task.settings):
            return Verified(result=Result(Outcome.REJECTED, "The verifier refused it.", violations=found, usage=usage))
        verifier.require_reviewable(repository, task.base, tree, task.settings)
        _require_passed_checks(details, task)
    except Stop as stop:
        return Verified(result=Result(stop.outcome, stop.reason, usage=usage))
    background = store.get(FixBackground)
    files = [readable(path) for path in verifier.changed_paths(repository, task.base, tree)]
    title = description.subject(task, details, files)
    body = description.body(task, background, details, files, account.result.summary)
    verified = Verified(
        result=replace(account.result, files=[FileReport(path, "change", "agent") for path in files]),
        tree=tree,
        parents=(task.base,),
        details=Prepared(title=title, body=body, draft=bool(background.outsiders), branch_tip=background.branch_tip),
    )
    verifying.build_commit(store, repository, verified, _sealed_message(store.run, task, background, title, tree))
    return verified


def _require_passed_checks(details: Details, task: Task) -> None:
    """A report that names any check has to name every one of the repository's, each as passed."""
    reported = [(each.command, each.status) for each in details.checks]
    all_passed = [(command, 0) for command in task.settings.fix.checks]
    if reported and reported != all_passed:
        raise Stop(Outcome.NEEDS_HUMAN, "The agent's report does not show every check as passed.")


def _sealed_message(run: Run, task: Task, background: FixBackground, title: str, tree: str) -> str:
    """The commit's message. Its seal is the last line of the trailers, and their only one if there is no other."""
    paragraphs = [title]
    if background.outsiders:
        paragraphs.append(_SKIP_CI)
    others = trailers(task.settings.commit, verifying.author_of(run), run.request.requester)
    message = "\n\n".join([*paragraphs, *others])
    gap = "\n" if others else "\n\n"
    return f"{message}{gap}{ownership.seal(tree, message)}\n"
