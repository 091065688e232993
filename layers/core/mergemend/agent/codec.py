"""A file's bytes as text that a model can read, and the model's text as bytes that fit the file."""

import re
from collections.abc import Sequence

from mergemend.agent.tools import Refused
from mergemend.text import lines


class Codec:
    """The model sees LF and no byte-order mark. A file that is not UTF-8 is shown as Latin-1, which loses no byte."""

    def __init__(self, versions: Sequence[bytes]) -> None:
        whole = b"".join(versions)
        is_utf8 = whole.decode(errors="replace").encode() == whole
        self.encoding = "utf-8" if is_utf8 else "latin-1"
        self.ending = lines.usual_ending(whole)

    def show(self, data: bytes) -> str:
        return data.removeprefix(lines.BOM).decode(self.encoding).replace("\r\n", "\n")

    def encode(self, text: str, nearby: bytes = b"") -> bytes:
        """A model's text as the file's bytes.

        A line that also stands in `nearby` keeps the ending that it has there. Any other takes the file's.
        """
        nearby_lines = {line.rstrip(b"\r\n"): line for line in lines.split(nearby) if line.endswith(b"\n")}
        encoded = []
        for line in lines.split(self._bytes(text)):
            if line.endswith(b"\n"):
                content = line.removesuffix(b"\n")
                encoded.append(nearby_lines.get(content, content + self.ending))
            else:
                encoded.append(line)
        return b"".join(encoded)

    def pattern(self, text: str) -> re.Pattern[bytes]:
        """A pattern that finds a model's text in the file, with either line ending."""
        return re.compile(rb"\r?\n".join(map(re.escape, self._bytes(text).split(b"\n"))))

    def replace(self, match: re.Match[bytes], text: str) -> bytes:
        """The bytes that were searched, with a model's text in the place of the match."""
        searched = match.string
        return searched[: match.start()] + self.encode(text, match[0]) + searched[match.end() :]

    def _bytes(self, text: str) -> bytes:
        try:
            return text.replace("\r\n", "\n").encode(self.encoding)
        except UnicodeEncodeError:
            raise Refused("this file is not UTF-8. Copy its non-ASCII characters exactly, and add none.") from None
