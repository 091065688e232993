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
    """None for whatever is not a person's new comment. Raises ValueError for a malformed payload."""
    if headers.get("x-github-event") != "issue_comment":
        return None
    text = parse_qs(body.decode()).get("payload", [""])[0] if body.startswith(b"payload=") else body
    if _Action.model_validate_json(text).action != "created":
        return None
    payload = _Delivery.model_validate_json(text)
    comment, issue, repository = payload.comment, payload.issue, payload.repository
    if not comment.user or comment.user.type == "Bot" or comment.user.login.endswith("[bot]"):
        return None
    on_issue = issue.pull_request is None
    return Event(
        "github",
        repository.full_name,
        repository.id,
        issue.number,
        on_issue,
        comment.id,
        comment.user.login,
        comment.body,
        issue.title,
        issue.body or "",
    )
