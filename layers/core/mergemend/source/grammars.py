"""Parsing source code with tree-sitter. A grammar is imported when a file first needs it."""

import importlib
from collections.abc import Iterator
from functools import cache, lru_cache

from tree_sitter import Language, Node, Parser, Tree

from mergemend.source import paths

LANGUAGES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
    **dict.fromkeys((".c", ".h"), "c"),
}


def language(path: bytes) -> str | None:
    return LANGUAGES.get(paths.suffix(path))


def parse(path: bytes, content: bytes) -> Node | None:
    """None for a file in no known language."""
    name = language(path)
    return _parse(name, content).root_node if name else None


@lru_cache(maxsize=8)
def _parse(name: str, content: bytes) -> Tree:
    return _parser(name).parse(content)


@cache
def _parser(name: str) -> Parser:
    if name in ("typescript", "tsx"):
        grammar = getattr(importlib.import_module("tree_sitter_typescript"), f"language_{name}")
    else:
        grammar = importlib.import_module(f"tree_sitter_{name}").language
    return Parser(Language(grammar()))


def ancestry(node: Node | None) -> Iterator[Node]:
    """The node and those that enclose it, innermost first."""
    while node:
        yield node
        node = node.parent


def first_error_line(root: Node) -> int:
    node = root
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node.start_point[0] + 1
