"""The webhook function: check the signature, read the command, start one execution for it, and answer at once."""

import base64
import json
from typing import Any

from botocore.exceptions import ClientError

from mergemend import limits
from mergemend.chain import command
from mergemend.forges.event import Event
from mergemend.forges.github import webhook as github
from mergemend.forges.gitlab import webhook as gitlab
from mergemend.hosts.aws import clients, environment
from mergemend.hosts.aws.telemetry import logger

_FORGES = {"github": github, "gitlab": gitlab}


def _reply(status: int, message: str, **more: str) -> dict[str, Any]:
    logger.info(message, extra={"status": status, **more})
    body = json.dumps({"message": message, **more})
    return {"statusCode": status, "headers": {"content-type": "application/json"}, "body": body}


def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
    forge = _FORGES.get(event.get("rawPath", "").rpartition("/")[2])
    if not forge:
        return _reply(404, "There is no such webhook.")
    text = event.get("body") or ""
    body = base64.b64decode(text) if event.get("isBase64Encoded") else text.encode(errors="replace")
    if len(body) > limits.WEBHOOK_BYTES:
        return _reply(413, f"The payload is over the limit of {limits.WEBHOOK_BYTES // limits.MIB} MiB.")
    headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
    # GitLab sends its secret as it is, so it has one of its own.
    secret = clients.secret(environment.setting("GITLAB_WEBHOOK_SECRET" if forge is gitlab else "WEBHOOK_SECRET"))
    if not forge.is_authentic(secret.strip(), headers, body):
        return _reply(401, "The signature does not match the webhook secret.")
    try:
        comment = forge.read(headers, body)
        request = _request(comment) if comment else None
    except ValueError:
        return _reply(400, "The payload is not a well-formed comment event.")
    if not comment or not request:
        return _reply(200, "Ignored: this is not a new comment with a command.")
    # Step Functions takes a name once, however often the comment is delivered.
    name = f"{comment.forge}-{comment.repository_id}-{comment.number}-{comment.comment_id}"
    machine = environment.setting("STATE_MACHINE")
    try:
        clients.client("stepfunctions").start_execution(stateMachineArn=machine, name=name, input=request)
    except ClientError as error:
        if error.response["Error"]["Code"] != "ExecutionAlreadyExists":
            raise
        return _reply(200, "This comment has a run already.", run=name)
    return _reply(202, "Started.", run=name)


def _request(comment: Event) -> str | None:
    typed = command.read(comment.body, environment.policy().handle)
    if not typed:
        return None
    # Loaded late: most comments have no command.
    from mergemend.chain.request import from_comment

    return from_comment(comment, typed).model_dump_json(exclude_defaults=True)
