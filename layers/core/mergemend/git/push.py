"""Moving one ref of a remote under a lease, with no repository and no git."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from dulwich.client import HTTPUnauthorized, Urllib3HttpGitClient
from dulwich.config import ConfigDict
from dulwich.errors import GitProtocolError, NotGitRepository
from dulwich.object_format import SHA1
from dulwich.objects import ZERO_SHA, Commit, ObjectID
from dulwich.pack import PackData, UnpackedObject, full_unpacked_object
from dulwich.refs import Ref

from mergemend.git.fetch import Remote
from mergemend.text.lines import readable

# A lease is the id that a ref must still have, or one of these.
ANY = "any"  # whatever the ref is
ABSENT = ZERO_SHA.decode()  # there must be no such ref


@dataclass(frozen=True)
class Refusal:
    """Why a ref was not moved. `status` is the server's reason for the ref, and `messages` is what else it printed."""

    status: str
    messages: str = ""


STALE = Refusal("stale info")
GONE = Refusal("the ref no longer exists")
FORBIDDEN = Refusal("permission denied")


@dataclass(frozen=True)
class Objects:
    """What a push sends: a raw commit and a pack without deltas, either of which the server may have already."""

    commit: bytes | None = None
    pack: Path | None = None


def push(remote: Remote, ref: str, new: str | None, lease: str, objects: Objects) -> Refusal | None:
    """Set the ref to `new`, or delete it, if it is still at `lease`. A ref that is at `new` already is a success."""
    name = Ref(ref.encode())
    target = ObjectID(new.encode()) if new else ZERO_SHA
    broken_lease: Refusal | None = None
    said: list[bytes] = []

    def update(refs: dict[Ref, ObjectID]) -> dict[Ref, ObjectID]:
        nonlocal broken_lease
        current = refs.get(name, ZERO_SHA)
        if current == target:
            return {}
        if lease != ANY and current != lease.encode():
            broken_lease = GONE if current == ZERO_SHA else STALE
            return {}
        # The server applies the update only if the ref still has the value that it advertised.
        return {name: target}

    client = Urllib3HttpGitClient(
        remote.url, username=remote.username, password=remote.password, config=ConfigDict(), timeout=120
    )
    with ExitStack() as stack:

        def records(*_: Any, **__: Any) -> tuple[int, Iterator[UnpackedObject]]:
            """The number of objects to send, and the objects."""
            commits = [full_unpacked_object(Commit.from_string(objects.commit))] if objects.commit else []
            if not objects.pack:
                return len(commits), iter(commits)
            pack = stack.enter_context(PackData(objects.pack, object_format=SHA1))
            return len(commits) + len(pack), chain(commits, pack.iter_unpacked())

        try:
            result = client.send_pack(remote.url, update, records, progress=said.append)
        except (HTTPUnauthorized, NotGitRepository):
            return FORBIDDEN
        except GitProtocolError as error:
            if str(error).startswith("unexpected http resp 403 "):
                return FORBIDDEN
            raise
    if broken_lease:
        return broken_lease
    # dulwich does not raise for a refusal.
    if status := (result.ref_status or {}).get(name):
        return Refusal(status, readable(b"".join(said)))
    return None
