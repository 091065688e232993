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

_COMMIT_KEYS = ("merge", "head", "base")


@dataclass(frozen=True)
class Case:
    """A past merge commit, its two sides, and where their objects are."""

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
        *ids, _subject = line.split(b" ", 3)
        merge, first, second = (oid.decode() for oid in ids)
        # The merge that lands a pull request has the base as its first parent.
        head, base = (second, first) if b" Merge pull request #" in line else (first, second)
        yield Case(checkout.lender, str(checkout.directory), merge, head, base)


def from_file(path: Path, checkouts: Sequence[Checkout]) -> tuple[list[Case], int]:
    """The file's cases that one of the repositories holds, and the number that none does."""
    entries = list(_entries(path))
    names = "".join(f"{entry[key]}^{{commit}}\n" for entry in entries for key in _COMMIT_KEYS).encode()
    found: dict[int, Case] = {}
    for checkout in checkouts:
        output = checkout.run("cat-file", "--batch-check=%(objectname)", stdin=names)
        answers = iter(output.decode().splitlines())
        for n, entry in enumerate(entries):
            oids = [next(answers) for _ in _COMMIT_KEYS]
            # For a commit that it does not have, git answers with words, such as `NAME missing`.
            has_all = not any(" " in oid for oid in oids)
            if has_all and n not in found:
                repository = entry.get("repo", str(checkout.directory))
                found[n] = Case(checkout.lender, repository, *oids)
    return [found[n] for n in sorted(found)], len(entries) - len(found)


def _entries(path: Path) -> Iterator[dict[str, str]]:
    """Each line's three commit ids, and its `repo` if it names one. Raises Stop at a line that is wrong."""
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
            fields = {key: entry[key].strip() for key in _COMMIT_KEYS}
            if not all(re.fullmatch(r"[0-9a-fA-F]{4,64}", oid) for oid in fields.values()):
                raise ValueError
        except (ValueError, KeyError, TypeError, AttributeError):
            wanted = "a JSON object with the commit ids `merge`, `head` and `base`"
            raise Stop(Outcome.USAGE, f"Line {number} of {code(str(path))} is not {wanted}.") from None
        if "repo" in entry:
            fields["repo"] = str(entry["repo"])
        yield fields
