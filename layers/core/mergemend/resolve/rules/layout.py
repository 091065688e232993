"""What a stretch of a file says, its layout aside. Two stretches that say the same differ only in white space."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache, cached_property

from tree_sitter import Node

from mergemend.source import grammars, paths
from mergemend.text import lines

# Inside these, every byte counts.
_VERBATIM = re.compile(
    r"(?!concatenated_).*string.*|.*(char|rune|character)_literal|character|regex.*|.*heredoc.*|nowdoc.*"
    r"|jsx_element|.*_scalar|quoted_key|preproc_(def|function_def|call|include)|text|subshell"
)
# In these languages, and in a Rust macro, it counts whether two tokens touch: `a :hover`, `x =1`, `f -1`.
_SPACE_SENSITIVE = ("css", "bash", "ruby", "swift")
_NEEDS_NO_SPACE = (b"{", b"}", b";", b",")
# What carries a line on to the next, in shells, batch files, PowerShell, Fortran and Visual Basic.
_CONTINUES = (b"\\", b"^", b"`", b"&", b" _")
# With no grammar, nothing tells where a string of several lines ends.
_MAY_OPEN_A_STRING = re.compile(
    rb"\"\"\"|'''|<<[-~]?[\"']?[A-Za-z]|=\s*+''\s|\[=*\[|<(?:pre|textarea)\b|@[\"']\r?\n|<!\[CDATA"
)
_EVERY_BYTE_COUNTS = (
    ".patch",
    ".diff",
    ".snap",
    ".golden",
    ".out",
    ".stderr",
    ".stdout",
    ".csv",
    ".tsv",
    ".properties",
)
# What counts between two tokens: a backslash before a blank line or before spaces, and any text that the grammar skips.
_COUNTS_IN_A_GAP = re.compile(rb"\\[ \t]*+\r?\n\s*?\n|\\[ \t]++|\S++")
# An apostrophe inside a word is no quote.
_QUOTES = (rb"(?<!\w)'|'(?!\w)", b'"', b"`")
_SPACE_TO_LINE_END = re.compile(rb"[ \t]*")
_PLAIN_PROSE = (".md", ".markdown", ".rst")
_FENCE = re.compile(rb"(?m)^[ \t]*+(?:```|~~~(?!~))")
# A list item, a quotation, a table, a heading, a directive and their like.
_STARTS_A_BLOCK = re.compile(rb"[-*+>|#=~^<:.\[]|\d+[.)]")
# A word, in which a code span counts as one piece whatever spaces it holds.
_PROSE_WORD = re.compile(rb"(?:`++[^`]*+`*+|[^\s`])++")


class Layout:
    """One version of a file, which can say of any stretch of itself what is content and what is layout."""

    def __init__(self, path: bytes, text: bytes) -> None:
        self.path = path
        self.text = text
        self.grammar = grammars.grammar(path, text)

    def content(self, start: int, end: int) -> list[bytes] | None:
        """The pieces that a stretch has besides its layout, or None where it cannot be told what is layout."""
        if paths.suffix(self.path) in _PLAIN_PROSE:
            if start < self._front_matter_end or self._has_unusual_code:
                return None
            return self._prose(start, end)
        if self.grammar == "yaml" and self._keeps_blank_lines:
            return None
        if not self.grammar:
            return self._lines(start, end)
        root = grammars.parse(self.path, self.text)
        return self._tokens(root, start, end) if root else None

    def _tokens(self, root: Node, start: int, end: int) -> list[bytes] | None:
        """The tokens, and where each node opens and closes among them, which is what indentation says in Python."""
        found: list[bytes] = []
        position = start
        previous = b";"
        for node, event in _walk(root, start, end):
            if node.is_error or node.is_missing:
                return None
            if event != "leaf":
                is_inside = start <= node.start_byte < end if event == "open" else start < node.end_byte <= end
                if is_inside and node != root:
                    found.append(f"{event} {node.type}".encode())
                continue
            gap = self.text[position : max(node.start_byte, position)]
            stop = min(self._end_of(node), end)
            token = self.text[max(node.start_byte, start) : stop]
            position = max(position, stop)
            if not token.strip() and not _is_verbatim(node.type):
                continue
            found += _COUNTS_IN_A_GAP.findall(gap)
            if gap and self._spacing_counts(node, previous, token):
                found.append(b" ")
            found.append(_spelling(node, token))
            previous = _for_spacing(node, token)
        return [*found, *self.text[position:end].split()]

    def _end_of(self, node: Node) -> int:
        """Where a token ends. The white space that ends a YAML block is part of it, though the grammar omits it."""
        if node.type != "block_scalar":
            return node.end_byte
        rest = _SPACE_TO_LINE_END.match(self.text, node.end_byte)
        return rest.end() if rest else node.end_byte

    def _spacing_counts(self, node: Node, previous: bytes, token: bytes) -> bool:
        """Whether it has meaning that there is space between a token and the one before it."""
        if previous in _NEEDS_NO_SPACE or (token in _NEEDS_NO_SPACE and not node.is_named):
            return False
        if self.grammar == "rust":
            parent = node.parent
            return bool(parent and parent.type.startswith("token_") and previous not in b"([" and token not in b")]")
        return self.grammar in _SPACE_SENSITIVE

    def _lines(self, start: int, end: int) -> list[bytes] | None:
        """The content of a stretch of a file that has no grammar.

        Only blank lines and the white space that ends a line are layout, and not after a continuation.
        """
        if self._may_hold_a_long_string or paths.suffix(self.path) in _EVERY_BYTE_COUNTS:
            return None
        if paths.name(self.path) == "control" or self._may_be_in_a_string(start):
            return None
        previous = self.text[self.text.rfind(b"\n", 0, max(start - 1, 0)) + 1 : start]
        found = []
        for line in lines.split(self.text[start:end]):
            if line.rstrip().endswith(_CONTINUES) or previous.rstrip().endswith(_CONTINUES):
                found.append(line)
            elif line.strip():
                found.append(line if self._keeps_trailing_space(line) else line.rstrip())
            previous = line
        return found

    def _may_be_in_a_string(self, offset: int) -> bool:
        """Whether an odd number of one kind of quote stands before the offset."""
        return any(bisect_left(places, offset) % 2 for places in self._quotes)

    def _keeps_trailing_space(self, line: bytes) -> bool:
        """Whether the line sets a variable of make, whose value includes the white space at its end."""
        return b"=" in line and ("makefile" in paths.name(self.path) or paths.suffix(self.path) == ".mk")

    @cached_property
    def _may_hold_a_long_string(self) -> bool:
        return bool(_MAY_OPEN_A_STRING.search(self.text))

    @cached_property
    def _keeps_blank_lines(self) -> bool:
        """Whether the file has YAML's `|+`, after which even the blank lines that follow a block are part of it."""
        return bool(re.search(rb"[|>]\d?\+", self.text))

    @cached_property
    def _quotes(self) -> list[list[int]]:
        """For each kind of quote, the offsets at which it stands."""
        return [[found.start() for found in re.finditer(quote, self.text)] for quote in _QUOTES]

    @cached_property
    def _front_matter_end(self) -> int:
        """The offset of the line that closes the front matter, or 0 if the file has none."""
        opener = self.text.removeprefix(lines.BOM)[:3]
        return self.text.find(b"\n" + opener) + 1 if opener in (b"---", b"+++") else 0

    @cached_property
    def _has_unusual_code(self) -> bool:
        return bool(re.search(rb"<pre\b|````", self.text))

    @cached_property
    def _fences(self) -> list[int]:
        return [found.start() for found in _FENCE.finditer(self.text)]

    def _prose(self, start: int, end: int) -> list[bytes]:
        """The content of a stretch of prose.

        A paragraph may be wrapped anywhere. Code, indentation and the start of a block may not change.
        """
        least_for_code = 1 if paths.suffix(self.path) == ".rst" else 4
        in_code = bisect_right(self._fences, start - 1) % 2 == 1
        found = []
        for line in lines.split(self.text[start:end]):
            if in_code or (lines.indentation(line) >= least_for_code and line.strip()):
                found.append(line)
            elif line.strip():
                if lines.indentation(line) or _STARTS_A_BLOCK.match(line):
                    found.append(b"\n" + line[: lines.indentation(line)])
                found += _PROSE_WORD.findall(line)
                if line.rstrip(b"\r\n").endswith(b"  ") and paths.suffix(self.path) != ".rst":
                    found.append(b"<br>")
            if _FENCE.match(line):
                in_code = not in_code
        return found


def _for_spacing(node: Node, token: bytes) -> bytes:
    """What a token counts as, when the space after it is judged. A CSS declaration's colon needs none, like a `;`."""
    if token == b":" and node.parent and node.parent.type == "declaration":
        return b";"
    return b"word" if node.is_named else token


def _spelling(node: Node, token: bytes) -> bytes:
    """A token without the layout inside it.

    Of a comment or of JSX, only the indentation is layout. A comment may hold a test's code or expected output.
    """
    if node.type.endswith("comment") or (node.type == "jsx_element" and b"`" not in token):
        return b"\n".join(line.strip() for line in token.strip().split(b"\n"))
    return token if node.is_named else token.strip()


@cache
def _is_verbatim(kind: str) -> bool:
    return bool(_VERBATIM.fullmatch(kind))


def _walk(root: Node, start: int, end: int) -> Iterator[tuple[Node, str]]:
    """The nodes that reach into a range, in order: each `leaf`, and where any other comes to `open` and to `close`."""
    cursor = root.walk()
    while node := cursor.node:
        if node.start_byte < end or node == root:
            is_leaf = not node.child_count or _is_verbatim(node.type) or node.type.endswith("comment")
            yield node, "leaf" if is_leaf else "open"
            if not is_leaf:
                if cursor.goto_first_child_for_byte(start) is not None:
                    continue
                yield node, "close"
        while node.start_byte >= end or not cursor.goto_next_sibling():
            if not cursor.goto_parent():
                return
            node = cursor.node
            if not node:
                return
            yield node, "close"
