"""The tokens function, the only reader of the forge secret. A token is for one repository, in its alias's scope."""

from dataclasses import asdict
from typing import Any, get_args

from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import BaseModel

from mergemend.forges import credentials, secret
from mergemend.forges.models import Access, ForgeError, ForgeKind, Scope
from mergemend.hosts.aws import clients, environment
from mergemend.hosts.aws.telemetry import redacting_crashes
from mergemend.outcomes import Outcome, Stop


class _Asked(BaseModel):
    forge: ForgeKind
    repository: str


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    alias = context.invoked_function_arn.rpartition(":")[2]
    with redacting_crashes():
        try:
            return {"access": asdict(_access(_Asked.model_validate(event), alias))}
        except ForgeError as error:
            return {"outcome": error.outcome.value, "reason": error.reason, "forge_status": error.status}
        except Stop as stop:
            return {"outcome": stop.outcome.value, "reason": stop.reason}


def _access(asked: _Asked, alias: str) -> Access:
    scope: Scope | None = next((name for name in get_args(Scope) if name == alias), None)
    if not scope:
        raise Stop(Outcome.INFRA, "The tokens function must be invoked through its `read`, `comment` or `write` alias.")
    if not environment.policy().allows(asked.forge, asked.repository):
        raise Stop(Outcome.DENIED, "This repository is not in the stack's `AllowedRepositories`.")
    if asked.forge == "aone":
        raise Stop(Outcome.USAGE, "Aone Code works from a laptop alone: use `mergemend run review URL`.")
    url = environment.setting(f"{asked.forge.upper()}_URL").rstrip("/")
    stored = secret.parse(clients.secret(environment.setting("FORGE_SECRET")))
    return credentials.issue(asked.forge, url, stored, asked.repository, scope)
