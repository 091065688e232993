"""Reuse earlier resolutions, and settle what needs no model."""

from mergemend.chain import verifying
from mergemend.chain.environment import Agent
from mergemend.chain.run import Run
from mergemend.chain.store import Store
from mergemend.git.merge import compute
from mergemend.resolve import reuse, rules, steps
from mergemend.resolve.draft import Decision, Draft, FileDraft
from mergemend.resolve.stages.artifacts import Memory, SavedDraft, memory_key
from mergemend.resolve.stages.replays import give_up
from mergemend.resolve.verifier import violations
from mergemend.task import Task


def run_stage(run: Run) -> None:
    store = Store(run)
    is_replay = run.attempt > 1
    with verifying.inputs(store) as (repository, task):
        draft = Draft(compute(repository, task.head, task.base))
        memory = store.find(Memory, memory_key(run)) if is_replay or task.settings.rules.reuse else None
        # What was pushed once and conflicts again was undone by someone, who does not want it back.
        if memory and memory.saved_at <= run.last_push:
            memory = None
        reused = _reuse(draft, task, memory) if memory else None
        rules.apply(draft, task.settings, skip=_changed_since(draft, memory) if memory and is_replay else ())
        if draft.open and is_replay:
            give_up(run)
            return
        refusal = steps.refusal_before_the_agent(draft, task, _why_no_agent(run)) if draft.open else None
        store.put(SavedDraft(decisions=[file.decision for file in draft.files], reused=reused, refusal=refusal))
    run.next = "verify" if refusal or not draft.open else "warn" if run.warning else "reserve"


def _why_no_agent(run: Run) -> str | None:
    if not run.model_allowed:
        return "only someone with write access can have a model asked"
    return None if Agent.read().has_agent else "no model is set"


def _changed_since(draft: Draft, memory: Memory) -> set[bytes]:
    """The files with a hunk that the author has changed since. Those are theirs to resolve, or to ask about again."""
    kept = {each.path: each for each in memory.files}
    changed = set()
    for file in (FileDraft(each.conflict) for each in draft.open if each.conflict.path in kept):
        reuse.replay(file, kept[file.conflict.path])
        if not file.settled or kept[file.conflict.path].by_agent:
            changed.add(file.conflict.path)
    return changed


def _reuse(draft: Draft, task: Task, memory: Memory) -> Memory | None:
    """Only a model's work is taken. The rules answer again, so that their result is checked where it now stands."""
    kept = {each.path: each for each in memory.files if each.by_agent}
    used = []
    for file in draft.files:
        if earlier := kept.get(file.conflict.path):
            reuse.replay(file, earlier)
            if file.settled and violations.check(draft.merge, file.conflict, draft.entries(file), task.settings):
                file.decision = Decision()
            used += [earlier] if file.decision.by else []
    return memory.model_copy(update={"files": used}) if used else None
