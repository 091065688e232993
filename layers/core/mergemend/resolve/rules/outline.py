"""A JSON, TOML or YAML file as nested blocks of its own bytes, so that a merge by key keeps the formatting.

The nesting is read from indentation and table headers. It is a guess, so whoever uses it must parse the result.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from mergemend.resolve.rules.ordering import Clash, merge_items
from mergemend.text import lines

# A quoted or bare key, before its `:` or `=`.
_KEY = re.compile(rb"""("(?:\\.|[^"\\])*+"|'[^']*+'|[^\s"'#\[{=-](?:\s*+[^=\s])*?)\s*+(?::(?:\s|$)|=|(?<="):)""")
# A TOML table's header, perhaps with a comment.
_TABLE = re.compile(rb"\[.*\]\s*+(?:#.*+\s*+)?")
# A dependency in a list, as Python, Cargo's lockfile and uv's write one. Its name is its key.
_DEPENDENCY = re.compile(rb"""(?:- |\{ name = )?["']([A-Za-z][\w.-]*+)(?:["']| ?[\[(=<>~!;@]| \d)""")
_DEEPEST = 100
# A table holds the unindented lines under it, and the root holds the tables.
_TABLE_DEPTH = -1
_ROOT_DEPTH = -2


@dataclass
class Block:
    """One line, with the blocks that are nested under it, by key, and the line that closes them."""

    line: bytes = b""
    children: dict[bytes, "Block"] = field(default_factory=dict)
    closer: bytes = b""
    comments: bytes = b""  # those above the line
    # Blank lines above the block depend on its neighbours, so they are not part of what a side changed.
    gap: bytes = field(default=b"", compare=False)

    def flat(self) -> bytes:
        """The block's text without the comments and blank lines above it or above its children."""
        return self.line + b"".join(child.flat() for child in self.children.values()) + self.closer


class _OpenBlock(NamedTuple):
    """A block that is still being read. Its children get their keys once they are whole."""

    depth: float
    block: Block
    children: list[Block]


def read(text: bytes, *, is_json: bool = False, is_toml: bool = False, has_comments: bool = True) -> Block:
    """The outline of a text, which must end with a line ending.

    JSON loses the commas between items, and `write` puts them back. Raises Clash if the text nests too deep.
    """
    root = Block()
    stack = [_OpenBlock(_ROOT_DEPTH, root, [])]
    blank: list[bytes] = []
    above: list[bytes] = []  # the comments, and any blank line after the first of them
    for line in lines.split(text):
        bare = line.strip()
        if not bare and not above:
            blank.append(line)
            continue
        if not bare or (has_comments and bare.startswith(b"#")):
            above.append(line)
            continue
        gap, comments = b"".join(blank), b"".join(above)
        if is_json and bare.endswith(b","):
            line = b"".join(line.rsplit(b",", 1))
        depth = _depth(line, bare, is_toml=is_toml)
        closes = bare[:1] in b"]}"
        while stack[-1].depth > depth or (stack[-1].depth == depth and not closes):
            _finish(stack.pop())
        if closes and stack[-1].depth == depth:
            stack[-1].block.closer += gap + comments + line
        else:
            block = Block(line, comments=comments, gap=gap)
            stack[-1].children.append(block)
            stack.append(_OpenBlock(depth, block, []))
        blank, above = [], []
        if len(stack) > _DEEPEST:
            raise Clash
    while stack:
        _finish(stack.pop())
    root.closer = b"".join([*blank, *above])
    return root


def _depth(line: bytes, bare: bytes, *, is_toml: bool) -> float:
    if is_toml and _TABLE.fullmatch(line):
        return _TABLE_DEPTH
    if bare.startswith(b"- "):
        # A YAML list may be as far left as its key.
        return lines.indentation(line) + 0.5
    return lines.indentation(line)


def _finish(parent: _OpenBlock) -> None:
    """Give a block its children by key. A key that stands again is followed by a NUL and a number."""
    seen: Counter[bytes] = Counter()
    for child in parent.children:
        key = _key(child)
        unique = b"%s\0%d" % (key, seen[key]) if seen[key] else key
        parent.block.children[unique] = child
        seen[key] += 1


def _key(block: Block) -> bytes:
    """What makes a block the same block in another version of the file."""
    bare = block.line.strip()
    if bare.startswith(b"[["):
        # One of an array of tables is known by its name.
        named = (block.children.get(key) for key in (b"name", b"version"))
        return b" ".join([bare, *(child.line.partition(b"=")[2].strip() for child in named if child)])
    if key := _KEY.match(bare):
        return key[1]
    dependency = _DEPENDENCY.match(bare)
    return canonical(dependency[1]) if dependency else bare.removesuffix(b",")


def canonical(name: bytes) -> bytes:
    """A package's name as the registries compare it."""
    return re.sub(rb"[-_.]+", b"-", name.lower())


def write(block: Block, *, is_json: bool = False, comma: bool = False) -> bytes:
    """The text of an outline. With `comma`, one follows the block's last character that is not white space."""
    last = len(block.children) - 1
    inner = [
        write(child, is_json=is_json, comma=is_json and n < last) for n, child in enumerate(block.children.values())
    ]
    text = block.gap + block.comments + block.line + b"".join(inner) + block.closer
    if not comma:
        return text
    body = text.rstrip()
    return body + b"," + text[len(body) :]


# Given the ancestor's, the head's and the base's text of a line that both changed, what should stand there.
BothLines = Callable[[bytes, bytes, bytes], bytes | None]


def merge(ancestor: Block | None, head: Block, base: Block, both_lines: BothLines) -> Block:
    """The three-way merge of a block. Raises Clash where both sides changed a line and `both_lines` has no answer."""
    old = ancestor or Block()

    def text(before: bytes, in_head: bytes, in_base: bytes) -> bytes:
        if in_head == before:
            return in_base
        if in_base in (before, in_head):
            return in_head
        settled = both_lines(before, in_head, in_base)
        if settled is None:
            raise Clash
        return settled

    def child(before: Block | None, in_head: Block, in_base: Block) -> Block:
        return merge(before, in_head, in_base, both_lines)

    return Block(
        line=text(old.line, head.line, base.line),
        children=merge_items(old.children, head.children, base.children, child),
        closer=text(old.closer, head.closer, base.closer),
        comments=text(old.comments, head.comments, base.comments),
        gap=head.gap if head.gap != old.gap else base.gap,
    )
