"""Slips in joining two texts that a grammar lets through, or cannot see in a file on which it already stumbles."""

import re
from collections.abc import Sequence

from mergemend.source import grammars, paths

# A block's last word, with no block to end, reads as a plain name or a command.
_STRAY_CLOSER = {"ruby": rb"(?m)^[ \t]*+(end)\b", "bash": rb"(?m)^[ \t]*+(fi|done|esac|\})[ \t\r]*+$"}
_PAIRED_DIRECTIVES = ((b"#if", b"#endif"), (b"#region", b"#endregion"))
# A declaration that no `;` ends, with another on the next line.
_LOST_SEMICOLON = re.compile(rb"(?m)^[ \t]++[\w-]++: [^;{},(\n]++\n[ \t]++[\w-]++: [^{\n]*+$")
_STYLESHEETS = (".css", ".scss", ".less")


def find(path: bytes, before: Sequence[bytes], after: bytes) -> str | None:
    """A sentence that says what slip `after` has and none of `before` has, or None."""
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
    line = _stray_closer(path, after)
    if line and not any(_stray_closer(path, text) for text in before):
        return f"Line {line} ends a block that is not open."
    return None


def _stray_closer(path: bytes, content: bytes) -> int | None:
    """The first line on which a word such as `end` or `fi` closes nothing."""
    pattern = _STRAY_CLOSER.get(grammars.language(path, content) or "")
    root = grammars.parse(path, content)
    if not pattern or not root:
        return None
    for found in re.finditer(pattern, content):
        node = root.descendant_for_byte_range(*found.span(1))
        if node and node.type in ("identifier", "word"):
            return node.start_point[0] + 1
    return None
