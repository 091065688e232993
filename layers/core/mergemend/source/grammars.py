"""Parsing source code and data with tree-sitter. A grammar is imported when a file first needs it."""

import importlib
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from tree_sitter import Language, Node, Parser, Tree

from mergemend import limits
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
    **dict.fromkeys((".cc", ".cpp", ".cxx", ".hh", ".c++", ".hpp", ".hxx", ".ipp", ".cu"), "cpp"),
    ".cs": "c_sharp",
    **dict.fromkeys((".rb", ".rake", ".gemspec", ".podspec", ".ru"), "ruby"),
    **dict.fromkeys((".php", ".phtml"), "php"),
    **dict.fromkeys((".kt", ".kts"), "kotlin"),
    ".swift": "swift",
    **dict.fromkeys((".sh", ".bash", ".zsh"), "bash"),
    ".css": "css",
}
DATA = {".json": "json", ".jsonc": "json", ".toml": "toml", ".yaml": "yaml", ".yml": "yaml"}
_BY_NAME = {
    **dict.fromkeys(("gemfile", "rakefile", "podfile", "vagrantfile", "fastfile"), "ruby"),
    **dict.fromkeys((".bashrc", ".bash_profile", ".profile", ".zshrc"), "bash"),
}
_BY_INTERPRETER = {b"sh": "bash", b"bash": "bash", b"dash": "bash", b"python": "python", b"ruby": "ruby"}
_SHEBANG = re.compile(rb"#! ?\S*/(?:env )?([a-z]+)")
_ONLY_IN_CPP = re.compile(rb"(?m)^(?:namespace|template|class)\b")
# The YAML grammar writes past its buffer at about 250 levels, and each column of indentation can hold two.
_DEEP_IN_YAML = re.compile(rb"(?:^|[\r\n])(?:\xef\xbb\xbf)?(?:[ \t]|[-?:](?=[ \t])){100}")
# Most wheels hold one grammar, as `language`.
_IN_A_SHARED_WHEEL = {"typescript": "typescript", "tsx": "typescript", "php": "php"}


def language(path: bytes, content: bytes = b"") -> str | None:
    """The file's programming language. Its content tells a script's, and whether a header is C or C++."""
    suffix = paths.suffix(path)
    if suffix == ".h" and _ONLY_IN_CPP.search(content):
        return "cpp"
    if not suffix and (shebang := _SHEBANG.match(content)):
        return _BY_INTERPRETER.get(shebang[1])
    return LANGUAGES.get(suffix) or _BY_NAME.get(paths.name(path))


def grammar(path: bytes, content: bytes) -> str | None:
    """The grammar that reads the file, whether it is code or data."""
    return language(path, content) or DATA.get(paths.suffix(path))


def parse(path: bytes, content: bytes) -> Node | None:
    """The syntax tree, or None for a file that has no grammar or is too large for one."""
    name = grammar(path, content)
    if not name or len(content) > limits.PARSED_BYTES or (name == "yaml" and _DEEP_IN_YAML.search(content)):
        return None
    return _parse(name, content).root_node


@lru_cache(maxsize=6)
def _parse(name: str, content: bytes) -> Tree:
    return _parser(name).parse(content)


@cache
def _parser(name: str) -> Parser:
    wheel = importlib.import_module(f"tree_sitter_{_IN_A_SHARED_WHEEL.get(name, name)}")
    load = getattr(wheel, f"language_{name}" if name in _IN_A_SHARED_WHEEL else "language")
    return Parser(Language(load()))


def ancestry(node: Node | None) -> Iterator[Node]:
    """The node and those that enclose it, innermost first."""
    while node:
        yield node
        node = node.parent


def members(parent: Node, is_container: Callable[[Node], bool]) -> Iterator[Node]:
    """The named children, each container replaced by its own. A long `#elif` chain nests too deep to recurse."""
    pending = parent.named_children[::-1]
    while pending:
        node = pending.pop()
        if is_container(node):
            pending += reversed(node.named_children)
        else:
            yield node


def first_error_line(root: Node) -> int | None:
    """The line of a tree's first syntax error, or None if it has none.

    A grammar may miss a hidden token of its own, which is no error of the text.
    """
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        inner = [child for child in node.children if child.has_error]
        if node.is_missing or (node.is_error and not inner):
            return node.start_point[0] + 1
        if node.is_error:
            return inner[0].start_point[0] + 1
        pending += reversed(inner)
    return None
