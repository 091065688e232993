"""A file as a tree of units: the definitions, statements, keys, sections and entries that a change can stand in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

WORD = re.compile(rb"[\w\x80-\xff]+")
TOKEN = re.compile(rb"[\w\x80-\xff]+|\S")
SPACED_TOKEN = re.compile(rb"[\w\x80-\xff]+|\s+|\S")
# A reader nests no deeper, so that walking its tree cannot exhaust the stack.
DEEPEST = 80


class Unit:
    """One thing in a file. Its `tokens` are its own, and leave out those of its `children`."""

    # What makes it the same unit in another version, however much else has changed.
    name: bytes | None = None
    # What it defines, if two of that in one place would be a fault.
    defines: tuple[bytes, ...] = ()
    # 1 if it changes the meaning of the siblings after it, as `private` or an unindented `if` does. -1 if it ends that.
    opens = 0
    is_ordered = True  # Its position among its siblings has meaning.
    is_step = False  # It is run, so its order with every other step has meaning.
    is_wording = False  # Added words leave the old ones standing, which added code may not.
    is_comment = False
    is_import = False
    is_block = False  # It only groups its children, as the `else` of an `if` does.
    is_release = False  # A release's heading, or one under it. Under another name it is another place.

    def __init__(self, body: bytes, line: int, attached: bytes = b"") -> None:
        """`attached` is the text of the comments and attributes around it, which are among its children."""
        self.body = body
        self.line = line
        self.attached = attached

    @cached_property
    def parts(self) -> tuple[Sequence[bytes], Sequence["Unit"]]:
        """The unit's tokens and its children. A reader sets them, or works them out when they are first needed."""
        return (), ()

    @property
    def tokens(self) -> Sequence[bytes]:
        return self.parts[0]

    @property
    def children(self) -> Sequence["Unit"]:
        return self.parts[1]

    @cached_property
    def key(self) -> bytes:
        """The text without its layout. It is a cheap first test, which some units that differ also pass."""
        bare = self.body.translate(None, b" \t\r\n,;'\"")
        return (self.name or b"") + b"\0" + bare if self.is_block else bare

    @cached_property
    def words(self) -> frozenset[bytes]:
        return frozenset(WORD.findall(self.body))

    @property
    def title(self) -> bytes:
        """The unit's first line, by which a message names it."""
        return self.body.lstrip().partition(b"\n")[0].strip()

    def equals(self, other: "Unit") -> bool:
        """Whether the two differ in layout at most."""
        if self.body == other.body and self.attached == other.attached:
            return True
        if self.key != other.key or self.tokens != other.tokens or len(self.children) != len(other.children):
            return False
        return all(one.equals(two) for one, two in zip(self.children, other.children, strict=True))


def package(name: bytes) -> bytes:
    """A dependency's name in one spelling, however it was written."""
    return re.sub(rb"[-_.]+", b"-", name.lower())


def comment(text: bytes, line: int) -> Unit:
    unit = Unit(text, line)
    unit.parts = WORD.findall(text), ()
    unit.is_comment = unit.is_wording = True
    unit.is_ordered = False
    return unit


@dataclass(frozen=True)
class Counterparts:
    """One unit in each version, as one side sees it. It is None in a version that does not have it in this place."""

    ancestor: Unit | None
    side: Unit
    other: Unit | None
    result: Unit
    place: bytes = b""  # the title of the unit that it stands in
