"""The parts of a commit message that a repository's settings shape."""

import re
from collections.abc import Mapping

from mergemend.git.repository import Identity
from mergemend.settings import CommitSettings
from mergemend.text.plain import for_commit


def fill(template: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda placeholder: for_commit(values[placeholder[1]]), template)


def trailers(wanted: CommitSettings, author: Identity, requester: str | None) -> list[str]:
    """The last paragraph, if there is one."""
    found = [
        *([f"Requested-by: {for_commit(requester)}"] if wanted.name_requester and requester else []),
        *([f"Signed-off-by: {author.name} <{author.email}>"] if wanted.sign_off else []),
    ]
    return ["\n".join(found)] if found else []
