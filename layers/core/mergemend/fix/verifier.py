"""Whether a change may become a pull request. It trusts nothing but the pinned base."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from mergemend import limits
from mergemend.fix import conflict_markers
from mergemend.git import history, trees
from mergemend.git.repository import Repository
from mergemend.git.trees import Entry
from mergemend.outcomes import Outcome, Stop
from mergemend.results import Diagnostic
from mergemend.settings import Settings
from mergemend.source import paths, syntax
from mergemend.text.lines import readable
from mergemend.text.plain import code, holds_a_secret

_MOST_LINKS = 40


def changed_paths(repository: Repository, base: str, tree: str) -> list[bytes]:
    found = list(islice(trees.differences(repository, repository.commit(base).tree, tree), limits.FIX_FILES + 1))
    if len(found) > limits.FIX_FILES:
        raise Stop(Outcome.NEEDS_HUMAN, f"The change touches more than the limit of {limits.FIX_FILES} files.")
    return found


def require_reviewable(repository: Repository, base: str, tree: str, settings: Settings) -> None:
    """Raises Stop if the change is empty, or has more lines than the settings allow.

    A binary file counts one line for each 80 bytes, so that size cannot hide in it.
    """
    if not changed_paths(repository, base, tree):
        raise Stop(Outcome.NEEDS_HUMAN, "The agent changed nothing.")
    total = 0
    for patch in history.patches(repository, base, tree):
        entry = trees.leaf(repository, tree, patch.path) if patch.is_binary else None
        if entry:
            total += repository.size(entry.oid) // 80 + 1
        else:
            total += patch.changed_lines
    if total > settings.fix.max_lines:
        reason = f"The change has {total:,} changed lines, and `fix.max_lines` allows {settings.fix.max_lines:,}."
        raise Stop(Outcome.NEEDS_HUMAN, reason)


def violations(
    repository: Repository, base: str, tree: str, settings: Settings, secrets: Sequence[str] = ()
) -> list[Diagnostic]:
    before = repository.commit(base).tree
    changed = list(dict.fromkeys(changed_paths(repository, base, tree)))
    found = [
        Diagnostic(name, readable(path), detail)
        for path in changed
        for name, detail in _problems(repository, path, before, tree, settings, secrets)
    ]
    return [*_gained_markers(repository, changed, before, tree), *found]


def listed(found: Sequence[Diagnostic]) -> str:
    """The violations as the coder is told of them, one on each line."""
    return "\n".join(f"{each.code} in {each.path}: {each.detail}" for each in found)


def _gained_markers(repository: Repository, changed: list[bytes], before: str, after: str) -> Iterator[Diagnostic]:
    """A file may keep the markers that it had, as a test's sample does, and may take them along to a new name."""
    movable: Counter[bytes] = Counter()
    for path in changed:
        if not trees.leaf(repository, after, path):
            movable += _markers(repository, before, path)
    for path in changed:
        gained = _markers(repository, after, path)
        if trees.leaf(repository, before, path):
            gained -= _markers(repository, before, path)
        else:
            gained, movable = gained - movable, movable - gained
        if gained:
            marker = code(next(iter(gained))[:7])
            yield Diagnostic("markers", readable(path), f"It has gained the conflict marker {marker}.")


def _markers(repository: Repository, tree: str, path: bytes) -> Counter[bytes]:
    """A file that is too large to read has none, and is refused for its size."""
    entry = trees.leaf(repository, tree, path)
    if not entry or not entry.is_file or repository.size(entry.oid) > limits.FILE_BYTES:
        return Counter()
    return conflict_markers.counted(path, repository.read(entry.oid))


def _problems(
    repository: Repository, path: bytes, before: str, after: str, settings: Settings, secrets: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """The code and the detail of each violation at one changed path."""
    old = trees.leaf(repository, before, path)
    new = trees.leaf(repository, after, path)
    # It is also tried with a name under it, so that a link or a file in the place of a protected directory is caught.
    if any(paths.is_protected(each, settings.paths.protected) for each in (path, path + b"/x", path + b"/workflows/x")):
        yield "protected_path", "It is a CI workflow, or another path that a fix may not change."
    elif not old and not new:
        yield "objects", "It is an empty directory, or a tree that git would not write."
    elif path.lower() == b".gitmodules" or any(entry and entry.mode == trees.SUBMODULE for entry in (old, new)):
        yield "submodule", "A fix may not add, move or remove a submodule."
    elif new and new.mode == trees.SYMLINK:
        if not _stays_inside(repository, after, path):
            yield "symlink", "It is a link that leads out of the tree, or into `.git`."
    elif new:
        yield from _text_problems(repository, path, old, new, secrets)


def _text_problems(
    repository: Repository, path: bytes, old: Entry | None, new: Entry, secrets: Sequence[str]
) -> Iterator[tuple[str, str]]:
    if repository.size(new.oid) > limits.FILE_BYTES:
        yield "objects", f"It is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB."
        return
    before = trees.content(repository, old)
    after = repository.read(new.oid)
    if holds_a_secret(after, before, secrets):
        yield "secret", "It holds the value of a secret, or what looks like an access token."
    if detail := syntax.regression(path, [before] if old else [], after):
        yield "syntax", detail


def _stays_inside(repository: Repository, tree: str, path: bytes) -> bool:
    """Whether a link leads to a place in the tree, and outside `.git`.

    It is followed as a file system would: a `..` after another link starts from where that link leads.
    """
    here: list[bytes] = []
    pending = path.split(b"/")
    links = 0
    while pending:
        name = pending.pop(0)
        if name.lower() == b".git" or (name == b".." and not here):
            return False
        if name == b"..":
            here.pop()
        elif name not in (b"", b"."):
            entry = trees.leaf(repository, tree, b"/".join([*here, name]))
            if entry and entry.mode == trees.SYMLINK:
                target = repository.read(entry.oid)[:4_096]
                links += 1
                if posixpath.isabs(target) or links > _MOST_LINKS:
                    return False
                pending = [*target.split(b"/"), *pending]
            else:
                here.append(name)
    return True
