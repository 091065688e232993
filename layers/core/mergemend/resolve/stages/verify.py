"""Recompute the merge offline, check the candidate, build the commit, and remember the resolution."""

import time
from dataclasses import replace

from mergemend.chain import inputs, verifying
from mergemend.chain.artifacts import Verified
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.chain.store import Store
from mergemend.git.merge import Merge, compute
from mergemend.outcomes import Outcome
from mergemend.resolve import reuse, steps
from mergemend.resolve.draft import AGENT, Draft
from mergemend.resolve.stages import explanation
from mergemend.resolve.stages.artifacts import Memory, SavedDraft, memory_key
from mergemend.resolve.verifier import conflicted_entries, notices
from mergemend.task import Task


def verify(run: Run, services: Services) -> State:
    store = services.store(run)
    with inputs.opened(store) as (repository, task):
        saved = store.get(SavedDraft)
        draft = Draft(compute(repository, task.head, task.base), saved.decisions)
        verified = _judge(store, draft, task, saved)
        if verified.result.outcome is Outcome.RESOLVED:
            _take_in_reused(verified, saved.reused)
            _commit(store, draft.merge, task, verified)
            memory = _memory(draft.merge, verified, saved.reused)
            store.put(memory, memory_key(run))
            is_whole = task.settings.rules.reuse and len(memory.files) == len(draft.files)
            verified.is_reusable = is_whole or not verified.made_by_model_at
        verified.sections = explanation.sections(store, draft.merge, verified)
    return verifying.record(store, verified)


def _commit(store: Store, merge: Merge, task: Task, verified: Verified) -> None:
    run, pinned = store.run, store.run.commits
    if not pinned.may_push_workflows:
        verified.result.notices += notices.refusable_workflows(merge, verified.tree, into_a_fork=pinned.is_fork)
    message = steps.commit_message(task, verified.result.files, verifying.author_of(run), run.request.requester)
    verifying.build_commit(store, merge.repository, verified, message)


def _judge(store: Store, draft: Draft, task: Task, saved: SavedDraft) -> Verified:
    if saved.refusal:
        return Verified(result=saved.refusal)
    if not draft.open:
        tree = draft.tree()
        return Verified(result=steps.judge(draft, tree, task), tree=tree, parents=tuple(task.parents))
    account = verifying.account_of(store)
    if account.result.outcome is not Outcome.RESOLVED:
        return Verified(result=replace(account.result, files=draft.reports()))
    found = verifying.candidate_of(store, draft.merge.repository, account, task.parents)
    if not isinstance(found, str):
        return Verified(result=replace(found, files=draft.reports()))
    result = steps.judge(draft, found, task, account.result)
    return Verified(result=result, tree=found, parents=tuple(task.parents), made_by_model_at=time.time())


def _take_in_reused(verified: Verified, reused: Memory | None) -> None:
    if reused:
        result = verified.result
        result.summary = f"{result.summary}\n\n{reused.summary}".strip()
        result.translation = f"{result.translation}\n\n{reused.translation}".strip()
        verified.made_by_model_at = verified.made_by_model_at or reused.made_by_model_at


def _memory(merge: Merge, verified: Verified, reused: Memory | None) -> Memory:
    entries, result = conflicted_entries(merge, verified.tree), verified.result
    earlier = {kept.path for kept in reused.files} if reused else set()
    files = (
        reuse.remember(merge, conflict, entries, report.resolved_by == AGENT or conflict.path in earlier)
        for conflict, report in zip(merge.conflicts, result.files, strict=True)
    )
    return Memory(
        saved_at=time.time(),
        made_by_model_at=verified.made_by_model_at,
        summary=result.summary,
        translation=result.translation,
        files=list(filter(None, files)),
    )
