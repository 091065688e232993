"""`mergemend resolve BASE`: what `git merge BASE` does, with the conflicts settled."""

import time
from collections.abc import Callable
from dataclasses import replace

from mergemend.agent.session import Session
from mergemend.git.checkout import Checkout
from mergemend.git.merge import compute
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve import rules, steps
from mergemend.resolve.checkout import Progress, finish, settings_at
from mergemend.resolve.checkout.stopped import stopped_operation
from mergemend.resolve.draft import Draft
from mergemend.results import Result
from mergemend.settings import Budget
from mergemend.task import Task
from mergemend.text.plain import code, one_line


def resolve_merge(
    checkout: Checkout,
    base_name: str,
    head_name: str | None,
    start_session: Callable[[Budget | None], Session],
    progress: Progress,
    *,
    dry_run: bool,
) -> Result:
    base, head = checkout.commit(base_name), checkout.commit(head_name or "HEAD")
    if not dry_run:
        _require_ready(checkout, head)
    checkout.fill_partial_clone(head, base)
    with Repository.scratch(checkout.lender) as repository:
        merge = compute(repository, head, base)
        if base in merge.ancestors:
            return Result(Outcome.NO_CONFLICT, f"The head already contains {code(base_name)}.")
        if head in merge.ancestors:
            if not dry_run:
                checkout.fast_forward(base)
            return Result(Outcome.NO_CONFLICT, f"Nothing conflicts: {code(base_name)} is a fast-forward.")
        names = _short(head_name or checkout.branch() or head, head), _short(base_name, base)
        task = Task(head, base, *names, settings_at(repository, base))
        draft = Draft(merge)
        rules.apply(draft, task.settings)
        tree, result = finish(draft, task, start_session(task.settings.budget), progress)
        if result.outcome is Outcome.UNRESOLVED and not dry_run:
            _leave_in_progress(checkout, draft, task, result)
        if not tree or result.outcome is not Outcome.RESOLVED:
            return result
        who = checkout.identity()
        message = steps.commit_message(task, result.files, who)
        result.commit = repository.write_commit(tree, [head, base], message, who, int(time.time()))
        checkout.take(repository, [result.commit], [head, base])
    if not dry_run:
        _require_unmoved(checkout, head, f"Apply the verified merge with `git merge {result.commit}`.")
        checkout.fast_forward(result.commit)
    return result if merge.conflicts else replace(result, outcome=Outcome.NO_CONFLICT, reason="Nothing conflicts.")


def _short(name: str, oid: str) -> str:
    return oid[:10] if name == oid else name


def _require_ready(checkout: Checkout, head: str) -> None:
    if not checkout.has_work_tree:
        raise Stop(Outcome.USAGE, "This repository has no work tree. Add `--dry-run`.")
    if head != checkout.find("HEAD"):
        raise Stop(Outcome.USAGE, "`--head` is not the commit that is checked out. Check it out, or add `--dry-run`.")
    if operation := stopped_operation(checkout):
        reason = f"A {operation.name} is in progress. Run `mergemend resolve` with no BASE to work on it."
        raise Stop(Outcome.USAGE, reason)
    if checkout.is_dirty():
        raise Stop(Outcome.USAGE, "The work tree has uncommitted changes. Commit or stash them, or add `--dry-run`.")


def _require_unmoved(checkout: Checkout, head: str, remedy: str) -> None:
    if checkout.find("HEAD") != head:
        raise Stop(Outcome.UNRESOLVED, f"HEAD moved during the run, so nothing was changed. {remedy}")


def _leave_in_progress(checkout: Checkout, draft: Draft, task: Task, result: Result) -> None:
    _require_unmoved(checkout, task.head, "Run it again.")
    tree = draft.tree((b"HEAD", one_line(task.base_name).encode()))
    unmerged = draft.unmerged()
    blobs = {stage.entry.oid for stage in unmerged if stage.entry.is_file}
    holder = draft.merge.repository.write_commit(tree, [task.head, task.base])
    checkout.take(draft.merge.repository, [holder, *blobs], [task.head, task.base])
    checkout.begin_merge(tree, unmerged, task.base, steps.commit_message(task, result.files, checkout.identity()))
    result.commands += ["git commit  # once the rest is resolved and staged; `git merge --abort` undoes it all"]
