"""The hidden last line of a comment, by which mergemend knows its own."""

import json
import re
from typing import Any

_LAST_LINE = re.compile(r"<!-- mergemend (\{.*\}) -->")


def write(**fields: Any) -> str:
    # With these escaped, no value can end the comment, or be read as a mention by a forge that scans raw text.
    text = json.dumps({"version": 1, **fields}, separators=(",", ":"))
    text = re.sub(r"[<>@]|(?<=-)-", lambda found: f"\\u{ord(found[0]):04x}", text)
    return f"<!-- mergemend {text} -->"


def without(body: str) -> str:
    return body.rstrip().rpartition("\n")[0] if read(body) else body


def read(body: str) -> dict[str, Any]:
    """Only the last line counts. Whatever a comment quotes comes before it."""
    found = _LAST_LINE.fullmatch(body.rstrip().rpartition("\n")[2])
    try:
        fields: dict[str, Any] = json.loads(found[1]) if found else {}
    except (ValueError, RecursionError):
        return {}
    return fields if fields.get("version") == 1 else {}
