"""May this person ask for this, here? When that cannot be found out, the answer is no."""

from typing import assert_never

from mergemend.chain.request import Request, Trigger
from mergemend.chain.run import Admission, Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.forges.models import ForgeError
from mergemend.forges.protocol import Forge, FullForge
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code


def authorize(run: Run, services: Services) -> State:
    request = run.request
    if not services.policy.allows(request.forge, request.repository):
        raise Stop(Outcome.DENIED, f"{code(request.repository)} is not in the stack's `AllowedRepositories`.")
    forge = services.forge(request)
    repository_id = forge.project().id
    run.admission = Admission(repository_id, is_writer=_has_write_access(request, forge))
    if request.command == "help":
        raise Stop(Outcome.USAGE, request.problem)
    if run.admission.is_writer:
        _acknowledge(request, forge, services)
    elif not _asks_as_author(request, forge):
        raise Stop(Outcome.DENIED, f"{code(request.requester or '')} has no write access to this repository.")
    return State.LOCK


def _has_write_access(request: Request, forge: Forge) -> bool:
    match request.trigger:
        case Trigger.OPERATOR:
            # The host has authorised the operator, who may also ask in someone's name and with only their rights.
            return request.requester is None or _can_write(forge, request.requester)
        case Trigger.COMMENT:
            return request.requester is not None and _can_write(forge, request.requester)
        case other:
            assert_never(other)


def _can_write(forge: Forge, requester: str) -> bool:
    if not isinstance(forge, FullForge):
        raise Stop(Outcome.USAGE, "This forge sends no webhooks, so a run on it has no requester.")
    try:
        return forge.can_write(requester)
    except ForgeError as error:
        raise Stop(Outcome.INFRA, f"The requester's permission could not be read. {error.reason}") from None


def _acknowledge(request: Request, forge: Forge, services: Services) -> None:
    if request.trigger is not Trigger.COMMENT or not request.comment_id or not isinstance(forge, FullForge):
        return
    try:
        forge.acknowledge(request.number, request.on_issue, request.comment_id)
    except ForgeError as error:
        services.telemetry.warn("The comment got no reaction", error.reason)


def _asks_as_author(request: Request, forge: Forge) -> bool:
    """Whether a fork's author asks to resolve it. Whether authors may is a setting, which Prepare reads."""
    if request.command != "resolve":
        return False
    pull = forge.pull_request(request.number)
    return bool(pull and pull.is_fork and pull.author.lower() == (request.requester or "").lower())
