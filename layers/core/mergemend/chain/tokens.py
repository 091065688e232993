"""Asking the tokens function. A stage's role may invoke one alias of it, and the alias decides the scope."""

import json

from mergemend.chain import aws
from mergemend.chain.environment import Environment
from mergemend.chain.request import Request
from mergemend.forges.clients import connect, connect_fully
from mergemend.forges.models import Access, ForgeError
from mergemend.forges.protocol import Forge, FullForge
from mergemend.outcomes import Outcome, Stop


class _Tokens(Environment):
    tokens_alias: str


def forge_for(request: Request) -> Forge:
    return connect(_access(request))


def full_forge_for(request: Request) -> FullForge:
    return connect_fully(_access(request))


def _access(request: Request) -> Access:
    asked = json.dumps({"forge": request.forge, "repository": request.repository})
    reply = aws.client("lambda").invoke(FunctionName=_Tokens.read().tokens_alias, Payload=asked)
    answer = json.load(reply["Payload"])
    if reply.get("FunctionError"):
        raise RuntimeError(f"the tokens function failed: {answer.get('errorMessage')}")
    if "forge_status" in answer:
        raise ForgeError(answer["reason"], answer["forge_status"])
    if "access" not in answer:
        raise Stop(Outcome(answer["outcome"]), answer["reason"])
    return Access(**answer["access"])
