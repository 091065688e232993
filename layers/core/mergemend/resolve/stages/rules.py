"""Reuse earlier resolutions, and settle what needs no model."""

from mergemend.chain import inputs
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.git.merge import compute
from mergemend.resolve import reuse, rules, steps
from mergemend.resolve.draft import Decision, Draft, FileDraft
from mergemend.resolve.stages.artifacts import Memory, SavedDraft, memory_key
from mergemend.resolve.stages.replays import give_up
from mergemend.resolve.verifier import violations
from mergemend.task import Task


def apply_rules(run: Run, services: Services) -> State:
    store = services.store(run)
    is_replay = run.attempt > 1
    with inputs.opened(store) as (repository, task):
        draft = Draft(compute(repository, task.head, task.base))
        memory = store.find(Memory, memory_key(run)) if is_replay or task.settings.rules.reuse else None
        # What was pushed once and conflicts again was undone by someone, who does not want it back.
        if memory and memory.saved_at <= run.turn.last_push:
            memory = None
        reused = _reuse(draft, task, memory) if memory else None
        left_to_the_author = _changed_since(draft, memory) if memory and is_replay else set()
        rules.apply(draft, task.settings, skip=left_to_the_author)
        if draft.open and is_replay:
            return give_up(run)
        refusal = steps.refusal_before_the_agent(draft, task, _why_no_agent(run, services)) if draft.open else None
        store.put(SavedDraft(decisions=[file.decision for file in draft.files], reused=reused, refusal=refusal))
    if refusal or not draft.open:
        return State.VERIFY
    return State.WARN if run.commits.warning else State.RESERVE


def _why_no_agent(run: Run, services: Services) -> str | None:
    if not run.commits.model_allowed:
        return "only someone with write access can have a model asked"
    return None if services.policy.has_agent else "no model is set"


def _changed_since(draft: Draft, memory: Memory) -> set[bytes]:
    """The files with a hunk that the author has changed since. Those are theirs to resolve, or to ask about again."""
    kept = {each.path: each for each in memory.files}
    changed = set()
    for file in draft.open:
        if earlier := kept.get(file.conflict.path):
            trial = FileDraft(file.conflict)
            reuse.replay(trial, earlier)
            if not trial.settled or earlier.by_agent:
                changed.add(file.conflict.path)
    return changed


def _reuse(draft: Draft, task: Task, memory: Memory) -> Memory | None:
    """Replay a model's earlier work, and return the part that was used. The rules answer again, to be checked anew."""
    kept = {each.path: each for each in memory.files if each.by_agent}
    used = []
    for file in draft.files:
        if earlier := kept.get(file.conflict.path):
            reuse.replay(file, earlier)
            if file.settled and violations.check(draft.merge, file.conflict, draft.entries(file), task.settings):
                file.decision = Decision()
            if file.decision.by:
                used.append(earlier)
    return memory.model_copy(update={"files": used}) if used else None
