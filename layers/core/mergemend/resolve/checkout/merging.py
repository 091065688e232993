"""`mergemend resolve BASE`: what `git merge BASE` does, with the conflicts settled."""

import time
from collections.abc import Callable
from dataclasses import replace

from mergemend.agent.session import Session
from mergemend.git import trees
from mergemend.git.checkout import Checkout
from mergemend.git.merge import compute
from mergemend.git.operation import Position
from mergemend.git.repository import Repository
from mergemend.git.transaction import NotWritten, named
from mergemend.git.updates import StoppedMerge, begin_merge, fast_forward
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve import rules, steps
from mergemend.resolve.checkout import Progress, finish, partial, settings_at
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
    base = checkout.commit(base_name)
    head = checkout.commit(head_name or "HEAD")
    # A dry run has no position, and so nothing below writes to the work tree.
    position = None if dry_run else _ready_position(checkout, head)
    checkout.fill_partial_clone(head, base)
    with Repository.scratch(checkout.lender) as repository:
        merge = compute(repository, head, base)
        if base in merge.ancestors:
            return Result(Outcome.NO_CONFLICT, f"The head already contains {code(base_name)}.")
        if head in merge.ancestors:
            if position:
                _move_to(checkout, position, base, base_name, "Run it again.")
            return Result(Outcome.NO_CONFLICT, f"Nothing conflicts: {code(base_name)} is a fast-forward.")
        head_name = head_name or checkout.branch() or head
        task = Task(head, base, _short(head_name, head), _short(base_name, base), settings_at(repository, base))
        draft = Draft(merge)
        rules.apply(draft, task.settings)
        tree, result = finish(draft, task, start_session(task.settings.budget), progress)
        if not tree or result.outcome is not Outcome.RESOLVED:
            return _leave_in_progress(checkout, position, draft, task, result) if position else result
        who = checkout.identity()
        message = steps.commit_message(task, result.files, who)
        result.commit = repository.write_commit(tree, [head, base], message, who, int(time.time()))
        checkout.take(repository, [result.commit], [head, base])
    if position:
        remedy = f"The verified merge is kept: apply it on {code(task.head_name)} with `git merge {result.commit}`."
        _move_to(checkout, position, result.commit, base_name, remedy)
    return result if merge.conflicts else replace(result, outcome=Outcome.NO_CONFLICT, reason="Nothing conflicts.")


def _short(name: str, oid: str) -> str:
    """The name that a commit was given by, cut short if that is its whole id."""
    return oid[:10] if name == oid else name


def _ready_position(checkout: Checkout, head: str) -> Position:
    """Where the checkout stands. Raises Stop unless a merge into the head can start there."""
    if not checkout.has_work_tree:
        raise Stop(Outcome.USAGE, "This repository has no work tree. Add `--dry-run`.")
    position = Position.of(checkout)
    if head != position.head:
        raise Stop(Outcome.USAGE, "`--head` is not the commit that is checked out. Check it out, or add `--dry-run`.")
    if operation := position.operation:
        reason = f"`git {operation.command}` is in progress. Run `mergemend resolve` with no BASE to work on it."
        raise Stop(Outcome.USAGE, reason)
    if checkout.is_dirty():
        raise Stop(Outcome.USAGE, "The work tree has uncommitted changes. Commit or stash them, or add `--dry-run`.")
    return position


def _move_to(checkout: Checkout, position: Position, commit: str, base_name: str, remedy: str) -> None:
    try:
        fast_forward(checkout, position, commit, f"merge {one_line(base_name)}: mergemend")
    except NotWritten as refusal:
        raise Stop(refusal.outcome, f"{refusal.reason} {remedy}") from None


def _leave_in_progress(checkout: Checkout, position: Position, draft: Draft, task: Task, result: Result) -> Result:
    """Write the rules' work as a stopped merge, and add to the result what became of it."""
    kept = partial.rules_work(draft, result)
    if not kept:
        return replace(result, reason=partial.extended(result.reason, "Nothing was changed."))
    try:
        unclean = begin_merge(checkout, position, _stopped_merge(checkout, kept, task))
    except NotWritten as refusal:
        return partial.not_written(result, refusal)
    account = f"The merge has stopped. {partial.account(result, kept)}"
    undoing = "`git merge --abort` undoes it all"
    if unclean:
        account += f" Git takes {named(unclean)} for edited, because of line endings or a filter."
        undoing = "to undo it all, `git add` the files that git takes for edited, and then abort the merge"
    commands = [
        *result.commands,
        *partial.retry(result),
        f"git commit  # once the rest is resolved and staged; {undoing}",
    ]
    return replace(result, reason=partial.extended(result.reason, account), commands=commands)


def _stopped_merge(checkout: Checkout, draft: Draft, task: Task) -> StoppedMerge:
    """The draft as a merge that has stopped. Its objects are copied into the checkout."""
    repository = draft.merge.repository
    tree = draft.tree((b"HEAD", one_line(task.base_name).encode()))
    unmerged = draft.unmerged()
    blobs = {stage.entry.oid for stage in unmerged if stage.entry.mode != trees.SUBMODULE}
    holder = repository.write_commit(tree, [task.head, task.base])
    checkout.take(repository, [holder, *blobs], [task.head, task.base])
    open_files = {stage.path: trees.leaf(repository, tree, stage.path) for stage in unmerged}
    message = steps.commit_message(task, draft.reports(), checkout.identity())
    return StoppedMerge(task.base, message, tree, unmerged, open_files)
