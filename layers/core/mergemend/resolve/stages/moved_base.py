"""The base moved while a run was at work. It is looked at before the push, and again after."""

from dataclasses import replace

from mergemend.chain import preparing
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.git import fetch
from mergemend.git.merge_tree import automatic_merge
from mergemend.git.process import GitError
from mergemend.outcomes import Stop
from mergemend.resolve.stages.replays import start_again
from mergemend.text.plain import code


def check_base(run: Run, services: Services) -> State:
    """A merge of a base that has since been rewritten would bring back the commits that were dropped from it."""
    assert run.verification
    forge = services.full_forge(run.request)
    with preparing.connected(forge, forge.project(), services.policy) as repository:
        (tip,) = fetch.fetch_commits(repository, f"refs/heads/{run.commits.base_branch}")
        if not repository.reaches(tip, run.commits.base):
            return start_again(run, f"{code(run.commits.base_branch)} was rewritten during the run.")
    run.verification = replace(run.verification, base_was_checked=True)
    return State.PUBLISH


def check_conflicts(run: Run, services: Services) -> State:
    """Note in the answer if the branch, with the merge pushed, conflicts with the new base."""
    try:
        conflicts = _conflicts_again(run, services)
    except (Stop, GitError):
        conflicts = None
    base = code(run.commits.base_branch)
    if conflicts is None:
        run.notes += (f"{base} moved during the run. Whether that conflicts again could not be checked.",)
    elif conflicts:
        run.notes += (f"{base} moved during the run, and **the pull request conflicts again**. Ask again.",)
    return State.CONCLUDE


def _conflicts_again(run: Run, services: Services) -> bool | None:
    """The answer is None while the forge still shows the head from before the push."""
    forge = services.full_forge(run.request)
    with preparing.connected(forge, forge.project(), services.policy) as repository:
        pull = preparing.open_pull_request(forge, run.request.number)
        pull, base = preparing.fetch_pull_request(forge, repository, pull, run.commits.head)
        if not repository.reaches(pull.head, str(run.commit)):
            return None
        fetch.fetch_snapshots(repository, pull.head, base)
        return not automatic_merge(repository, pull.head, base).clean
