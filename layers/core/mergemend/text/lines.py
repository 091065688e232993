"""Lines of bytes, split the way git splits them."""

import io
import re
from collections.abc import Iterable

BOM = b"\xef\xbb\xbf"
_MEANINGFUL = re.compile(rb"[0-9A-Za-z\x80-\xff]")
# A line of seven or more of `<`, `|` or `>`, which may have a label, or of exactly seven `=`.
_MARKER = re.compile(rb"^(?:(?:<{7,}|\|{7,}|>{7,})(?: [^\n]*)?|={7})[ \t\r]*$", re.MULTILINE)


def split(data: bytes) -> list[bytes]:
    """The data's lines, each with its ending. Only LF ends a line."""
    return io.BytesIO(data).readlines()


def squeeze(data: bytes) -> bytes:
    """The data without any white space."""
    return b"".join(data.split())


def meaningful(text: bytes) -> list[bytes]:
    """The lines that have a letter or a digit, without their white space."""
    return [squeeze(line) for line in split(text.removeprefix(BOM)) if _MEANINGFUL.search(line)]


def indentation(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def endings(data: bytes) -> str | None:
    """The data's style of line ending: `LF`, `CRLF` or `mixed`, or None when no line is ended."""
    total = data.count(b"\n")
    crlf = data.count(b"\r\n")
    if not total:
        return None
    if not crlf:
        return "LF"
    return "CRLF" if crlf == total else "mixed"


def usual_ending(data: bytes) -> bytes:
    return b"\r\n" if data.count(b"\r\n") * 2 > data.count(b"\n") else b"\n"


def concatenate(parts: Iterable[bytes], ending: bytes) -> bytes:
    """Join runs of lines. A run that was the unterminated end of a file gains an ending unless it stays last."""
    kept = [part for part in parts if part]
    if not kept:
        return b""
    *earlier, last = kept
    ended = [part if part.endswith(b"\n") else part + ending for part in earlier]
    return b"".join(ended) + last


def markers(data: bytes) -> list[bytes]:
    """The lines that look like conflict markers."""
    return [line.rstrip() for line in _MARKER.findall(data.removeprefix(BOM))]


def readable(data: bytes) -> str:
    """The bytes as text for a person's eyes. This never fails, and it hides no byte."""
    return data.decode(errors="backslashreplace")
