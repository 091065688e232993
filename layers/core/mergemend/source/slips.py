"""Slips in joining two texts that a grammar lets through, or cannot see in a file on which it already stumbles."""

import re
from collections.abc import Sequence

from mergemend.source import grammars, paths

# A block's last word, with no block to end, reads as a plain name or a command.
_STRAY_CLOSER = {"ruby": rb"(?m)^[ \t]*+(end)\b", "bash": rb"(?m)^[ \t]*+(fi|done|esac|\})[ \t\r]*+$"}
_PAIRED_DIRECTIVES = ((b"#if", b"#endif"), (b"#region", b"#endregion"))
_LOST_SEMICOLON = re.compile(rb"(?m)^[ \t]++[\w-]++: [^;{},(\n]++\n[ \t]++[\w-]++: [^{\n]*+$")
_STYLESHEETS = (".css", ".scss", ".less")


def find(path: bytes, before: Sequence[bytes], after: bytes) -> str | None:
    """What is wrong with `after` in a way that all of `before` agree on."""
    language = grammars.language(path, after)
    is_a_stylesheet = paths.suffix(path) in _STYLESHEETS
    if not before or not (language or is_a_stylesheet):
        return None
    root = grammars.parse(path, after)
    pairs = [*_PAIRED_DIRECTIVES] if language in ("c_sharp", "swift") else []
    if not root or root.has_error:
        pairs.append((b"{", b"}"))
    for opener, closer in pairs:
        balances = {text.count(opener) - text.count(closer) for text in before}
        if len(balances) == 1 and after.count(opener) - after.count(closer) not in balances:
            return f"Its `{opener.decode()}` and `{closer.decode()}` no longer pair up."
    if is_a_stylesheet and _LOST_SEMICOLON.search(after) and not any(map(_LOST_SEMICOLON.search, before)):
        return "A declaration has lost its `;`."
    if (line := _stray_closer(path, after)) and not any(_stray_closer(path, text) for text in before):
        return f"Line {line} ends a block that is not open."
    return None


def _stray_closer(path: bytes, content: bytes) -> int | None:
    pattern, root = _STRAY_CLOSER.get(grammars.language(path, content) or ""), grammars.parse(path, content)
    if not pattern or not root:
        return None
    nodes = (root.descendant_for_byte_range(*found.span(1)) for found in re.finditer(pattern, content))
    return next((node.start_point[0] + 1 for node in nodes if node and node.type in ("identifier", "word")), None)
