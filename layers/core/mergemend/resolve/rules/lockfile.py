"""Lockfiles, merged entry by entry where the two sides' changes do not meet.

They meet when both touch one package, when one side starts to depend on a package that the other changed or removed,
or when together they leave a package that nothing needs. Only the package manager can settle those.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from mergemend.git import trees
from mergemend.resolve.rules import outline, poetry_hash, version
from mergemend.resolve.rules.keyed import merge_text, open_hunks_of
from mergemend.resolve.rules.ordering import Clash
from mergemend.resolve.rules.outline import Block
from mergemend.resolve.rules.subject import Settlement, Subject, SwappedLine
from mergemend.source import data, locked, paths
from mergemend.text import lines

_FORMATS = {
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), ".json"),
    **dict.fromkeys(("pnpm-lock.yaml", "yarn.lock"), ".yaml"),
    **dict.fromkeys(("uv.lock", "poetry.lock", "cargo.lock"), ".toml"),
    "go.sum": ".txt",
}
# Any word that could name a package, as `left-pad` or `@scope/name` does.
_NAME = re.compile(rb"@?\w[\w./-]*")
# The name in `"node_modules/outer/node_modules/name"`.
_NPM_KEY = re.compile(rb'"(?:.*node_modules/)(.+)"')
# The name that starts a key such as `name@^1.0`, `/name/1.0`, `name[extra]==1.0` or `name v1.0`.
_SPECIFIER_KEY = re.compile(rb"""["']?/?(@?\w[\w./-]*?)(?:@|/\d|\[|==| |\0|$)""")
# How uv marks a package of the project itself.
_OWN_PROJECT = re.compile(rb"(?m)^source = \{ (?:editable|virtual) = ")
_SUBTABLE = re.compile(rb"\[\[?package\.")


@dataclass(frozen=True)
class _Lockfile:
    """One version of a lockfile: its text, and the text of each third-party package's entries, by canonical name."""

    text: bytes
    packages: dict[bytes, list[bytes]]


def settle(subject: Subject) -> Settlement:
    name = paths.name(subject.path)
    kind = _format(name)
    if not kind or not subject.has_ancestor:
        return Settlement()
    merger = _EntryMerger(subject, name, kind)
    try:
        text = merge_text(subject, merger.merge, kind)
    except Clash:
        return Settlement()
    if not _parses(name, kind, text):
        return Settlement()
    if locked.newly_missing(subject.path, [subject.whole("head"), subject.whole("base")], text):
        return Settlement()
    texts = open_hunks_of(subject, text)
    return Settlement(texts, subject.locate([*merger.raised.swapped, *merger.rehashed], texts))


def _format(name: str) -> str | None:
    """The suffix of the format that a lockfile is read in, or None for a lockfile that this rule does not know."""
    if name.endswith(".txt"):
        return ".txt"
    return _FORMATS.get(name)


def _parses(name: str, kind: str, text: bytes) -> bool:
    """Whether the merged text loads with no key twice. Plain text passes, as does `yarn.lock`, which may be no YAML."""
    if kind not in (".json", ".toml") and name != "pnpm-lock.yaml":
        return True
    parsed = data.load(b"lock" + kind.encode(), text)
    return parsed is not None and not parsed.duplicates


class _EntryMerger:
    """Merges the outlines of one lockfile, and remembers the lines of each side that it gave up."""

    def __init__(self, subject: Subject, name: str, kind: str) -> None:
        self.subject = subject
        self.name = name
        self.kind = kind
        self.raised = version.Raised(subject.path)
        self.rehashed: list[SwappedLine] = []

    def merge(self, ancestor: Block, head: Block, base: Block) -> Block:
        """The merged outline. Raises Clash where the two sides' changes meet."""
        if self.kind == ".toml":
            for root in (ancestor, head, base):
                _fold_subtables(root)
        merged = outline.merge(ancestor, head, base, self._both_lines)
        _require_apart(*(_read(self.name, root) for root in (ancestor, head, base, merged)))
        return merged

    def _both_lines(self, ancestor: bytes, head: bytes, base: bytes) -> bytes | None:
        """The line to stand where both sides changed one, or None if only the package manager can tell."""
        if self.name == "poetry.lock" and ancestor.startswith(b"content-hash"):
            return self._rehash(head, base)
        # Only the project's own version gets through: `_require_apart` refuses a package that both sides changed.
        is_a_version = self.kind == ".json" and ancestor.lstrip().startswith(b'"version"')
        if is_a_version and self.subject.settings.rules.version:
            return self.raised.higher(ancestor, head, base)
        return None

    def _rehash(self, head: bytes, base: bytes) -> bytes | None:
        line = _poetry_line(self.subject, head, base)
        if line:
            why = "`content-hash`, for that of the merged `pyproject.toml`"
            self.rehashed += [SwappedLine("head", head, line, why), SwappedLine("base", base, line, why)]
        return line


def _fold_subtables(root: Block) -> None:
    """Move `[package.metadata]` and its like into the `[[package]]` above them, to which they belong."""
    owner = None
    for key, block in list(root.children.items()):
        if key.startswith(b"[[package]]"):
            owner = block
        elif owner and _SUBTABLE.match(key):
            # The outline numbered the header's repeats across the file. Within one package it is seldom repeated.
            header = key.partition(b"\0")[0]
            key_in_owner = key if header in owner.children else header
            owner.children[key_in_owner] = root.children.pop(key)


def _read(name: str, root: Block) -> _Lockfile:
    packages = defaultdict(list)
    for package, block in _entries(name, root):
        packages[outline.canonical(package)].append(block.flat())
    return _Lockfile(root.flat(), dict(packages))


def _entries(name: str, root: Block) -> Iterator[tuple[bytes, Block]]:
    """The name and the entry of each third-party package in a lockfile."""
    if name.endswith(".json"):
        yield from _npm_entries(root)
    elif _FORMATS.get(name) == ".toml":
        yield from _toml_entries(name, root)
    elif name == "pnpm-lock.yaml":
        yield from _entries_by_specifier(_children(root, b"packages"))
        yield from _entries_by_specifier(_children(root, b"snapshots"))
    else:
        yield from _entries_by_specifier(root.children)


def _children(parent: Block, key: bytes) -> dict[bytes, Block]:
    """The blocks under one key of the parent, which it need not have."""
    return parent.children.get(key, Block()).children


def _npm_entries(root: Block) -> Iterator[tuple[bytes, Block]]:
    outermost_object = next(iter(root.children.values()), Block())
    for key, block in _children(outermost_object, b'"packages"').items():
        if match := _NPM_KEY.fullmatch(key):
            yield match[1], block
    for key, block in _children(outermost_object, b'"dependencies"').items():
        yield key.strip(b'"'), block


def _toml_entries(name: str, root: Block) -> Iterator[tuple[bytes, Block]]:
    for key, block in root.children.items():
        # The outline's key for a package is `[[package]] "name" "version"`.
        if key.startswith(b'[[package]] "') and not _is_own_project(name, block):
            yield key.split(b'"')[1], block


def _is_own_project(name: str, package: Block) -> bool:
    if name == "cargo.lock":
        return b"source" not in package.children
    return bool(_OWN_PROJECT.search(package.flat()))


def _entries_by_specifier(blocks: dict[bytes, Block]) -> Iterator[tuple[bytes, Block]]:
    for key, block in blocks.items():
        match = _SPECIFIER_KEY.match(key)
        if match and b"@workspace:" not in key:
            yield match[1], block


def _mentions(text: bytes) -> Counter[bytes]:
    """How often the text has each word that could name a package."""
    return Counter(map(outline.canonical, _NAME.findall(text)))


def _require_apart(ancestor: _Lockfile, head: _Lockfile, base: _Lockfile, merged: _Lockfile) -> None:
    """Raise Clash if the two sides' changes meet, or if no package was found in a side, so that nothing can be told."""
    if not head.packages or not base.packages:
        raise Clash
    differing = _differing_packages(head, base)
    changed_by_head = differing & _differing_packages(ancestor, head)
    changed_by_base = differing & _differing_packages(ancestor, base)
    if changed_by_head & changed_by_base:
        raise Clash
    if changed_by_base & _names_written(ancestor, head, changed_by_head):
        raise Clash
    if changed_by_head & _names_written(ancestor, base, changed_by_base):
        raise Clash
    alike_in_both = head.packages.keys() - differing
    if _leaves_one_unneeded(alike_in_both, head, base, merged):
        raise Clash


def _differing_packages(one: _Lockfile, other: _Lockfile) -> set[bytes]:
    """The packages that only one of the two has, or that they lock differently."""
    every = one.packages.keys() | other.packages.keys()
    return {package for package in every if one.packages.get(package) != other.packages.get(package)}


def _names_written(ancestor: _Lockfile, side: _Lockfile, changed: set[bytes]) -> set[bytes]:
    """The names that a side's change may depend on: those in its new lines, and in the entries that it changed."""
    new_lines = Counter(lines.split(side.text)) - Counter(lines.split(ancestor.text))
    written = list(new_lines)
    for package in changed:
        written += side.packages.get(package, ())
    return set(_mentions(b"".join(written)))


def _leaves_one_unneeded(packages: set[bytes], head: _Lockfile, base: _Lockfile, merged: _Lockfile) -> bool:
    """Whether each side still refers to one of the packages, and the merge names it only in its own entries."""
    in_head, in_base, in_merged = (_mentions(lockfile.text) for lockfile in (head, base, merged))
    for package in packages & merged.packages.keys():
        in_own_entries = _mentions(b"".join(merged.packages[package]))[package]
        is_needed_by_both_sides = in_own_entries < min(in_head[package], in_base[package])
        if is_needed_by_both_sides and in_merged[package] == in_own_entries:
            return True
    return False


def _poetry_line(subject: Subject, head: bytes, base: bytes) -> bytes | None:
    """The `content-hash` line for the merged `pyproject.toml`, given each side's. None while that file is unsettled."""
    merge = subject.draft.merge
    path = posixpath.join(posixpath.dirname(subject.path), b"pyproject.toml")

    def manifest(tree: str) -> bytes:
        return trees.content_at(merge.repository, tree, path)

    drafted = next((file for file in subject.draft.files if file.conflict.path == path), None)
    if drafted and not drafted.settled:
        return None
    in_head = poetry_hash.Hashed(head, manifest(merge.tree_of("head")))
    in_base = poetry_hash.Hashed(base, manifest(merge.tree_of("base")))
    merged_manifest = drafted.text() if drafted else manifest(merge.tree)
    return poetry_hash.merged_line(in_head, in_base, merged_manifest)
