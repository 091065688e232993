"""`mergemend resolve` with no BASE: a merge, rebase or cherry-pick that has stopped on conflicts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from mergemend.agent.session import Session
from mergemend.git import trees
from mergemend.git.checkout import Checkout
from mergemend.git.conflicts import Conflict
from mergemend.git.merge import Merge, compute
from mergemend.git.repository import Repository
from mergemend.git.trees import Changes, Entry
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve import rules
from mergemend.resolve.checkout import Progress, finish, settings_at
from mergemend.resolve.checkout.own_edits import with_own_edits
from mergemend.resolve.draft import Draft
from mergemend.resolve.verifier import conflicted_entries
from mergemend.results import FileReport, Result
from mergemend.settings import Budget
from mergemend.task import Task
from mergemend.text import lines
from mergemend.text.plain import count

_THEIRS_TO_STAGE = "You have changed it already, so it was left for you to finish and stage."


@dataclass(frozen=True)
class Operation:
    name: str
    commits: list[str]


def stopped_operation(checkout: Checkout) -> Operation | None:
    rebasing = any((checkout.git_dir / name).is_dir() for name in ("rebase-merge", "rebase-apply"))
    for name, file in (("merge", "MERGE_HEAD"), ("cherry-pick", "CHERRY_PICK_HEAD"), ("revert", "REVERT_HEAD")):
        if (checkout.git_dir / file).exists() and not (rebasing and name == "cherry-pick"):
            return Operation(name, (checkout.git_dir / file).read_text().split())
    return Operation("rebase", list(filter(None, [checkout.find("REBASE_HEAD")]))) if rebasing else None


def resolve_stopped(
    checkout: Checkout,
    start_session: Callable[[Budget | None], Session],
    progress: Progress,
    *,
    dry_run: bool,
) -> Result:
    operation = stopped_operation(checkout) if checkout.has_work_tree else None
    if not operation:
        raise Stop(Outcome.USAGE, "Name the BASE to merge. No merge, rebase or cherry-pick has stopped here.")
    if not checkout.unmerged():
        return Result(Outcome.NO_CONFLICT, f"Nothing is unmerged. Go on with `git {operation.name} --continue`.")
    with Repository.scratch(checkout.lender) as repository:
        merge = _replay(checkout, repository, operation)
        task = Task(merge.head, merge.base, merge.head[:10], merge.base[:10], settings_at(repository, merge.base))
        merge, skipped = _as_it_stands(checkout, merge, swapped=operation.name != "merge")
        draft = Draft(merge)
        rules.apply(draft, task.settings)
        tree, result = finish(draft, task, start_session(task.settings.budget), progress)
        if not dry_run and result.outcome in (Outcome.RESOLVED, Outcome.UNRESOLVED):
            _write(checkout, draft, tree, operation)
    result.files += skipped
    if skipped and result.outcome is Outcome.RESOLVED:
        result.outcome, result.reason = Outcome.UNRESOLVED, f"{count(len(skipped), 'file')} still unmerged."
    result.commands += [] if dry_run else [f"git {operation.name} --continue  # when you are content with it"]
    return result


def _replay(checkout: Checkout, repository: Repository, operation: Operation) -> Merge:
    """The commit that is being picked is the head, as it would be in a pull request, and HEAD is its base."""
    current = checkout.commit("HEAD")
    if len(operation.commits) != 1 or operation.name == "revert":
        raise Stop(Outcome.UNSUPPORTED, "Only a merge of two commits, a rebase or a cherry-pick can be resolved.")
    (other,) = operation.commits
    checkout.fill_partial_clone(current, other)
    if operation.name == "merge":
        return compute(repository, current, other)
    parents = repository.commit(other).parents
    if len(parents) != 1:
        raise Stop(Outcome.UNSUPPORTED, f"The commit being picked has {count(len(parents), 'parent')}, and not one.")
    return compute(repository, other, current, parents[0])


def _as_it_stands(checkout: Checkout, merge: Merge, *, swapped: bool) -> tuple[Merge, list[FileReport]]:
    """Narrow the merge to what is still unmerged and safe to touch. All else is as the index has it."""
    unmerged: dict[bytes, set[str]] = {}
    for stage in checkout.unmerged():
        unmerged.setdefault(stage.path, set()).update([stage.entry.oid] if stage.number > 1 else [])
    conflicts: list[Conflict] = []
    skipped = []
    for conflict in merge.conflicts:
        staged = {stage.path for stage in conflict.stages}
        if staged.isdisjoint(unmerged):
            continue
        expected = {path: {s.entry.oid for s in conflict.stages if s.path == path and s.number > 1} for path in staged}
        if any(unmerged.get(path) != oids for path, oids in expected.items()):
            continue
        for path in staged:
            del unmerged[path]
        if current := with_own_edits(checkout, merge, conflict, swapped=swapped):
            conflicts.append(current)
        else:
            skipped.append(FileReport(conflict.name, conflict.kind.value, cause=_THEIRS_TO_STAGE))
    kinds = {path: conflict.kind.value for conflict in merge.conflicts for path in conflict.sides}
    for path in unmerged:
        kind = kinds.get(path) or kinds.get(path.rpartition(b"~")[0], "content")
        skipped.append(FileReport(lines.readable(path), kind, cause="Git staged it in a way that needs a person."))
    handled = {conflict.path for conflict in conflicts}
    others = [path for conflict in merge.conflicts if conflict.path not in handled for path in conflict.sides]
    tree = merge.with_entries({path: checkout.staged(path) or _leaf(merge, path) for path in others})
    return replace(merge, tree=tree, conflicts=tuple(conflicts), invented_paths=()), skipped


def _leaf(merge: Merge, path: bytes) -> Entry | None:
    return trees.leaf(merge.repository, merge.tree, path)


def _write(checkout: Checkout, draft: Draft, tree: str | None, operation: Operation) -> None:
    repository = draft.merge.repository
    if tree:
        settled: Changes = conflicted_entries(draft.merge, tree)
    else:
        settled = {path: entry for file in draft.files if file.settled for path, entry in draft.entries(file).items()}
    checkout.take(repository, {e.oid for e in settled.values() if e and e.mode != trees.SUBMODULE}, [])
    checkout.set_index(settled)
    for gone in (checkout.file(path) for path, entry in settled.items() if not entry):
        if not gone.is_dir() or gone.is_symlink():
            gone.unlink(missing_ok=True)
    kept = b"".join(path + b"\0" for path, entry in settled.items() if entry)
    checkout.run("checkout-index", "-f", "-u", "-z", "--stdin", stdin=kept)
    labels = b"HEAD", operation.commits[0][:10].encode()
    for file in [] if tree else draft.open:
        if file.decision.texts and not file.conflict.needs_choice:
            path = file.conflict.path
            oid = checkout.run("hash-object", "-w", "--stdin", stdin=file.text(labels, operation.name != "merge"))
            checkout.file(path).write_bytes(checkout.run("cat-file", "--filters", b"--path=" + path, oid.strip()))
