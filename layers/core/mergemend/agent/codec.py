"""A file's bytes as text that a model can read, and the model's text as bytes that fit the file."""

import re
from collections.abc import Sequence

from mergemend.agent.tools import Refused
from mergemend.text import lines


class Codec:
    """The model sees LF and no byte-order mark. A file that is not UTF-8 is shown as Latin-1, which loses no byte."""

    def __init__(self, versions: Sequence[bytes]) -> None:
        whole = b"".join(versions)
        self.encoding = "utf-8" if whole.decode(errors="replace").encode() == whole else "latin-1"
        self.ending = lines.usual_ending(whole)

    def show(self, data: bytes) -> str:
        return data.removeprefix(lines.BOM).decode(self.encoding).replace("\r\n", "\n")

    def encode(self, text: str, nearby: bytes = b"") -> bytes:
        """A line that also stands in `nearby` keeps the ending that it has there. Any other takes the file's."""
        own = {line.rstrip(b"\r\n"): line for line in lines.split(nearby) if line.endswith(b"\n")}
        return b"".join(
            own.get(line[:-1], line[:-1] + self.ending) if line.endswith(b"\n") else line
            for line in lines.split(self._bytes(text))
        )

    def pattern(self, text: str) -> re.Pattern[bytes]:
        """Matches the text with either line ending."""
        return re.compile(rb"\r?\n".join(map(re.escape, self._bytes(text).split(b"\n"))))

    def _bytes(self, text: str) -> bytes:
        try:
            return text.replace("\r\n", "\n").encode(self.encoding)
        except UnicodeEncodeError:
            raise Refused("this file is not UTF-8. Copy its non-ASCII characters exactly, and add none.") from None
