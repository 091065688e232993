"""Whether a file that parsed before a change still does."""

import ast
import warnings
from collections.abc import Sequence

from mergemend.source import data, grammars, paths
from mergemend.text.plain import code


def regression(path: bytes, before: Sequence[bytes], after: bytes) -> str | None:
    """What is wrong with `after` and with none of `before`. A parser that fails on one of those has no say."""
    if paths.suffix(path) in data.SUFFIXES:
        return _data(path, before, after)
    root = grammars.parse(path, after)
    if root is None:
        return None
    if root.has_error:
        line = grammars.first_error_line(root)
        if not any((side := grammars.parse(path, content)) and side.has_error for content in before):
            return f"It no longer parses, near line {line}."
    # tree-sitter forgives wrong indentation.
    if grammars.language(path) == "python" and (error := _python(after)) and not any(map(_python, before)):
        return f"It no longer parses: {error}."
    return None


def _data(path: bytes, before: Sequence[bytes], after: bytes) -> str | None:
    result = data.load(path, after)
    if result and not result.duplicates:
        return None
    sides = [document for content in before if (document := data.load(path, content))]
    if len(sides) < len(before):
        return None
    if not result:
        return f"It no longer parses as {paths.suffix(path)[1:].upper()}."
    gained = (key for key, n in result.duplicates.items() if all(n > side.duplicates[key] for side in sides))
    return next((f"It has gained a duplicate of the key {code(key)}." for key in gained), None)


def _python(content: bytes) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(content)
    except SyntaxError as error:
        return f"{error.msg} on line {error.lineno}"
    except (ValueError, RecursionError, MemoryError):
        return "Python cannot read it"
    return None
