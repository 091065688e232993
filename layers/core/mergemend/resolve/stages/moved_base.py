"""The base moved while a run was at work. The prepare function looks at it before the push, and again after."""

from mergemend.chain import preparing
from mergemend.chain.run import Run
from mergemend.chain.tokens import full_forge_for
from mergemend.forges.protocol import FullForge
from mergemend.git import fetch
from mergemend.git.merge_tree import automatic_merge
from mergemend.git.process import GitError
from mergemend.outcomes import Stop
from mergemend.resolve.stages.replays import start_again
from mergemend.text.plain import code


def look(run: Run) -> None:
    name = code(run.commits.base_branch)
    if not run.outcome:
        _before_the_push(run, full_forge_for(run.request), name)
        return
    run.next = "report"
    try:
        conflicts = _conflicts_again(run, full_forge_for(run.request))
    except (Stop, GitError):
        conflicts = None
    if conflicts is None:
        run.notes.append(f"{name} moved during the run. Whether that conflicts again could not be checked.")
    elif conflicts:
        run.notes.append(f"{name} moved during the run, and **the pull request conflicts again**. Ask again.")


def _before_the_push(run: Run, forge: FullForge, name: str) -> None:
    """A merge of a base that has since been rewritten would bring back the commits that were dropped from it."""
    with preparing.connected(forge, forge.project()) as repository:
        (tip,) = fetch.fetch_commits(repository, f"refs/heads/{run.commits.base_branch}")
        if repository.reaches(tip, run.commits.base):
            run.base_was_checked, run.next = True, "publish"
        else:
            start_again(run, f"{name} was rewritten during the run.")


def _conflicts_again(run: Run, forge: FullForge) -> bool | None:
    """None while the forge still shows the head from before the push."""
    with preparing.connected(forge, forge.project()) as repository:
        pull = preparing.open_pull_request(forge, run.request.number)
        pull, base = preparing.fetch_pull_request(forge, repository, pull, run.commits.head)
        if not repository.reaches(pull.head, str(run.commit)):
            return None
        fetch.fetch_snapshots(repository, pull.head, base)
        return not automatic_merge(repository, pull.head, base).clean
