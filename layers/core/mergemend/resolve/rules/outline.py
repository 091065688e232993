"""A JSON, TOML or YAML file as nested blocks of its own bytes, so that a merge by key keeps the formatting.

The nesting is read from indentation and table headers. It is a guess, so whoever uses it must parse the result.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from mergemend.resolve.rules.ordering import Clash, merge_items
from mergemend.text import lines

_KEY = re.compile(rb"""("(?:\\.|[^"\\])*+"|'[^']*+'|[^\s"'#\[{=-](?:\s*+[^=\s])*?)\s*+(?::(?:\s|$)|=|(?<="):)""")
_TABLE = re.compile(rb"\[.*\]\s*+(?:#.*+\s*+)?")
# A dependency in a list, as Python, Cargo's lockfile and uv's write one. Its name is its key.
_DEPENDENCY = re.compile(rb"""(?:- |\{ name = )?["']([A-Za-z][\w.-]*+)(?:["']| ?[\[(=<>~!;@]| \d)""")
_DEEPEST = 100


@dataclass
class Block:
    line: bytes = b""
    children: dict[bytes, "Block"] = field(default_factory=dict)
    closer: bytes = b""
    comments: bytes = b""  # those above the line
    # Blank lines above the block depend on its neighbours, so they are not part of what a side changed.
    gap: bytes = field(default=b"", compare=False)

    def flat(self) -> bytes:
        return self.line + b"".join(child.flat() for child in self.children.values()) + self.closer


def read(text: bytes, *, is_json: bool = False, is_toml: bool = False, has_comments: bool = True) -> Block:
    """The text must end with a line ending. JSON loses the commas between items, and `write` puts them back."""
    root = Block()
    stack: list[tuple[float, Block, list[Block]]] = [(-2, root, [])]
    blank: list[bytes] = []
    above: list[bytes] = []
    for line in lines.split(text):
        bare = line.strip()
        if not bare or (has_comments and bare.startswith(b"#")):
            (above if above or bare else blank).append(line)
            continue
        gap, comments = b"".join(blank), b"".join(above)
        if is_json and bare.endswith(b","):
            line = b"".join(line.rsplit(b",", 1))
        # A YAML list may be as far left as its key.
        depth = len(line) - len(line.lstrip()) + (0.5 if bare.startswith(b"- ") else 0)
        depth = -1 if is_toml and _TABLE.fullmatch(line) else depth
        closes = bare[:1] in b"]}"
        while stack[-1][0] > depth or (stack[-1][0] == depth and not closes):
            _finish(*stack.pop()[1:])
        if closes and stack[-1][0] == depth:
            stack[-1][1].closer += gap + comments + line
        else:
            block = Block(line, comments=comments, gap=gap)
            stack[-1][2].append(block)
            stack.append((depth, block, []))
        blank, above = [], []
        if len(stack) > _DEEPEST:
            raise Clash
    while stack:
        _finish(*stack.pop()[1:])
    root.closer = b"".join([*blank, *above])
    return root


def _finish(parent: Block, children: list[Block]) -> None:
    seen: Counter[bytes] = Counter()
    for child in children:
        key = _key(child)
        parent.children[b"%s\0%d" % (key, seen[key]) if seen[key] else key] = child
        seen[key] += 1


def _key(block: Block) -> bytes:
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
    last = len(block.children) - 1
    inner = [
        write(child, is_json=is_json, comma=is_json and n < last) for n, child in enumerate(block.children.values())
    ]
    text = block.gap + block.comments + block.line + b"".join(inner) + block.closer
    body = text.rstrip()
    return body + b"," + text[len(body) :] if comma else text


Lines = Callable[[bytes, bytes, bytes], bytes | None]


def merge(ancestor: Block | None, head: Block, base: Block, both_lines: Lines) -> Block:
    """Raises Clash where the sides changed the same line and `both_lines` has no answer."""
    old = ancestor or Block()

    def text(before: bytes, one: bytes, other: bytes) -> bytes:
        if one == other or before in (one, other):
            return other if one == before else one
        if (settled := both_lines(before, one, other)) is None:
            raise Clash
        return settled

    return Block(
        text(old.line, head.line, base.line),
        merge_items(old.children, head.children, base.children, lambda _, a, b, c: merge(a, b, c, both_lines)),
        text(old.closer, head.closer, base.closer),
        text(old.comments, head.comments, base.comments),
        head.gap if head.gap != old.gap else base.gap,
    )
