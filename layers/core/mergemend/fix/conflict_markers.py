"""The lines of a file that are conflict markers, and not part of a heading."""

import codecs
import re
from collections import Counter

from mergemend.source import paths
from mergemend.text import lines

_MARKDOWN = (".md", ".mdx", ".markdown")
# Python is among these for its docstrings.
_WITH_HEADINGS = (".rst", ".txt", ".adoc", ".py", ".pyi")
_RULE = rb"={7}[ \t]*"
# A title starts its paragraph. Markdown's can have any length, and any other is no longer than its underline.
_HEADING = rb'(?m)(?:\A|^[ \t]*(?:""")?\n)(?:%s\n)?%%s\n%s$' % (_RULE, _RULE)
_MARKDOWN_HEADING = re.compile(_HEADING % rb"(?![<|=>]{7})[ \t]*+[^\n]+")
_SHORT_HEADING = re.compile(_HEADING % rb" ?[\w\x80-\xff][\w\x80-\xff :?-]{0,6}")


def counted(path: bytes, data: bytes) -> Counter[bytes]:
    """How often each conflict marker stands in a file.

    Any kind of file is searched: one NUL byte, UTF-16 or old line endings must not hide a marker.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    text = re.sub(rb"\r\n?", b"\n", data.removeprefix(lines.BOM))
    if heading := _heading_in(path):
        text = heading.sub(b"", text)
    return Counter(lines.markers(text))


def _heading_in(path: bytes) -> re.Pattern[bytes] | None:
    """The pattern of a heading in this kind of file, if it has any. Seven `=` also underline a title like "License"."""
    if paths.suffix(path) in _MARKDOWN:
        return _MARKDOWN_HEADING
    is_like_a_readme = path.rpartition(b"/")[2].isupper()
    return _SHORT_HEADING if is_like_a_readme or paths.suffix(path) in _WITH_HEADINGS else None
