"""The names that an import statement brings into scope, however it is spelled."""

import re

_Names = tuple[bytes, ...]
_COMMENT = {"python": re.compile(rb"#.*"), "other": re.compile(rb"(?<![:\w])//.*|/\*(?s:.*?)(?:\*/|\Z)|#\[.*")}
_NAME = rb"[\w$\x80-\xff]+"
# The last word of each item of a list is what it binds, be that its own name or the one after `as`.
_LAST_WORDS = re.compile(rb"(?<![\w$\x80-\xff])(%s+)\s*+(?=[,;)}]|\Z)" % _NAME)
# `use a::b::{self}` binds `b`.
_RUST_SELF = re.compile(rb"\b(\w++)::\{(?:[^{}]*,)?\s*+self\s*+[,}]")
# The groups are the alias, if there is one, and the path.
_GO = re.compile(rb"""\s*+(?:import\s++)?(?:(%s|\.)\s++)?["`]([^"`]*)""" % _NAME)
_GO_VERSION = re.compile(rb"[./]v\d+$")


def of_import(language: str | None, statement: bytes) -> tuple[_Names, _Names]:
    """The names that an import binds, and apart from those the packages that a plain Python `import a.b` binds."""
    text = _COMMENT["python" if language == "python" else "other"].sub(b" ", statement).strip()
    match language:
        case "python":
            return _python(text)
        case "go":
            return _go(text), ()
        case "rust":
            named = [*_LAST_WORDS.findall(text), *_RUST_SELF.findall(text)]
            return tuple(name for name in named if name not in (b"self", b"_")), ()
        case "java":
            return tuple(_LAST_WORDS.findall(text)), ()
        case "c":
            return (), ()
    return _javascript(text), ()


def _python(text: bytes) -> tuple[_Names, _Names]:
    listed = re.split(rb"\bimport\b", text.replace(b"\\", b" "), maxsplit=1)[-1]
    if text.startswith(b"from"):
        return tuple(_LAST_WORDS.findall(listed)), ()
    items = [item.split() for item in listed.split(b",")]
    aliases = tuple(words[-1] for words in items if len(words) > 1)
    packages = tuple(words[0].partition(b".")[0] for words in items if len(words) == 1)
    return aliases, packages


def _go(text: bytes) -> _Names:
    """Each name that custom allows a Go import to bind. Only the package's own source says what it is called."""
    found = _GO.match(text)
    if not found:
        return ()
    alias, path = found.groups()
    if alias:
        return () if alias in (b"_", b".") else (alias,)
    last = _GO_VERSION.sub(b"", path).rpartition(b"/")[2].lower()
    words = [word for word in re.split(rb"[-.]", last) if word not in (b"go", b"golang", b"git")] or [last]
    return tuple({b"".join(words), words[-1]})


def _javascript(text: bytes) -> _Names:
    """The names that a JavaScript import binds. One that is exported again counts, as none may be exported twice."""
    clause = re.split(rb"""\bfrom\s*+["']|=|["']""", text, maxsplit=1)[0].strip()
    return tuple(name for name in _LAST_WORDS.findall(clause) if name != b"import")
