"""Signing and pushing what the verify stage built. It needs no clone, and reads no file of the repository."""

from collections.abc import Callable
from dataclasses import dataclass

from mergemend.chain.artifacts import FORK_PACK, PACK, Verified
from mergemend.chain.run import Run
from mergemend.chain.store import Store
from mergemend.chain.tokens import full_forge_for
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import FullForge
from mergemend.forges.refusals import Cause, classify
from mergemend.git import push, signing
from mergemend.git.push import Objects, Refusal
from mergemend.git.repository import Commit
from mergemend.outcomes import Outcome
from mergemend.text.lines import readable
from mergemend.text.plain import redact, shorten


@dataclass(frozen=True)
class PushFailure:
    cause: Cause
    said: str
    branch_is_gone: bool = False


class Publisher:
    def __init__(self, run: Run, forge: FullForge) -> None:
        self.run = run
        self.forge = forge
        self.store = Store(run, run.verified_attempt)
        self.verified = self.store.get(Verified)
        self.side_ref = f"refs/mergemend/{'issue-' * run.request.on_issue}{run.request.number}"

    def sign(self) -> PushFailure | None:
        """Put the final commit's id in the run's state, so that every try at the push sends the same one."""
        run, verified = self.run, self.verified
        if run.commits.signing == "key":
            run.signature = signing.signature(verified.commit, signing.load_key(self.forge.access.signing_key))
            run.commit = signing.commit_id(signing.with_signature(verified.commit, run.signature))
            return None
        # The forge can make a commit only from a tree that it already has.
        if refused := self._push(None, self.side_ref, push.ANY):
            return refused
        wanted = Commit("", verified.tree, verified.parents)
        made = self.forge.signed_copy(wanted, readable(verified.commit.partition(b"\n\n")[2]))
        if not made or (made.tree, made.parents) != (wanted.tree, wanted.parents):
            return PushFailure(
                Cause.PROTECTED, "The forge did not return a verified commit with this tree and parents."
            )
        run.commit = made.oid
        return None

    def move_branch(self, lease: str) -> PushFailure | None:
        pinned = self.run.commits
        return self._push(pinned.head_repository if pinned.is_fork else None, f"refs/heads/{pinned.head_branch}", lease)

    def keep(self) -> None:
        """Leave the commit where a maintainer with no AWS account can fetch it."""
        self.run.kept_at = "" if self._push(None, self.side_ref, push.ANY) else self.side_ref

    def drop_kept(self) -> None:
        push.push(self.forge.remote(), self.side_ref, None, push.ANY, Objects())

    def _push(self, fork: str | None, ref: str, lease: str) -> PushFailure | None:
        run = self.run
        assert run.commit
        signed = signing.with_signature(self.verified.commit, run.signature) if run.signature else None
        with self.store.reading(FORK_PACK if fork else PACK) as pack:
            refusal = push.push(self.forge.remote(fork), ref, run.commit, lease, Objects(signed, pack))
        return _explained(refusal) if refusal else None


def run_step(run: Run, publish: Callable[[Run, Publisher], None], refused: Callable[[Run, PushFailure], None]) -> None:
    """The publish function serves three states: sign, publish and keep."""
    publisher = Publisher(run, full_forge_for(run.request))
    if run.next == "keep" or "publish" in run.crash:
        publisher.keep()
        run.next = "report"
    elif run.next == "sign":
        run.next = "publish"
        if (refusal := publisher.sign()) and not run.request.dry_run:
            refused(run, refusal)
    elif run.request.dry_run:
        run.end(Outcome.RESOLVED, "This was a dry run.", then="keep")
    else:
        try:
            publish(run, publisher)
        except ForgeError as error:
            run.end(Outcome.INFRA, error.reason, then="keep")


def _explained(refusal: Refusal) -> PushFailure:
    said = shorten(redact(f"{refusal.status}\n{refusal.messages}".strip()), 1_500)
    if refusal == push.GONE:
        return PushFailure(Cause.MOVED, said, branch_is_gone=True)
    if cause := classify(refusal):
        return PushFailure(cause, said)
    raise RuntimeError(f"the server failed to take the push: {said}")
