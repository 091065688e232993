"""Lines of bytes, split the way git splits them."""

import io
import re
from collections.abc import Iterable

BOM = b"\xef\xbb\xbf"
_MEANINGFUL = re.compile(rb"[0-9A-Za-z\x80-\xff]")
_MARKER = re.compile(rb"^(?:(?:<{7,}|\|{7,}|>{7,})(?: [^\n]*)?|={7})[ \t\r]*$", re.MULTILINE)


def split(data: bytes) -> list[bytes]:
    """Only LF ends a line, and each line keeps its ending."""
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
    """`LF`, `CRLF` or `mixed`; None when no line is ended."""
    total, crlf = data.count(b"\n"), data.count(b"\r\n")
    if not total:
        return None
    return "LF" if not crlf else "CRLF" if crlf == total else "mixed"


def usual_ending(data: bytes) -> bytes:
    return b"\r\n" if data.count(b"\r\n") * 2 > data.count(b"\n") else b"\n"


def concatenate(parts: Iterable[bytes], ending: bytes) -> bytes:
    """Join runs of lines. A run that was the unterminated end of a file gains an ending unless it stays last."""
    kept = [part for part in parts if part]
    return b"".join(part if part.endswith(b"\n") else part + ending for part in kept[:-1]) + b"".join(kept[-1:])


def markers(data: bytes) -> list[bytes]:
    """The lines that look like conflict markers."""
    return [line.rstrip() for line in _MARKER.findall(data.removeprefix(BOM))]


def readable(data: bytes) -> str:
    """For a person's eyes: never fails, and hides no byte."""
    return data.decode(errors="backslashreplace")
