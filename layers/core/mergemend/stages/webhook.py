"""Check the signature, read the command, start one execution for the comment, and answer at once."""

import base64
import json
from dataclasses import asdict, replace
from typing import Any

from botocore.exceptions import ClientError

from mergemend import limits
from mergemend.chain import aws, command
from mergemend.chain.environment import Environment, Handle
from mergemend.chain.telemetry import logger
from mergemend.forges.event import Event
from mergemend.forges.github import webhook as github
from mergemend.forges.gitlab import webhook as gitlab
from mergemend.text.plain import shorten

_FORGES = {"github": github, "gitlab": gitlab}


class _Settings(Environment):
    webhook_secret: str
    gitlab_webhook_secret: str
    state_machine: str


def _reply(status: int, message: str, **more: str) -> dict[str, Any]:
    logger.info(message, extra={"status": status, **more})
    body = json.dumps({"message": message, **more})
    return {"statusCode": status, "headers": {"content-type": "application/json"}, "body": body}


def receive(event: dict[str, Any]) -> dict[str, Any]:
    settings = _Settings.read()
    forge = _FORGES.get(event.get("rawPath", "").rpartition("/")[2])
    if not forge:
        return _reply(404, "There is no such webhook.")
    text = event.get("body") or ""
    body = base64.b64decode(text) if event.get("isBase64Encoded") else text.encode(errors="replace")
    if len(body) > limits.WEBHOOK_BYTES:
        return _reply(413, f"The payload is over the limit of {limits.WEBHOOK_BYTES // limits.MIB} MiB.")
    headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
    # GitLab sends its secret as it is, so it has one of its own.
    secret = aws.secret(settings.gitlab_webhook_secret if forge is gitlab else settings.webhook_secret)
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
    try:
        aws.client("stepfunctions").start_execution(stateMachineArn=settings.state_machine, name=name, input=request)
    except ClientError as error:
        if error.response["Error"]["Code"] != "ExecutionAlreadyExists":
            raise
        return _reply(200, "This comment has a run already.", run=name)
    return _reply(202, "Started.", run=name)


def _request(comment: Event) -> str | None:
    typed = command.read(comment.body, Handle.read().name)
    if not typed:
        return None
    # Loaded late: most comments have no command.
    from mergemend.chain.request import Request

    if typed.command != "help" and comment.on_issue != (typed.command == "fix"):
        where = "an issue" if typed.command == "fix" else "a pull request"
        typed = replace(typed, command="help", problem=f"`/{typed.command}` works only on {where}.")
    # Its author could edit an issue after a maintainer has read it and asked.
    issue = (comment.title[:1_000], shorten(comment.description, limits.ISSUE_CHARACTERS))
    return Request(
        forge=comment.forge,
        repository=comment.repository,
        number=comment.number,
        on_issue=comment.on_issue,
        requester=comment.author,
        comment_id=comment.comment_id,
        issue=issue if typed.command == "fix" else None,
        **asdict(typed),
    ).model_dump_json(exclude_defaults=True)
