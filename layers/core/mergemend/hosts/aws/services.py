"""The services of a Lambda function. Its role, and not this code, decides which of them it can use."""

import json
import os

from mergemend.chain.request import Request
from mergemend.chain.services import Services
from mergemend.forges.clients import connect
from mergemend.forges.models import Access, ForgeError
from mergemend.forges.protocol import Forge
from mergemend.hosts.aws import clients, environment
from mergemend.hosts.aws.bucket import Bucket
from mergemend.hosts.aws.leases import Table
from mergemend.hosts.aws.telemetry import CloudWatch
from mergemend.outcomes import Outcome, Stop


def services_for(run_id: str) -> Services:
    # A function that has no right to the bucket or the table is not told its name.
    bucket = Bucket(os.environ.get("MERGEMEND_BUCKET", ""), clients.client)
    table = Table(os.environ.get("MERGEMEND_TABLE", ""), clients.client, run_id)
    return Services(environment.policy(), bucket, CloudWatch(), table, _forge, bucket.make_manifest)


def _forge(request: Request) -> Forge:
    """Ask the tokens function. A function's role may invoke one alias of it, and the alias decides the scope."""
    asked = json.dumps({"forge": request.forge, "repository": request.repository})
    reply = clients.client("lambda").invoke(FunctionName=environment.setting("TOKENS_ALIAS"), Payload=asked)
    answer = json.load(reply["Payload"])
    if reply.get("FunctionError"):
        raise RuntimeError(f"the tokens function failed: {answer.get('errorMessage')}")
    if "forge_status" in answer:
        raise ForgeError(answer["reason"], answer["forge_status"])
    if "access" not in answer:
        raise Stop(Outcome(answer["outcome"]), answer["reason"])
    return connect(Access(**answer["access"]))
