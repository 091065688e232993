"""What Verify does for every command: read the agent's work with care, and turn a tree into a commit."""

from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from mergemend import limits
from mergemend.chain import comments
from mergemend.chain.artifacts import CANDIDATE, FORK_PACK, PACK, Account, Verified
from mergemend.chain.run import Run, Verification
from mergemend.chain.states import State
from mergemend.chain.store import Missing, Store, TooLarge
from mergemend.git import bundle
from mergemend.git.bundle import BadBundle
from mergemend.git.repository import Identity, Repository
from mergemend.outcomes import Outcome
from mergemend.results import Diagnostic, Result
from mergemend.text import markdown
from mergemend.text.plain import cut, redact

_AGENT_OUTCOMES = (
    Outcome.RESOLVED,
    Outcome.UNRESOLVED,
    Outcome.REJECTED,
    Outcome.INFRA,
    Outcome.UNSUPPORTED,
    Outcome.NEEDS_HUMAN,
)

Details = TypeVar("Details", bound=BaseModel)


def account_of(store: Store) -> Account:
    """The agent's report, with only what an agent may say: it cannot claim a push, a commit or a notice."""
    key = store.key(Account.FILE)
    try:
        account = store.get(Account)
    except (ValidationError, TooLarge):
        raise Missing(key, "is damaged") from None
    said = account.result
    if account.run != store.run.id or said.outcome not in _AGENT_OUTCOMES:
        raise Missing(key, "is not this run's")
    account.result = Result(
        said.outcome,
        redact(said.reason),
        summary=redact(said.summary),
        translation=redact(said.translation),
        violations=said.violations if said.outcome is Outcome.REJECTED else [],
        usage=said.usage and replace(said.usage, model=said.usage.model[:100]),
    )
    return account


def details_of(store: Store, account: Account, shape: type[Details]) -> Details:
    try:
        return shape.model_validate(account.details)
    except ValidationError:
        raise Missing(store.key(Account.FILE), "is damaged") from None


def candidate_of(store: Store, repository: Repository, account: Account, parents: list[str]) -> str | Result:
    """The tree in the agent's bundle, or the result that refuses the bundle."""
    try:
        with store.reading(CANDIDATE) as path:
            tree = bundle.read_candidate(repository, path, parents).tree
        if tree != account.tree:
            raise BadBundle("it is not the one that the agent's report describes")
    except (BadBundle, TooLarge) as error:
        violation = Diagnostic("objects", "", f"The agent's bundle cannot be used: {error}.")
        return Result(Outcome.REJECTED, "The verifier refused it.", violations=[violation], usage=account.result.usage)
    return tree


def author_of(run: Run) -> Identity:
    return Identity(run.commits.author_name, run.commits.author_email)


def build_commit(store: Store, repository: Repository, verified: Verified, message: str) -> None:
    """Write the commit and its packs. It is dated from the run's start, so that a retry makes the same one."""
    run = store.run
    commit = repository.write_commit(
        verified.tree, verified.parents, message, author_of(run), int(run.started.timestamp())
    )
    verified.commit = repository.read(commit, "commit")
    verified.result = replace(verified.result, commit=commit)
    packs = {PACK: verified.parents}
    if run.commits.is_fork:
        # A fork may lack the base's commits, so its pack holds all that the head does not reach.
        packs[FORK_PACK] = verified.parents[:1]
    for file, known in packs.items():
        with store.writing(file) as path, path.open("wb") as out:
            bundle.write_pack(repository, [commit], known, out)


def model_text(store: Store, text: str) -> str:
    """A model's text, cut to the limit and made safe for a comment."""
    kept = cut(text, limits.SUMMARY_BYTES)
    if len(kept) == len(text):
        return markdown.clean(text)
    note = f"Cut at {limits.SUMMARY_BYTES:,} bytes."
    if address := store.storage.address(store.key(Verified.FILE)):
        note += f" The whole text is in {markdown.span(address)}."
    return f"{markdown.clean(kept)}\n\n*{note}*"


def explained(store: Store, result: Result) -> dict[str, str]:
    """The sections of a comment that every command has."""
    translation = model_text(store, result.translation)
    return {
        "said": model_text(store, result.reason.partition("\n\n")[2]),
        "summary": model_text(store, result.summary),
        "translation": markdown.folded("Translation", translation) if translation else "",
        "violations": comments.diagnostics("Violations", result.violations),
    }


def record(store: Store, verified: Verified) -> State:
    """Save what was verified, and send the run on to be signed, published or ended."""
    run, result = store.run, verified.result
    # A replay asks no model, and still reports what the first attempt spent.
    result.usage = result.usage or run.usage
    store.put(verified)
    run.usage = result.usage
    run.verification = Verification(run.attempt, result.commit)
    run.manifest_url = ""
    if result.outcome is not Outcome.RESOLVED:
        # The first paragraph is mergemend's own. What a model said after it is among the cleaned sections.
        run.end(result.outcome, result.reason.partition("\n\n")[0])
        return State.CONCLUDE
    return State.SIGN if result.commit and run.commits.signing else State.PUBLISH
