"""The only reader of the forge secret. It hands out a token for one repository, in the scope of the alias invoked."""

from dataclasses import asdict
from typing import Any, get_args

from pydantic import BaseModel

from mergemend.chain import aws
from mergemend.chain.environment import AllowList, Environment
from mergemend.forges import credentials, secret
from mergemend.forges.models import Access, ForgeError, Kind, Scope
from mergemend.outcomes import Outcome, Stop


class _Settings(Environment):
    forge_secret: str
    github_url: str
    gitlab_url: str
    aone_url: str = ""


class _Asked(BaseModel):
    forge: Kind
    repository: str


def answer(event: dict[str, Any], invoked_arn: str) -> dict[str, Any]:
    try:
        return {"access": asdict(_access(_Asked.model_validate(event), invoked_arn.rpartition(":")[2]))}
    except ForgeError as error:
        return {"outcome": error.outcome.value, "reason": error.reason, "forge_status": error.status}
    except Stop as stop:
        return {"outcome": stop.outcome.value, "reason": stop.reason}


def _access(asked: _Asked, alias: str) -> Access:
    scope: Scope | None = next((name for name in get_args(Scope) if name == alias), None)
    if not scope:
        raise Stop(Outcome.INFRA, "The tokens function must be invoked through its `read`, `comment` or `write` alias.")
    if not AllowList.read().allows(asked.forge, asked.repository):
        raise Stop(Outcome.DENIED, "This repository is not in the stack's `AllowedRepositories`.")
    settings = _Settings.read()
    url = getattr(settings, f"{asked.forge}_url").rstrip("/")
    if not url:
        raise Stop(Outcome.USAGE, "Aone Code works from a laptop alone: use `mergemend run review URL`.")
    return credentials.issue(asked.forge, url, secret.parse(aws.secret(settings.forge_secret)), asked.repository, scope)
