"""Why a server refused a push, told from the ref's status and the server's known wording."""

import re
from enum import StrEnum

from mergemend.git.push import Refusal


class Cause(StrEnum):
    WORKFLOW_SCOPE = "workflow_scope"
    MOVED = "moved"
    PROTECTED = "protected"
    PERMISSION = "permission"


# Every pattern has a space in it, which a branch's name cannot have, and starts a line, where a path never stands.
_WORDING = {
    Cause.WORKFLOW_SCOPE: (
        r"refusing to allow an? [\w ]+ to create or update workflow",
        r"Unable to determine if workflow can be created or updated",
    ),
    Cause.MOVED: (
        "stale info",
        "fetch first",
        "non-fast-forward$",
        "failed to update ref",
        "cannot lock ref",
        "incorrect old value provided",
        "reference does not exist",
    ),
    Cause.PROTECTED: (
        "GH006: ",
        "GH013: ",
        "protected branch hook declined",
        "push declined due to",
        r"GitLab: You are not allowed to (?:force )?push code to (?:a )?protected branch",
    ),
    Cause.PERMISSION: (
        "permission denied",
        r"Permission to \S+ denied",
        "Write access to repository not granted",
        "deny updating a hidden ref",
        "GitLab: You are not allowed to",
    ),
}


def classify(refusal: Refusal) -> Cause | None:
    """Why the push was refused, or None when the server failed, which is no verdict on the push."""
    said = f"{refusal.status}\n{refusal.messages}"
    for cause, patterns in _WORDING.items():
        if re.search(rf"(?m)^\W*(?:remote: )?(?:error: )?(?:{'|'.join(patterns)})", said):
            return cause
    return Cause.PROTECTED if refusal.status.endswith("hook declined") else None
