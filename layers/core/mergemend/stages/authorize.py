"""May this person ask for this, here? When that cannot be found out, the answer is no."""

from mergemend.chain.environment import AllowList
from mergemend.chain.run import Run
from mergemend.chain.telemetry import logger
from mergemend.chain.tokens import forge_for
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import Forge, FullForge
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code


def authorize(run: Run) -> None:
    request = run.request
    if not AllowList.read().allows(request.forge, request.repository):
        raise Stop(Outcome.DENIED, f"{code(request.repository)} is not in the stack's `AllowedRepositories`.")
    forge = forge_for(request)
    run.repository_id = forge.project().id
    if request.requester is None:
        run.is_writer = True
    elif isinstance(forge, FullForge):
        _check_requester(run, forge, request.requester)
    else:
        raise Stop(Outcome.USAGE, "This forge sends no webhooks, so a run on it has no requester.")
    if request.command == "help":
        raise Stop(Outcome.USAGE, request.problem)
    run.locks, run.next = [f"{'issue' if request.on_issue else 'pull'}/{request.number}"], "lock"


def _check_requester(run: Run, forge: FullForge, requester: str) -> None:
    request = run.request
    try:
        run.is_writer = forge.can_write(requester)
    except ForgeError as error:
        raise Stop(Outcome.INFRA, f"The requester's permission could not be read. {error.reason}") from None
    if request.command == "help":
        return
    if not run.is_writer and not _asks_as_author(run, forge):
        raise Stop(Outcome.DENIED, f"{code(requester)} has no write access to this repository.")
    if run.is_writer and request.comment_id:
        try:
            forge.acknowledge(request.number, request.on_issue, request.comment_id)
        except ForgeError as error:
            logger.warning("no reaction", reason=error.reason)


def _asks_as_author(run: Run, forge: Forge) -> bool:
    """Whether authors may is a setting of the repository, which prepare reads: this stage's token cannot."""
    request = run.request
    pull = forge.pull_request(request.number) if request.command == "resolve" else None
    return bool(pull and pull.is_fork and pull.author.lower() == (request.requester or "").lower())
