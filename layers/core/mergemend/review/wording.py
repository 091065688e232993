"""Whether two texts say the same thing.

One name, one operator, a "not" or the order of two words can be all that tells two findings apart. So no share of
common words is enough: only filler, punctuation and the letter case of prose may differ.
"""

import html
import re
from collections.abc import Iterator

from mergemend.text.plain import BREAK

_FILLER = re.compile(
    r"an?|the|this|that|these|those|it|is|are|was|were|be|any|whole|entire"
    r"|here|also|still|again|just|simply|really|actually|currently|directly"
)
_ESCAPE = re.compile(r"\\(?=[^\w\s])|\\(?=_)")
_PAUSE = re.compile(r"(?<![.,;:!?])[.,;:!?]++(?=\s|$)|[\n\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f]")
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[^\W\u3040-\u9fff]+|\S")
_DECORATION = re.compile(r"\*\*|[\"'\u2018\u2019\u201c\u201d]")


class Wording:
    """The words of a text that carry its meaning, in their order."""

    def __init__(self, text: str) -> None:
        words: list[str] = []
        length = 0
        self._pauses = {0}  # the offsets in `words` at which a clause starts or ends
        for word in _words(text):
            if word:
                words.append(f"{word} ")
                length += len(words[-1])
            else:
                self._pauses.add(length)
        self.words = "".join(words) or text
        self._pauses.add(len(self.words))

    def includes(self, other: "Wording") -> bool:
        """Whether the other text is one or more whole clauses of this one."""
        start = self.words.find(other.words)
        while start >= 0:
            if start in self._pauses and start + len(other.words) in self._pauses:
                return True
            start = self.words.find(other.words, start + 1)
        return False


def _words(text: str) -> Iterator[str]:
    """A text's words, with an empty one for each pause. What cleaning adds to a posted text is taken out again."""
    for n, part in enumerate(re.split("`+", text.replace(BREAK, ""))):
        is_code = n % 2 == 1
        if is_code:
            yield from _WORD.findall(part)
            continue
        prose = _DECORATION.sub("", html.unescape(_ESCAPE.sub("", part))).casefold()
        for position, clause in enumerate(_PAUSE.split(prose)):
            if position:
                yield ""
            yield from (word for word in _WORD.findall(clause) if not _FILLER.fullmatch(word))
