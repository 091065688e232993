"""Whether a file that parsed before a change still does."""

import ast
import re
import warnings
from collections.abc import Callable, Sequence
from xml.parsers import expat

from mergemend import limits
from mergemend.source import data, grammars, paths, slips
from mergemend.text import lines
from mergemend.text.plain import code

_JSON_SUFFIXES = (
    ".json",
    ".jsonc",
    ".ipynb",
    ".code-workspace",
    ".webmanifest",
    ".avsc",
    ".geojson",
    ".xcstrings",
    ".arb",
    ".sublime-settings",
)
_JSON_NAMES = (".babelrc", ".eslintrc", ".prettierrc", ".swcrc", ".jshintrc", "package.resolved")
_FORMAT_OF_LOCKFILE = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "cargo.lock", "pipfile"), ".toml"),
    **dict.fromkeys(("pipfile.lock", "composer.lock", "flake.lock", "deno.lock", "bun.lock"), ".json"),
    **dict.fromkeys(("pubspec.lock", "chart.lock", "pixi.lock", "podfile.lock"), ".yaml"),
}
_XML_SUFFIXES = (
    *(".xml", ".xsd", ".xsl", ".xslt", ".svg", ".resx", ".resw", ".xaml", ".axaml", ".xlf", ".xliff", ".plist"),
    *("proj", ".xhtml", ".iml", ".ruleset", ".props", ".targets", ".nuspec", ".config", ".slnx", ".wxs"),
)
# These grammars stumble over enough good code that they judge only a file which they have read before.
_LOOSELY_PARSED = ("cpp", "c_sharp", "kotlin", "swift", "ruby", "php", "bash", "css")
_WITH_COMMENTS = re.compile(r".*\.(jsonc|code-workspace)|[jt]sconfig.*\.json|devcontainer\.json|bun\.lock")
# A line such as `%time f()` or `files = !ls`, which is IPython's and not Python's.
_NOTEBOOK_MAGIC = re.compile(r"(?m)^([ \t]*+)(?:\w++ = )?[%!].*")


def is_xml(path: bytes, content: bytes) -> bool:
    start = content.removeprefix(lines.BOM).lstrip()
    return start.startswith(b"<?xml") or (start.startswith(b"<") and paths.suffix(path).endswith(_XML_SUFFIXES))


def data_format(path: bytes) -> str | None:
    """The suffix of the data format that a file is in, whatever its own suffix is. None if it is not data."""
    name, suffix = paths.name(path), paths.suffix(path)
    if suffix in _JSON_SUFFIXES or name in _JSON_NAMES:
        return ".json"
    return suffix if suffix in data.SUFFIXES else _FORMAT_OF_LOCKFILE.get(name)


def regression(path: bytes, before: Sequence[bytes], after: bytes) -> str | None:
    """A sentence that says what is wrong with `after` and with none of `before`, or None.

    A parser that fails on one of `before` has no say.
    """

    def newly(problem: Callable[[bytes], str | None]) -> str | None:
        found = problem(after)
        return found if found and not any(map(problem, before)) else None

    if kind := data_format(path):
        if found := _data(path, kind, before, after):
            return found
        return _notebook(before, after) if paths.suffix(path) == ".ipynb" else None
    if any(is_xml(path, content) for content in (*before, after)):
        return newly(_xml)
    # Python's own verdict comes first, because tree-sitter forgives wrong indentation and a misplaced statement.
    if grammars.language(path, after) == "python" and len(after) <= limits.PARSED_BYTES:
        if not _python(after):
            return None
        if found := newly(_python) or newly(lambda content: _python(content, ast.PyCF_ONLY_AST)):
            return found
    if not before and grammars.language(path, after) in _LOOSELY_PARSED:
        return None
    return newly(lambda content: _tree_sitter(path, content)) or slips.find(path, before, after)


def _tree_sitter(path: bytes, content: bytes) -> str | None:
    root = grammars.parse(path, content)
    line = grammars.first_error_line(root) if root else None
    if not line:
        return None
    if grammars.language(path) == "kotlin" and b" }" in content:
        # Kotlin's grammar cannot read a class on one line.
        with_closers_below = re.sub(rb"(?<! ) ++\}", b"\n}", content)
        if not _tree_sitter(path, with_closers_below):
            return None
    return f"It no longer parses, near line {line}."


def _data(path: bytes, kind: str, before: Sequence[bytes], after: bytes) -> str | None:
    name = b"file" + kind.encode()
    result = data.load(name, after)
    if result and not result.duplicates:
        return None
    sides = [data.load(name, content) for content in before]
    if kind == ".json" and (not all(sides) or _WITH_COMMENTS.fullmatch(paths.name(path))):
        result, *sides = (data.load(name, data.plain_json(content)) for content in (after, *before))
    parsed = [side for side in sides if side]
    if len(parsed) < len(before):
        return None
    if not result:
        return f"It no longer parses as {'YAML' if kind == '.yml' else kind[1:].upper()}."
    for key, times in result.duplicates.items():
        if all(times > side.duplicates[key] for side in parsed):
            return f"It has gained a duplicate of the key {code(key[:100])}."
    return None


def _xml(content: bytes) -> str | None:
    parser = expat.ParserCreate()
    # With this handler set, expat expands no entity. It never fetches one.
    parser.DefaultHandler = lambda _: None
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        return f"It no longer parses as XML: {error}."
    return None


def _python(content: bytes | str, flags: int = 0) -> str | None:
    """Why Python does not compile the content, or None if it does.

    Compiling runs nothing, and finds what parsing does not, such as a late `__future__` import.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(content, "file", "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        return f"It no longer compiles: {code(error.msg[:200])} on line {error.lineno}."
    except (ValueError, RecursionError, MemoryError):
        return "It no longer compiles: Python cannot read it."
    return None


def _notebook(before: Sequence[bytes], after: bytes) -> str | None:
    """What is newly wrong with a notebook. It is a list of cells, and no more of them may fail to compile than did."""
    broken = _broken_cells(after)
    earlier = [cells for cells in map(_broken_cells, before) if cells is not None]
    if len(earlier) < len(before):
        return None
    if broken is None:
        return "It is no longer a notebook: a cell lacks its type or its source."
    known = {source for cells in earlier for source in cells.values()}
    new = [number for number, source in broken.items() if source not in known]
    gained = len(broken) > max(map(len, earlier), default=len(broken))
    return f"Its cell {new[0]} no longer compiles." if new and gained else None


def _broken_cells(content: bytes) -> dict[int, str] | None:
    """The cells of code that do not compile once their magics are set aside, by number. None if it is no notebook."""
    parsed = data.load(b"file.json", content)
    if not parsed:
        return None
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in parsed.value["cells"]]
    except (KeyError, TypeError):
        return None
    broken = {}
    for number, (kind, source) in enumerate(cells, 1):
        is_python = kind == "code" and not source.startswith("%%")
        if is_python and _python(_NOTEBOOK_MAGIC.sub(r"\1pass", source), ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
            broken[number] = source
    return broken
