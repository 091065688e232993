"""Lockfiles, merged entry by entry where the two sides' changes do not meet.

They meet when both touch one package, when one side starts to depend on a package that the other changed or removed,
or when together they leave a package that nothing needs. Only the package manager can settle those.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from mergemend.git import trees
from mergemend.git.hunks import SIDES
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
_NAME = rb"@?\w[\w./-]*"
_NPM_KEY = re.compile(rb'"(?:.*node_modules/)(.+)"')
_SPECIFIER_KEY = re.compile(rb"""["']?/?(@?\w[\w./-]*?)(?:@|/\d|\[|==| |\0|$)""")
_OWN_PROJECT = re.compile(rb"(?m)^source = \{ (?:editable|virtual) = ")

_Packages = dict[bytes, list[bytes]]


def settle(subject: Subject) -> Settlement:
    name = paths.name(subject.path)
    kind = _FORMATS.get(name, ".txt" if name.endswith(".txt") else None)
    if not kind or not subject.has_ancestor:
        return Settlement()

    raised = version.Raised(subject.path)
    rehashed: list[SwappedLine] = []

    def both_lines(ancestor: bytes, head: bytes, base: bytes) -> bytes | None:
        if name == "poetry.lock" and ancestor.startswith(b"content-hash"):
            line = _poetry_line(subject, head, base)
            why = "`content-hash`, for that of the merged `pyproject.toml`"
            if line:
                rehashed.extend([SwappedLine("head", head, line, why), SwappedLine("base", base, line, why)])
            return line
        # The project's own version. Those of its packages were compared before the merge.
        own_version = kind == ".json" and ancestor.lstrip().startswith(b'"version"') and subject.settings.rules.version
        return raised.higher(ancestor, head, base) if own_version else None

    def merge(*sides: Block) -> Block:
        for side in sides if kind == ".toml" else ():
            _fold_subtables(side)
        merged = outline.merge(sides[0], sides[1], sides[2], both_lines)
        _require_apart(name, *sides, merged)
        return merged

    try:
        text = merge_text(subject, merge, kind)
    except Clash:
        return Settlement()
    if kind in (".json", ".toml") or name == "pnpm-lock.yaml":
        document = data.load(b"lock" + kind.encode(), text)
        if not document or document.duplicates:
            return Settlement()
    if locked.newly_missing(subject.path, [subject.whole("head"), subject.whole("base")], text):
        return Settlement()
    texts = open_hunks_of(subject, text)
    return Settlement(texts, subject.locate([*raised.swapped, *rehashed], texts))


def _fold_subtables(root: Block) -> None:
    """`[package.metadata]` and its like belong to the `[[package]]` above them."""
    owner = None
    for key, block in list(root.children.items()):
        if key.startswith(b"[[package]]"):
            owner = block
        elif owner and re.match(rb"\[\[?package\.", key):
            header = key.partition(b"\0")[0]
            owner.children[key if header in owner.children else header] = root.children.pop(key)


def _entries(name: str, root: Block) -> Iterator[tuple[bytes, Block]]:
    """Each third-party package, by name."""
    if name.endswith(".json"):
        top = next(iter(root.children.values()), Block()).children
        for key, block in top.get(b'"packages"', Block()).children.items():
            yield from ((match[1], block) for match in [_NPM_KEY.fullmatch(key)] if match)
        yield from ((key.strip(b'"'), block) for key, block in top.get(b'"dependencies"', Block()).children.items())
    elif _FORMATS.get(name) == ".toml":
        for key, block in root.children.items():
            own = b"source" not in block.children if name == "cargo.lock" else _OWN_PROJECT.search(block.flat())
            if key.startswith(b'[[package]] "') and not own:
                yield key.split(b'"')[1], block
    else:
        sections = [root.children.get(key, Block()) for key in (b"packages", b"snapshots")]
        for section in sections if name == "pnpm-lock.yaml" else [root]:
            for key, block in section.children.items():
                if (match := _SPECIFIER_KEY.match(key)) and b"@workspace:" not in key:
                    yield match[1], block


def _mentions(text: bytes) -> Counter[bytes]:
    return Counter(map(outline.canonical, re.findall(_NAME, text)))


def _require_apart(name: str, *roots: Block) -> None:
    packages: list[_Packages] = [defaultdict(list) for _ in roots]
    for found, root in zip(packages, roots, strict=True):
        for package, block in _entries(name, root):
            found[outline.canonical(package)].append(block.flat())
    ancestor, head, base, merged = packages
    if not head or not base:
        raise Clash
    differ = {package for package in head.keys() | base.keys() if head.get(package) != base.get(package)}
    changed = [{package for package in differ if side.get(package) != ancestor.get(package)} for side in (head, base)]
    if changed[0] & changed[1]:
        raise Clash
    texts = [Counter(lines.split(root.flat())) for root in roots]
    for n, side in enumerate((head, base)):
        written = [*(texts[n + 1] - texts[0]), *(text for package in changed[n] for text in side.get(package, ()))]
        if changed[1 - n] & _mentions(b"".join(written)).keys():
            raise Clash
    counts = [_mentions(root.flat()) for root in roots[1:]]
    for package in merged.keys() & head.keys() & base.keys() - differ:
        own = _mentions(b"".join(merged[package]))[package]
        if counts[2][package] == own < min(counts[0][package], counts[1][package]):
            raise Clash


def _poetry_line(subject: Subject, head: bytes, base: bytes) -> bytes | None:
    merge = subject.draft.merge
    path = posixpath.join(posixpath.dirname(subject.path), b"pyproject.toml")

    def manifest(tree: str) -> bytes:
        return trees.content_at(merge.repository, tree, path)

    drafted = next((file for file in subject.draft.files if file.conflict.path == path), None)
    if drafted and not drafted.settled:
        return None
    _, in_head, in_base = (manifest(merge.tree_of(side)) for side in SIDES)
    return poetry_hash.merged_line(
        (head, in_head), (base, in_base), drafted.text() if drafted else manifest(merge.tree)
    )
