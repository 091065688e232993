"""GitLab's `Note Hook`."""

import base64
import hmac
import re
import time
from collections.abc import Mapping

from mergemend.forges.event import Event, Payload

_SIGNING_PREFIX = "whsec_"
_OLDEST_SECONDS = 300
_BOT = re.compile(r"(project|group)_\d+_bot\w*|service_account_\w+")


class _User(Payload):
    username: str


class _Project(Payload):
    id: int
    path_with_namespace: str


class _Note(Payload):
    id: int
    note: str
    action: str = ""
    system: bool = False
    internal: bool | None = False


class _Topic(Payload):
    iid: int
    title: str = ""
    description: str | None = None


class _Delivery(Payload):
    user: _User
    project: _Project
    object_attributes: _Note
    merge_request: _Topic | None = None
    issue: _Topic | None = None


def signature(secret: str, delivery: str, timestamp: str, body: bytes) -> str:
    """A delivery's signature under Standard Webhooks, which GitLab 19 sends when a hook has a signing token."""
    key = base64.b64decode(secret.removeprefix(_SIGNING_PREFIX))
    signed = f"{delivery}.{timestamp}.".encode(errors="replace") + body
    return "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()


def is_authentic(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """Whether a delivery comes from GitLab. With a signing token as the secret, only a signature will do."""
    if secret.startswith(_SIGNING_PREFIX):
        sent = headers.get("webhook-timestamp", "")
        if not re.fullmatch(r"[0-9]{1,12}", sent) or abs(time.time() - int(sent)) > _OLDEST_SECONDS:
            return False
        wanted = signature(secret, headers.get("webhook-id", ""), sent, body)
        given = headers.get("webhook-signature", "").split()
    else:
        wanted = secret
        given = [headers.get("x-gitlab-token", "")]
    return bool(secret) and any(hmac.compare_digest(wanted.encode(), each.encode(errors="replace")) for each in given)


def read(headers: Mapping[str, str], body: bytes) -> Event | None:
    """The event in a delivery, or None if it is not a person's new, public note. Raises ValueError if malformed."""
    if headers.get("x-gitlab-event") != "Note Hook":
        return None
    delivery = _Delivery.model_validate_json(body)
    note = delivery.object_attributes
    topic = delivery.merge_request or delivery.issue
    if note.action != "create" or note.system or note.internal or not topic or _BOT.fullmatch(delivery.user.username):
        return None
    return Event(
        forge="gitlab",
        repository=delivery.project.path_with_namespace,
        repository_id=delivery.project.id,
        number=topic.iid,
        on_issue=delivery.merge_request is None,
        comment_id=note.id,
        author=delivery.user.username,
        body=note.note,
        title=topic.title,
        description=topic.description or "",
    )
