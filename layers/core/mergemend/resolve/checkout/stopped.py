"""`mergemend resolve` with no BASE: a merge, rebase or cherry-pick that has stopped on conflicts."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from mergemend.agent.session import Session
from mergemend.git import trees
from mergemend.git.checkout import Checkout
from mergemend.git.conflicts import Conflict
from mergemend.git.merge import Merge, compute
from mergemend.git.merge_tree import Stage
from mergemend.git.operation import Operation, Position
from mergemend.git.repository import Repository
from mergemend.git.transaction import NotWritten
from mergemend.git.trees import Entry
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve import rules
from mergemend.resolve.checkout import Progress, finish, partial, settings_at, staging
from mergemend.resolve.checkout.own_edits import with_own_edits
from mergemend.resolve.draft import Draft
from mergemend.results import FileReport, Result
from mergemend.settings import Budget
from mergemend.task import Task
from mergemend.text import lines
from mergemend.text.plain import count

_CHANGED_ALREADY = "You have changed it already, so it was left for you to finish and stage."


def resolve_stopped(
    checkout: Checkout,
    start_session: Callable[[Budget | None], Session],
    progress: Progress,
    *,
    dry_run: bool,
) -> Result:
    position = Position.of(checkout)
    operation = position.operation if checkout.has_work_tree else None
    if not operation:
        raise Stop(Outcome.USAGE, "Name the BASE to merge. No merge, rebase or cherry-pick has stopped here.")
    if not checkout.unmerged():
        return Result(Outcome.NO_CONFLICT, f"Nothing is unmerged. Go on with `git {operation.command} --continue`.")
    with Repository.scratch(checkout.lender) as repository:
        merge = _replay(checkout, repository, operation)
        # After the first pick, HEAD holds the branch's own commits, and those may not choose the settings.
        settings = settings_at(repository, operation.onto or merge.base)
        task = Task(merge.head, merge.base, merge.head[:10], merge.base[:10], settings)
        # Taken before any file is read, so that no edit falls between the two.
        seen = staging.snapshot(checkout, merge.conflicts)
        merge, skipped = _as_it_stands(checkout, merge, seen, swapped=not operation.is_merge)
        draft = Draft(merge)
        rules.apply(draft, task.settings)
        tree, result = finish(draft, task, start_session(task.settings.budget), progress)
        result.files += skipped
        if skipped and result.outcome is Outcome.RESOLVED:
            result.outcome = Outcome.UNRESOLVED
            result.reason = f"{count(len(skipped), 'file')} still unmerged."
        if dry_run:
            return result
        if tree and not result.violations:
            return _write_verified(checkout, position, seen, draft, tree, result)
        return _write_partial(checkout, position, seen, draft, result)


def _replay(checkout: Checkout, repository: Repository, operation: Operation) -> Merge:
    """The merge on which the operation has stopped, made again in the private repository.

    A commit that is being picked is the head, as it would be in a pull request, and HEAD is its base.
    """
    current = checkout.commit("HEAD")
    if len(operation.commits) != 1 or operation.command == "revert":
        raise Stop(Outcome.UNSUPPORTED, "Only a merge of two commits, a rebase or a cherry-pick can be resolved.")
    (other,) = operation.commits
    checkout.fill_partial_clone(current, other)
    if operation.is_merge:
        return compute(repository, current, other)
    parents = repository.commit(other).parents
    if len(parents) != 1:
        raise Stop(Outcome.UNSUPPORTED, f"The commit being picked has {count(len(parents), 'parent')}, and not one.")
    return compute(repository, other, current, parents[0])


def _as_it_stands(
    checkout: Checkout, merge: Merge, seen: staging.Snapshot, *, swapped: bool
) -> tuple[Merge, list[FileReport]]:
    """The merge narrowed to what is still unmerged and safe to touch, and a report on each other unmerged file.

    All else is as the index has it.
    """
    unclaimed = _side_ids(checkout.unmerged())
    conflicts: list[Conflict] = []
    skipped = []
    for each in merge.conflicts:
        conflict = _with_stages(merge, each)
        expected = _side_ids(conflict.stages)
        is_in_index = expected and all(unclaimed.get(path) == ids for path, ids in expected.items())
        if not is_in_index:
            continue
        for path in expected:
            del unclaimed[path]
        restaged = any(_staged(seen, path) not in (None, _leaf(merge, path)) for path in conflict.sides)
        current = None if restaged else with_own_edits(checkout, merge, conflict, swapped=swapped)
        if current:
            conflicts.append(current)
        else:
            skipped.append(FileReport(conflict.name, conflict.kind.value, cause=_CHANGED_ALREADY))
    skipped += _unexpected(merge, unclaimed)
    handled = {conflict.path for conflict in conflicts}
    others = [path for conflict in merge.conflicts if conflict.path not in handled for path in conflict.sides]
    tree = merge.with_entries({path: _staged(seen, path) or _leaf(merge, path) for path in others})
    return replace(merge, tree=tree, conflicts=tuple(conflicts), invented_paths=()), skipped


def _side_ids(stages: Iterable[Stage]) -> dict[bytes, set[str]]:
    """For each path among the stages, the ids of the head's and the base's entries there."""
    found: dict[bytes, set[str]] = {}
    for stage in stages:
        ids = found.setdefault(stage.path, set())
        if stage.is_a_side:
            ids.add(stage.entry.oid)
    return found


def _unexpected(merge: Merge, paths: Iterable[bytes]) -> list[FileReport]:
    """A report on each path that the index has unmerged, but not as any of the merge's conflicts has it."""
    kinds = {path: conflict.kind.value for conflict in merge.conflicts for path in conflict.sides}
    reports = []
    for path in paths:
        without_label, _, _label = path.rpartition(b"~")
        kind = kinds.get(path) or kinds.get(without_label, "content")
        reports.append(FileReport(lines.readable(path), kind, cause="Git staged it in a way that needs a person."))
    return reports


def _with_stages(merge: Merge, conflict: Conflict) -> Conflict:
    """The conflict with the stages that an earlier run gave it, where git itself gives none."""
    alone = Draft(replace(merge, conflicts=(conflict,)))
    return replace(conflict, stages=tuple(alone.unmerged()))


def _leaf(merge: Merge, path: bytes) -> Entry | None:
    return trees.leaf(merge.repository, merge.tree, path)


def _staged(seen: staging.Snapshot, path: bytes) -> Entry | None:
    """The index's entry at the path, unless the path is unmerged."""
    return next((stage.entry for stage in seen[path].stages if stage.number == 0), None)


def _write_verified(
    checkout: Checkout, position: Position, seen: staging.Snapshot, draft: Draft, tree: str, result: Result
) -> Result:
    try:
        left = staging.stage(checkout, position, seen, draft, tree)
    except NotWritten as refusal:
        where_kept = _keep(checkout, position, draft, tree)
        raise Stop(refusal.outcome, f"{refusal.reason} {where_kept}") from None
    if left:
        reason = f"The resolution of {count(len(left), 'file')} was not written, so as to keep your own work."
        if len(left) < len(draft.files):
            reason += " The others are staged."
        where_kept = _keep(checkout, position, draft, tree)
        result = replace(result, outcome=Outcome.UNRESOLVED, reason=f"{reason} {where_kept}")
    return _concluded(result, position, left)


def _write_partial(
    checkout: Checkout, position: Position, seen: staging.Snapshot, draft: Draft, result: Result
) -> Result:
    kept = partial.rules_work(draft, result)
    if not kept:
        return replace(result, reason=partial.extended(result.reason, "Nothing was changed."))
    try:
        left = staging.stage(checkout, position, seen, kept, None)
    except NotWritten as refusal:
        return partial.not_written(result, refusal)
    reason = partial.extended(result.reason, partial.account(result, kept, left))
    commands = result.commands + partial.retry(result)
    return _concluded(replace(result, reason=reason, commands=commands), position, left)


def _keep(checkout: Checkout, position: Position, draft: Draft, tree: str) -> str:
    """Save a verified tree as a commit on no branch, and return a sentence on how to use it."""
    assert position.head
    repository = draft.merge.repository
    commit = repository.write_commit(tree, [position.head], "Conflicts resolved with mergemend\n")
    checkout.take(repository, [commit], [draft.merge.head, draft.merge.base])
    return f"The verified resolution is kept: read a file of it with `git show {commit}:PATH`."


def _concluded(result: Result, position: Position, left: dict[str, str]) -> Result:
    """The result with a cause for each file that was left alone, and with the command that goes on."""
    assert position.operation
    files = [
        replace(file, resolved_by=None, rules=(), open_lines=(), cause=left[file.path]) if file.path in left else file
        for file in result.files
    ]
    go_on = f"git {position.operation.command} --continue  # when you are content with it"
    return replace(result, files=files, commands=[*result.commands, go_on])
