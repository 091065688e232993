"""The hidden last line of a comment, by which mergemend knows its own."""

import json
import re
from typing import Any

_LAST_LINE = re.compile(r"<!-- mergemend (\{.*\}) -->")


def write(**fields: Any) -> str:
    """The marker that holds the fields, as an HTML comment."""
    text = json.dumps({"version": 1, **fields}, separators=(",", ":"))
    # With `<`, `>`, `@` and `--` escaped, no value can end the comment, or be a mention to a forge that scans raw text.
    text = re.sub(r"[<>@]|(?<=-)-", lambda found: f"\\u{ord(found[0]):04x}", text)
    return f"<!-- mergemend {text} -->"


def without(body: str) -> str:
    """A comment's body without its marker, if it has one."""
    if not read(body):
        return body
    earlier, _, _last_line = body.rstrip().rpartition("\n")
    return earlier


def read(body: str) -> dict[str, Any]:
    """The fields of a comment's marker, or none. Only the last line counts: whatever it quotes comes before that."""
    _earlier, _, last_line = body.rstrip().rpartition("\n")
    found = _LAST_LINE.fullmatch(last_line)
    try:
        fields: dict[str, Any] = json.loads(found[1]) if found else {}
    except (ValueError, RecursionError):
        return {}
    return fields if fields.get("version") == 1 else {}
