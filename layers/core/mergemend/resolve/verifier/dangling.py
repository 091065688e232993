"""The break that git cannot see: one side removed a definition, and the other side added a use of it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from mergemend.git import history, trees
from mergemend.git.history import FileChange
from mergemend.git.hunks import Side
from mergemend.git.merge import Merge
from mergemend.git.repository import Repository
from mergemend.results import Diagnostic
from mergemend.source import definitions, grammars
from mergemend.text import lines
from mergemend.text.plain import code

_WORD = re.compile(rb"[A-Za-z_]\w+")
# A cheap first sieve, so that few files are parsed: what a line that starts a definition could be naming.
_DEFINES = re.compile(
    rb"(?m)^(?:[^\s#/*][^\n(={]*?\b)??(?:(?:def|class|function\*?|func|fn|struct|enum|trait|type|interface|record"
    rb"|const|let|var|static|mod|macro_rules!) +(?:mut +|fn +|enum +)?(\w+)|(\w+) *(?:\(|=|:[^\n]*=|;))"
    rb"|^#\s*define\s+(\w+)|^\t([A-Za-z_]\w*)(?: [\w .*]*=|$)"
)
_FAMILIES = {"typescript": "javascript", "tsx": "javascript"}
_ONE_NAMESPACE_A_FOLDER = ("go", "java")
_MOST = 20


def check(merge: Merge, tree: str) -> list[Diagnostic]:
    head, base = (_changes(merge.repository, merge.ancestors[0], commit) for commit in (merge.head, merge.base))
    found = [*_one_way(merge, tree, "base", base, head), *_one_way(merge, tree, "head", head, base)]
    return list(dict.fromkeys(found))[:_MOST]


@lru_cache(maxsize=2)
def _changes(repository: Repository, ancestor: str, commit: str) -> list[FileChange]:
    return history.changed_lines(repository, ancestor, commit, definitions.SUFFIXES)


def _defined(changed: list[bytes]) -> set[bytes]:
    """The names that some changed lines seem to define."""
    return {b"".join(groups) for groups in _DEFINES.findall(b"\n".join(line[:300] for line in changed))}


def _one_way(
    merge: Merge, tree: str, remover: Side, removing: list[FileChange], using: list[FileChange]
) -> Iterator[Diagnostic]:
    """A notice for each use that the changes in `using` add, of a definition that those in `removing` took away."""
    suspects = [(change, _defined(change.removed) - _defined(change.added)) for change in removing]
    users = _users({name for _, names in suspects for name in names}, using)
    renamed = {change.old_path: change.path for change in removing if change.old_path}
    for change, names in suspects:
        home = change.old_path
        for name in _really_removed(merge, tree, remover, change, names & users.keys()):
            new_homes = [other.path for other in [*removing, *users[name]] if _defines(other, name)]
            if any(_same_namespace(home, other) for other in new_homes):
                continue
            for user in users[name]:
                path = renamed.get(user.path, user.path)
                if line := _new_use(path, _read(merge, tree, path), name, home, user, new_homes):
                    detail = f"It uses {code(name)}, which the {remover} removed from {code(home)}."
                    yield Diagnostic("dangling_reference", lines.readable(path), detail, line)


def _read(merge: Merge, tree: str, path: bytes) -> bytes:
    return trees.content_at(merge.repository, tree, path) if path else b""


def _users(names: set[bytes], changes: list[FileChange]) -> dict[bytes, list[FileChange]]:
    """For each of the names, the changes that add a line with it."""
    if not names:
        return {}
    users = defaultdict(list)
    for change in changes:
        for name in names.intersection(_WORD.findall(b"\n".join(change.added))):
            users[name].append(change)
    return users


def _really_removed(merge: Merge, tree: str, remover: Side, change: FileChange, names: set[bytes]) -> Iterator[bytes]:
    """Those of the names that the changed file defined at its top level, and no longer offers."""
    if not names:
        return
    home = change.old_path
    defined = definitions.top_level(home, _read(merge, merge.tree_of("ancestor"), home))
    after = _read(merge, merge.tree_of(remover), change.path)
    merged = _read(merge, tree, change.path or home)
    for name in sorted(names & defined):
        # A name that the file still uses was imported back. One that it defines is still there, or was kept.
        if definitions.uses(home, after, name, set()):
            continue
        if not any(name in definitions.top_level(home, text) for text in (after, merged)):
            yield name


def _defines(change: FileChange, name: bytes) -> bool:
    return name in _defined([line for line in change.added if name in line])


def _family(path: bytes) -> str | None:
    language = grammars.language(path)
    return _FAMILIES.get(language or "", language)


def _same_namespace(one: bytes, other: bytes) -> bool:
    """Whether each of two files sees the other's definitions without an import."""
    family = _family(one)
    same_folder = posixpath.dirname(one) == posixpath.dirname(other)
    return family == _family(other) and (family == "c" or (family in _ONE_NAMESPACE_A_FOLDER and same_folder))


def _module_names(path: bytes) -> set[bytes]:
    """The names by which an import could call the file."""
    folder, name = posixpath.split(path)
    stem = name.partition(b".")[0]
    by_folder = stem in (b"index", b"__init__") or name in (b"mod.rs", b"lib.rs") or _family(path) == "go"
    names = {posixpath.basename(folder) if by_folder else stem}
    if name == b"lib.rs":
        names.add(b"crate")
    return names - {b""}


def _new_use(path: bytes, text: bytes, name: bytes, home: bytes, user: FileChange, moved: list[bytes]) -> int | None:
    """The first line that `user` added to a file, on which the name means the definition that was in `home`.

    `moved` has the files that define the name now. A file that imports one of those means that one.
    """

    def imports(module: bytes) -> bool:
        return any(re.search(rb"\b%s\b" % re.escape(word), text) for word in _module_names(module))

    if _family(path) != _family(home) or any(other != path and imports(other) for other in moved):
        return None
    if path != home and not _same_namespace(home, path) and not imports(home):
        return None
    added = {line.strip() for line in user.added}
    all_lines = lines.split(text)
    for number in definitions.uses(path, text, name, _module_names(home)):
        if all_lines[number - 1].strip() in added:
            return number
    return None
