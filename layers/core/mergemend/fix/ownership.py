"""Telling mergemend's own commits from a person's, with no record but the commit itself."""

import hashlib
import re

from mergemend.git.repository import Repository


def branch(number: int) -> str:
    return f"mergemend/fix-{number}"


def seal(tree: str, message: str) -> str:
    """A trailer that no longer fits once a person amends or rebases the commit. It guards against no forger."""
    return f"Mergemend-Seal: v1 {hashlib.sha256(f'{tree} {message.strip()}'.encode()).hexdigest()[:16]}"


def others_commit(repository: Repository, tip: str, base: str, email: str) -> str | None:
    """A commit on the branch that is neither a fix of mergemend's nor a merge that `/resolve` made."""
    listed = repository.run("log", "-z", "--format=%H %T %ce %P%n%B", tip, f"^{base}").decode(errors="replace")
    for record in filter(None, listed.split("\0")):
        header, _, message = record.partition("\n")
        oid, tree, committer, *parents = header.split(" ")
        # An amend keeps the author, and changes the committer.
        is_own_merge = len(parents) == 2 and committer == email and "resolved with mergemend" in message
        if not is_own_merge and not _is_sealed(tree, message):
            return oid
    return None


def _is_sealed(tree: str, message: str) -> bool:
    """Whether the message ends in a seal that still fits the tree and the rest of the message."""
    found = re.fullmatch(r"(?s)(?P<text>.*)\n(?P<seal>Mergemend-Seal: [^\n]*)\s*", message)
    return found is not None and found["seal"] == seal(tree, found["text"])
