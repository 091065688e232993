"""The names that an import statement brings into scope, however it is spelled."""

import re

_Names = tuple[bytes, ...]
_COMMENT = {"python": re.compile(rb"#.*"), "other": re.compile(rb"(?<![:\w])//.*|/\*(?s:.*?)(?:\*/|\Z)|#\[.*")}
_NAME = rb"[\w$\x80-\xff]+"
# The last word of each item of a list is what it binds, be that its own name or the one after `as`.
_LAST_WORDS = re.compile(rb"(?<![\w$\x80-\xff])(%s+)\s*+(?=[,;)}]|\Z)" % _NAME)
_RUST_SELF = re.compile(rb"\b(\w++)::\{(?:[^{}]*,)?\s*+self\s*+[,}]")
_GO = re.compile(rb"""\s*+(?:import\s++)?(?:(%s|\.)\s++)?["`]([^"`]*)""" % _NAME)
_GO_VERSION = re.compile(rb"[./]v\d+$")


def of_import(language: str | None, statement: bytes) -> tuple[_Names, _Names]:
    """What it binds, and apart from that the packages that a plain Python `import a.b` binds."""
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
    items = [words for item in listed.split(b",") if (words := item.split())]
    aliases = tuple(words[-1] for words in items if len(words) > 1)
    return aliases, tuple(words[0].partition(b".")[0] for words in items if len(words) == 1)


def _go(text: bytes) -> _Names:
    """Only the package's own source says what it is called, so this gives each name that custom allows."""
    found = _GO.match(text)
    if not found or found[1]:
        return (found[1],) if found and found[1] not in (b"_", b".") else ()
    last = _GO_VERSION.sub(b"", found[2]).rpartition(b"/")[2].lower()
    words = [word for word in re.split(rb"[-.]", last) if word not in (b"go", b"golang", b"git")] or [last]
    return tuple({b"".join(words), words[-1]})


def _javascript(text: bytes) -> _Names:
    """A name that is exported again counts too, since a module cannot export one twice."""
    clause = re.split(rb"""\bfrom\s*+["']|=|["']""", text, maxsplit=1)[0].strip()
    return tuple(name for name in _LAST_WORDS.findall(clause) if name != b"import")
