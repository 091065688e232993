"""Find out whether a merge that seemed to fail is on the branch after all."""

from dataclasses import replace

from mergemend.chain import concluding
from mergemend.chain.artifacts import Verified
from mergemend.chain.run import WHOLE_RUN, Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import Forge, FullForge
from mergemend.outcomes import Outcome

_UNSURE = (Outcome.INFRA, Outcome.ARTIFACT_MISSING, Outcome.CLOSED, Outcome.UNSUPPORTED, Outcome.PUSH_FAILED)


def conclude(run: Run, services: Services) -> State:
    return concluding.look_for_lost_work(run, services, _UNSURE, _look_for_the_push)


def _look_for_the_push(run: Run, forge: Forge, verified: Verified | None) -> None:
    has_a_commit = run.commit or (verified and verified.commit)
    if not (run.verification and has_a_commit and isinstance(forge, FullForge)):
        return
    try:
        landed = _on_the_branch(run, forge, verified)
    except ForgeError:
        concluding.leave_doubt(run, "Whether the merge was pushed could not be checked: look at the branch.")
        return
    if landed:
        run.verification = replace(run.verification, commit=landed)
        run.end(Outcome.PUSHED, "The merge is on the branch.")
    elif WHOLE_RUN in run.crash and not run.request.dry_run:
        doubt = "No push had landed when this was written. One that was under way still may: look at the branch."
        concluding.leave_doubt(run, doubt)


def _on_the_branch(run: Run, forge: FullForge, verified: Verified | None) -> str | None:
    """The merge's id, if the pull request has it. A signed copy is known by its tree and parents."""
    known = {run.commit, verified.result.commit if verified else None}
    pull = forge.pull_request(run.request.number)
    if pull and pull.head in known:
        return pull.head
    for commit in forge.commits(run.request.number):
        is_a_copy = verified and (commit.tree, commit.parents) == (verified.tree, verified.parents)
        if commit.oid in known or is_a_copy:
            return commit.oid
    return None
