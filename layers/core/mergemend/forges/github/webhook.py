"""GitHub's `issue_comment` webhook."""

import hmac
from collections.abc import Mapping
from urllib.parse import parse_qs

from mergemend.forges.event import Event, Payload


class _Action(Payload):
    action: str


class _User(Payload):
    login: str
    type: str = "User"


class _Comment(Payload):
    id: int
    body: str
    user: _User | None


class _Issue(Payload):
    number: int
    title: str = ""
    body: str | None = None
    pull_request: object = None


class _Repository(Payload):
    id: int
    full_name: str


class _Delivery(Payload):
    comment: _Comment
    issue: _Issue
    repository: _Repository


def signature(secret: str, body: bytes) -> str:
    return "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()


def is_authentic(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    given = headers.get("x-hub-signature-256", "")
    return bool(secret) and hmac.compare_digest(signature(secret, body).encode(), given.encode(errors="replace"))


def read(headers: Mapping[str, str], body: bytes) -> Event | None:
    """The event in a delivery, or None if it is not a person's new comment. Raises ValueError if it is malformed."""
    if headers.get("x-github-event") != "issue_comment":
        return None
    text: str | bytes = body
    if body.startswith(b"payload="):
        # A hook can be set to send its JSON as a form's field.
        text = parse_qs(body.decode()).get("payload", [""])[0]
    if _Action.model_validate_json(text).action != "created":
        return None
    payload = _Delivery.model_validate_json(text)
    comment = payload.comment
    if not comment.user or comment.user.type == "Bot" or comment.user.login.endswith("[bot]"):
        return None
    return Event(
        forge="github",
        repository=payload.repository.full_name,
        repository_id=payload.repository.id,
        number=payload.issue.number,
        on_issue=payload.issue.pull_request is None,
        comment_id=comment.id,
        author=comment.user.login,
        body=comment.body,
        title=payload.issue.title,
        description=payload.issue.body or "",
    )
