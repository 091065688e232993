"""Import statements in the languages that have a grammar."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from mergemend.source import bindings, grammars, paths
from mergemend.text import lines

_STATEMENTS = {
    *("import_statement", "import_from_statement", "future_import_statement", "import_declaration", "import_spec"),
    *("use_declaration", "extern_crate_declaration", "preproc_include"),
}
_CONTAINERS = {
    *("import_spec_list", "if_statement", "block", "mod_item", "declaration_list"),
    *("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif"),
}
# JavaScript's other ways to import: `export … from "a"` and `const a = require("a")`.
_JAVASCRIPT = re.compile(
    rb"""export\s[^;()=]*\bfrom\s*['"]|(?:const|let|var)\s[^=;]+=\s*require\([^()]*\)(?:\.\w+)?;?$"""
)
# A statement that lists names, as what stands before the list, the list and the rest: Python's, or one in braces.
_NAME_LIST = re.compile(
    rb"(\s*+from\s++\S++\s++import\s++\(?)([\w\s,]*[\w,](?:\s++(?=\)))?)(\)?\s*+)"
    rb"|([^{}#/]*+\{)([\w\s,$:*]*+)(\}[^{}]*+)",
    re.DOTALL,
)
# An import that binds nothing or everything, that a linter was told to leave, or that is known to patch what follows.
_FOR_EFFECT = {
    "python": rb"import[ \t]++\*|#.*(?:noqa|isort|unused|effect)|\b(?:__future__|monkey|gevent|eventlet)\b",
    "javascript": rb"""\bimport\s*+["']|\bexport\s*+\*\s*+from""",
    "go": rb"""(?m)^\s*+(?:import\s++)?(?:[_.]\s++"|"C")""",
    "rust": rb"macro_use",
    "java": rb"(?!)",
    "c": rb"(?i)config\.h|stdafx|pch\.h|win(?:dows|sock)|python\.h|\.(?:c|inc|inl|def|tbl)\b",
}
_NOTHING_BUT_A_COMMENT = re.compile(rb"\s*(?:(?:#|//|/\*).*\s*)?")
_WIDEST = 120


@dataclass(frozen=True)
class Import:
    module: bytes  # the statement without its list of names, white space or quotes
    text: bytes
    names: tuple[bytes, ...] | None = None
    binds: tuple[bytes, ...] = ()
    packages: tuple[bytes, ...] = ()  # what Python's plain `import` binds, which other imports of it may bind again

    def with_names(self, names: Sequence[bytes]) -> bytes | None:
        """The statement in its own layout with other names, or None if they do not fit in that layout."""
        parts = _around_the_names(self.text)
        if not parts or not names:
            return None
        before, listed, after = parts
        core = listed.strip().removesuffix(b",")
        lead, _, trail = listed.partition(core)
        separators = set(re.findall(rb",\s*", core))
        if not separators:
            # A single name shows no separator. If it has a line to itself, so does each new one.
            separators = {b"," + lead if b"\n" in lead else b", "}
        if len(separators) != 1:
            return None
        text = before + lead + separators.pop().join(names) + trail + after
        return text if _width(text) <= max(_WIDEST, _width(self.text)) else None


def _width(text: bytes) -> int:
    return max(map(len, text.splitlines()))


def _around_the_names(statement: bytes) -> tuple[bytes, bytes, bytes] | None:
    """The text before a statement's list of names, the list, and the text after it. None if it has no such list."""
    match = _NAME_LIST.fullmatch(statement)
    if not match:
        return None
    before, listed, after = (group for group in match.groups() if group is not None)
    return before, listed, after


def import_spans(path: bytes, content: bytes) -> list[tuple[int, int]]:
    """The offsets at which each import starts and ends, as whole lines. One that shares a line is left out."""
    root = grammars.parse(path, content)
    if not root:
        return []
    spans = []
    for node in _imports(root):
        start = content.rfind(b"\n", 0, node.start_byte) + 1
        line_ending = content.find(b"\n", node.end_byte - 1)
        end = len(content) if line_ending < 0 else line_ending + 1
        starts_its_line = not content[start : node.start_byte].strip()
        if starts_its_line and _NOTHING_BUT_A_COMMENT.fullmatch(content[node.end_byte : end]):
            # A Rust attribute, such as #[cfg(test)], belongs to the statement below it.
            above = node.prev_named_sibling if paths.suffix(path) == ".rs" else None
            if above and above.type == "attribute_item":
                start = content.rfind(b"\n", 0, above.start_byte) + 1
            spans.append((start, end))
    return spans


def _imports(parent: Node) -> Iterator[Node]:
    for node in grammars.members(parent, _holds_imports):
        if not node.has_error and (node.type in _STATEMENTS or _is_javascript_import(node)):
            yield node


def _holds_imports(node: Node) -> bool:
    is_group = node.type == "import_declaration" and node.named_children[0].type == "import_spec_list"
    return is_group or node.type in _CONTAINERS


def _is_javascript_import(node: Node) -> bool:
    return bool(re.match("export_st|lexical_decl|variable_decl", node.type) and _JAVASCRIPT.match(node.text or b""))


def read_import(path: bytes, text: bytes) -> Import:
    binds, packages = bindings.of_import(grammars.language(path), text)
    parts = _around_the_names(text)
    if not parts:
        return Import(_plain(text), text, None, binds, packages)
    before, listed, after = parts
    names = tuple(b" ".join(name.split()) for name in listed.split(b",") if name.strip())
    return Import(_plain(before + after), text, names, binds, packages)


def is_for_effect(path: bytes, statement: Import) -> bool:
    """Whether an import may be there for what it does when it runs, so that its place among the others matters."""
    pattern = _FOR_EFFECT.get(grammars.language(path) or "", _FOR_EFFECT["javascript"])
    return bool(re.search(pattern, statement.text))


def _plain(text: bytes) -> bytes:
    return lines.squeeze(text).translate(None, b"\"'();")
