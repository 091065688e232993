"""The parts of a commit message that a repository's settings shape."""

import re
from collections.abc import Mapping

from mergemend.git.repository import Identity
from mergemend.settings import CommitSettings
from mergemend.text.plain import for_commit


def fill(template: str, values: Mapping[str, str]) -> str:
    """The template with each `{name}` replaced by its value, made safe for a commit message."""
    return re.sub(r"\{(\w+)\}", lambda placeholder: for_commit(values[placeholder[1]]), template)


def trailers(wanted: CommitSettings, author: Identity, requester: str | None) -> list[str]:
    """A message's last paragraph, as a list that is empty if the settings ask for no trailer."""
    found = []
    if wanted.name_requester and requester:
        found.append(f"Requested-by: {for_commit(requester)}")
    if wanted.sign_off:
        found.append(f"Signed-off-by: {author.name} <{author.email}>")
    return ["\n".join(found)] if found else []
