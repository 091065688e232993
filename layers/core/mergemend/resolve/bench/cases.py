"""Finding the merges to replay."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mergemend.git.checkout import Checkout
from mergemend.git.repository import Lender
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code


@dataclass(frozen=True)
class Case:
    lender: Lender
    repository: str
    merge: str
    head: str
    base: str


def from_history(checkout: Checkout) -> Iterator[Case]:
    """Every merge of two commits on any ref. Most will turn out not to have conflicted."""
    listed = checkout.run(
        "log", "--all", "--min-parents=2", "--max-parents=2", "--no-show-signature", "--format=%H %P %s"
    )
    for line in listed.split(b"\n")[:-1]:
        merge, first, second = (word.decode() for word in line.split(b" ", 3)[:3])
        # The merge that lands a pull request has the base as its first parent.
        head, base = (second, first) if b" Merge pull request #" in line else (first, second)
        yield Case(checkout.lender, str(checkout.directory), merge, head, base)


def from_file(path: Path, checkouts: Sequence[Checkout]) -> tuple[list[Case], int]:
    """The cases that one of the repositories holds, and the number that none does."""
    entries = list(_entries(path))
    names = "".join(f"{entry[key]}^{{commit}}\n" for entry in entries for key in ("merge", "head", "base")).encode()
    found: dict[int, Case] = {}
    for checkout in checkouts:
        answers = checkout.run("cat-file", "--batch-check=%(objectname)", stdin=names).decode().splitlines()
        for n, entry in enumerate(entries):
            merge, head, base = oids = answers[3 * n : 3 * n + 3]
            if not any(" " in oid for oid in oids):
                found.setdefault(
                    n, Case(checkout.lender, entry.get("repo", str(checkout.directory)), merge, head, base)
                )
    return [found[n] for n in sorted(found)], len(entries) - len(found)


def _entries(path: Path) -> Iterator[dict[str, str]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not saved as UTF-8"
        raise Stop(Outcome.USAGE, f"{code(str(path))} cannot be read: {cause}.") from None
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            commits = {key: entry[key].strip() for key in ("merge", "head", "base")}
            if not all(re.fullmatch(r"[0-9a-fA-F]{4,64}", oid) for oid in commits.values()):
                raise ValueError
        except (ValueError, KeyError, TypeError, AttributeError):
            wanted = "a JSON object with the commit ids `merge`, `head` and `base`"
            raise Stop(Outcome.USAGE, f"Line {number} of {code(str(path))} is not {wanted}.") from None
        yield commits | ({"repo": str(entry["repo"])} if "repo" in entry else {})
