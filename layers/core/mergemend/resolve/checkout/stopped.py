"""`mergemend resolve` with no BASE: a merge, rebase or cherry-pick that has stopped on conflicts."""

from collections.abc import Callable
from dataclasses import replace

from mergemend.agent.session import Session
from mergemend.git import trees
from mergemend.git.checkout import Checkout
from mergemend.git.conflicts import Conflict
from mergemend.git.merge import Merge, compute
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

_THEIRS_TO_STAGE = "You have changed it already, so it was left for you to finish and stage."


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
            result.outcome, result.reason = Outcome.UNRESOLVED, f"{count(len(skipped), 'file')} still unmerged."
        if dry_run:
            return result
        if tree and not result.violations:
            return _write_verified(checkout, position, seen, draft, tree, result)
        return _write_partial(checkout, position, seen, draft, result)


def _replay(checkout: Checkout, repository: Repository, operation: Operation) -> Merge:
    """The commit that is being picked is the head, as it would be in a pull request, and HEAD is its base."""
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
    """Narrow the merge to what is still unmerged and safe to touch. All else is as the index has it."""
    unmerged: dict[bytes, set[str]] = {}
    for stage in checkout.unmerged():
        unmerged.setdefault(stage.path, set()).update([stage.entry.oid] if stage.number > 1 else [])
    conflicts: list[Conflict] = []
    skipped = []
    for conflict in (_with_stages(merge, each) for each in merge.conflicts):
        staged = {stage.path for stage in conflict.stages}
        if staged.isdisjoint(unmerged):
            continue
        expected = {path: {s.entry.oid for s in conflict.stages if s.path == path and s.number > 1} for path in staged}
        if any(unmerged.get(path) != oids for path, oids in expected.items()):
            continue
        for path in staged:
            del unmerged[path]
        restaged = any(_staged(seen, path) not in (None, _leaf(merge, path)) for path in conflict.sides)
        if not restaged and (current := with_own_edits(checkout, merge, conflict, swapped=swapped)):
            conflicts.append(current)
        else:
            skipped.append(FileReport(conflict.name, conflict.kind.value, cause=_THEIRS_TO_STAGE))
    kinds = {path: conflict.kind.value for conflict in merge.conflicts for path in conflict.sides}
    for path in unmerged:
        kind = kinds.get(path) or kinds.get(path.rpartition(b"~")[0], "content")
        skipped.append(FileReport(lines.readable(path), kind, cause="Git staged it in a way that needs a person."))
    handled = {conflict.path for conflict in conflicts}
    others = [path for conflict in merge.conflicts if conflict.path not in handled for path in conflict.sides]
    tree = merge.with_entries({path: _staged(seen, path) or _leaf(merge, path) for path in others})
    return replace(merge, tree=tree, conflicts=tuple(conflicts), invented_paths=()), skipped


def _with_stages(merge: Merge, conflict: Conflict) -> Conflict:
    """The conflict with the stages that an earlier run gave it, where git itself gives none."""
    return replace(conflict, stages=tuple(Draft(replace(merge, conflicts=(conflict,))).unmerged()))


def _leaf(merge: Merge, path: bytes) -> Entry | None:
    return trees.leaf(merge.repository, merge.tree, path)


def _staged(seen: staging.Snapshot, path: bytes) -> Entry | None:
    return next((stage.entry for stage in seen[path].stages if not stage.number), None)


def _write_verified(
    checkout: Checkout, position: Position, seen: staging.Snapshot, draft: Draft, tree: str, result: Result
) -> Result:
    try:
        left = staging.stage(checkout, position, seen, draft, tree)
    except NotWritten as refusal:
        raise Stop(refusal.outcome, f"{refusal.reason} {_keep(checkout, position, draft, tree)}") from None
    if left:
        reason = f"The resolution of {count(len(left), 'file')} was not written, so as to keep your own work."
        if len(left) < len(draft.files):
            reason += " The others are staged."
        result = replace(
            result, outcome=Outcome.UNRESOLVED, reason=f"{reason} {_keep(checkout, position, draft, tree)}"
        )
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
    return _concluded(replace(result, reason=reason, commands=result.commands + partial.retry(result)), position, left)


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
