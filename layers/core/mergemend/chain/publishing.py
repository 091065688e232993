"""Signing and pushing what Verify built. It needs no clone, and reads no file of the repository."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from mergemend.chain.artifacts import FORK_PACK, PACK, Verified
from mergemend.chain.run import Run, Verification
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.forges.models import ForgeError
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
    """The run's verified commit, and the forge that it goes to."""

    def __init__(self, run: Run, services: Services) -> None:
        self.run = run
        self.forge = services.full_forge(run.request)
        self.telemetry = services.telemetry
        self.store = services.store(run, self.verification.attempt)
        self.verified = self.store.get(Verified)
        topic = f"issue-{run.request.number}" if run.request.on_issue else run.request.number
        self.side_ref = f"refs/mergemend/{topic}"

    @property
    def verification(self) -> Verification:
        assert self.run.verification, "nothing is published before Verify"
        return self.run.verification

    def sign(self) -> PushFailure | None:
        """Put the final commit's id in the run, so that every try at the push sends the same one."""
        if self.run.commits.signing == "forge":
            return self._have_the_forge_sign()
        unsigned = self.verified.commit
        signature = signing.signature(unsigned, signing.load_key(self.forge.access.signing_key))
        commit = signing.commit_id(signing.with_signature(unsigned, signature))
        self.run.verification = replace(self.verification, commit=commit, signature=signature)
        return None

    def _have_the_forge_sign(self) -> PushFailure | None:
        # The forge can make a commit only from a tree that it already has.
        if failure := self._push(None, self.side_ref, push.ANY):
            return failure
        wanted = Commit("", self.verified.tree, self.verified.parents)
        _headers, _, message = self.verified.commit.partition(b"\n\n")
        made = self.forge.signed_copy(wanted, readable(message))
        if not made or (made.tree, made.parents) != (wanted.tree, wanted.parents):
            said = "The forge did not return a verified commit with this tree and parents."
            return PushFailure(Cause.PROTECTED, said)
        self.run.verification = replace(self.verification, commit=made.oid)
        return None

    def move_branch(self, lease: str) -> PushFailure | None:
        pinned = self.run.commits
        fork = pinned.head_repository if pinned.is_fork else None
        return self._push(fork, f"refs/heads/{pinned.head_branch}", lease)

    def keep(self) -> None:
        """Leave the commit at a ref of its own, where any maintainer can fetch it."""
        failure = self._push(None, self.side_ref, push.ANY)
        if not failure:
            self.run.delivery = replace(self.run.delivery, kept_at=self.side_ref)

    def drop_kept(self) -> None:
        push.push(self.forge.remote(), self.side_ref, None, push.ANY, Objects())

    def _push(self, fork: str | None, ref: str, lease: str) -> PushFailure | None:
        commit, signature = self.verification.commit, self.verification.signature
        assert commit
        signed = signing.with_signature(self.verified.commit, signature) if signature else None
        with self.store.reading(FORK_PACK if fork else PACK) as pack:
            refusal = push.push(self.forge.remote(fork), ref, commit, lease, Objects(signed, pack))
        return _explained(refusal) if refusal else None


def sign(run: Run, services: Services, after_failure: Callable[[Run, PushFailure], State]) -> State:
    """Sign the commit. A dry run goes on with the unsigned one if that fails."""
    failure = Publisher(run, services).sign()
    if failure and not run.request.dry_run:
        return after_failure(run, failure)
    return State.PUBLISH


def publish(run: Run, services: Services, deliver: Callable[[Run, Publisher], State]) -> State:
    """Have `deliver` move the branch. After a dry run, or a failure of the forge, the commit is kept instead."""
    if run.request.dry_run:
        run.end(Outcome.RESOLVED, "This was a dry run.")
        return State.KEEP
    publisher = Publisher(run, services)
    try:
        return deliver(run, publisher)
    except ForgeError as error:
        run.end(Outcome.INFRA, error.reason)
        return State.KEEP


def push_failed(run: Run, failure: PushFailure) -> State:
    run.delivery = replace(run.delivery, server_said=failure.said)
    run.end(Outcome.PUSH_FAILED, failure.cause)
    return State.KEEP


def _explained(refusal: Refusal) -> PushFailure:
    said = shorten(redact(f"{refusal.status}\n{refusal.messages}".strip()), 1_500)
    if refusal == push.GONE:
        return PushFailure(Cause.MOVED, said, branch_is_gone=True)
    if cause := classify(refusal):
        return PushFailure(cause, said)
    raise RuntimeError(f"the server failed to take the push: {said}")
