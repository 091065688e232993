"""Reading source code, JSON, TOML and YAML as units, from a syntax tree.

A unit is read when it is first looked into, so the cost follows the size of the changes and not that of the file.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice

from tree_sitter import Node

from mergemend.resolve.verifier.placement import names
from mergemend.resolve.verifier.placement.tokens import GLUE
from mergemend.resolve.verifier.placement.units import DEEPEST, SPACED_TOKEN, TOKEN, WORD, Unit, comment
from mergemend.source import grammars

# Every named child of these is a unit, as is every one between brackets.
_LISTS = {
    *("block", "statement_list", "statements", "body_statement", "then", "else", "do_group", "block_body"),
    *("block_mapping", "block_sequence", "jsx_element"),
}
_SEE_THROUGH = ("statement_list", "statements", "enum_body_declarations")
_BRACKETS = {"{": "}", "[": "]"}
# These are units wherever the grammar gives them no particular role.
_STATEMENT = re.compile(
    r".*_(statement|definition|declaration|item|spec)|declaration|pair|method_elem|command|pipeline"
    r"|preproc_(include|def|function_def|call|if|ifdef)"
)
_QUOTED = re.compile(
    r".*(string|_literal|quote_scalar|block_scalar|heredoc_body|nowdoc_body)|regex|preproc_arg|quoted_key|text"
)
_HOLDS_CODE = ("func_literal", "composite_literal", "lambda_literal", "object_literal", "array_literal")
_ABOVE = ("attribute_item", "decorator")
# The node is the only sign of a space, of the lack of one, or of a last comma that has meaning.
_MADE_BY_LAYOUT = ("descendant_selector", "concatenation", "preproc_params", "tuple")
_FREE_QUOTES = ("python", "javascript", "typescript", "tsx", "css", "yaml", "toml")
_WITHOUT_CLOSERS = ("yaml", "toml", "python")
_BLANK_LINE = re.compile(rb"[ \t\r]*\n[ \t\r]*\n")
_IMPORT_TOKEN = re.compile(rb"[\w\x80-\xff]+|[*./]")
# These bound the cost of looking around a node.
_DEEPEST_INDENTATION = 400
_MOST_ENCLOSING = 4
_MOST_AHEAD = 50


@dataclass(frozen=True)
class _File:
    content: bytes
    root: Node
    grammar: str

    def text(self, node: Node) -> bytes:
        return self.content[node.start_byte : node.end_byte]

    def split(self, start: int, end: int) -> tuple[bytes, bytes]:
        """Some text, and apart from it the comments at its end, which a grammar with no closing bracket adds to it."""
        stop = end
        while self.grammar in _WITHOUT_CLOSERS:
            last_break = self.content.rfind(b"\n", start, stop)
            if last_break < 0:
                break
            last_line = self.content[last_break:stop].strip()
            if last_line and not last_line.startswith(b"#"):
                break
            stop = last_break
        return self.content[start:stop], self.content[stop:end]

    def starts_its_line(self, node: Node) -> bool:
        column = node.start_point[1]
        return column < _DEEPEST_INDENTATION and not self.content[node.start_byte - column : node.start_byte].strip()

    def above(self, node: Node) -> list[Node]:
        """The comments and attributes right above a node. A grammar may have hung them on the node before it."""
        found: list[Node] = []
        while self.starts_its_line(node):
            attached = self._ending_the_line_above(node)
            if not attached or not self.starts_its_line(attached):
                break
            found.append(attached)
            node = attached
        return found[::-1]

    def _ending_the_line_above(self, node: Node) -> Node | None:
        """The comment or attribute with which the line above a node ends, if there is one."""
        end = max(node.start_byte - node.start_point[1] - 1, 0)
        start = self.content.rfind(b"\n", 0, end) + 1
        line = self.content[start:end]
        if not self._may_attach(line.strip()):
            return None
        last_byte = start + len(line.rstrip()) - 1
        innermost = self.root.descendant_for_byte_range(last_byte, last_byte + 1)
        around = [each for each in islice(grammars.ancestry(innermost), _MOST_ENCLOSING) if _attaches(each)]
        return around[-1] if around else None

    def _may_attach(self, line: bytes) -> bool:
        """Whether a line looks like a comment or an attribute.

        This is a sieve, because finding a node by its position costs as much as the tree is deep.
        """
        if line.startswith(b"#"):
            return self.grammar not in ("c", "cpp", "c_sharp")
        return line.startswith((b"/", b"*", b"@", b")", b"]", b"})")) or line.endswith(b"*/")


def read(content: bytes, root: Node, grammar: str) -> Unit:
    unit = Unit(content, 1)
    unit.parts = (), _members(_File(content, root, grammar), root, root.named_children, 0)
    return unit


def _attaches(node: Node) -> bool:
    return node.type in _ABOVE or _is_comment(node)


def _is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def _members(file: _File, parent: Node, nodes: Iterable[Node], depth: int, owner: str = "") -> list[Unit]:
    """The units of a list. A comment goes with the unit below it, or with the one whose line it ends."""
    groups: list[list[Node]] = []
    for node in nodes:
        on_the_same_line = groups and groups[-1][-1].end_point[0] == node.start_point[0]
        if on_the_same_line and _is_comment(node) and not file.starts_its_line(node):
            groups[-1].append(node)
        else:
            groups.append([node])
    units: list[Unit] = []
    taken: set[int] = set()
    for node, *after in reversed(groups):
        if node.start_byte in taken:
            continue
        if not _is_comment(node):
            above = file.above(node) if node.type != "document" else []
            taken.update(each.start_byte for each in above)
            units.append(_Statement(file, node, [*above, *after], depth, owner))
        elif units or not _leads_what_follows(file, node, parent):
            units.append(comment(file.text(node), node.start_point[0] + 1))
    return units[::-1]


def _leads_what_follows(file: _File, node: Node, parent: Node) -> bool:
    """Whether a comment at the end of a list that has no closing bracket belongs to what comes after the list."""
    is_last = node.end_byte < len(file.content.rstrip()) and not _BLANK_LINE.match(file.content, node.end_byte)
    return is_last and file.starts_its_line(node) and not _is_bracketed(parent)


def _is_bracketed(node: Node) -> bool:
    if node.child_count < 2 or node.type == "token_tree":
        return False
    first = node.child(0)
    last = node.child(node.child_count - 1)
    return bool(first and last and _BRACKETS.get(first.type) == last.type)


@cache
def _is_statement(kind: str) -> bool:
    return bool(_STATEMENT.fullmatch(kind))


@cache
def _is_quoted(kind: str) -> bool:
    return bool(_QUOTED.fullmatch(kind)) and kind not in _HOLDS_CODE and kind != "concatenated_string"


class _Statement(Unit):
    """A unit that is one node: a definition, a statement, a key with its value, or an item of a list."""

    def __init__(self, file: _File, node: Node, attached: list[Node], depth: int, owner: str = "") -> None:
        """`owner` is the kind of the node whose list it is in."""
        body, below = file.split(node.start_byte, node.end_byte)
        super().__init__(body, node.start_point[0] + 1, b"\n".join([*map(file.text, attached), below]))
        self._file = file
        self._node = node
        self._attached = attached
        self._depth = depth
        self._owner = owner

    @cached_property
    def _traits(self) -> names.Traits:
        return names.traits_of(self._node, self._file.grammar, in_a_list_of=self._owner)

    name = property(lambda self: self._traits.name)
    # What is compiled only under a condition may have a twin under the opposite one.
    defines = property(lambda self: () if b"cfg" in self.attached else self._traits.defines)
    opens = property(lambda self: self._traits.opens)
    is_ordered = property(lambda self: self._traits.is_ordered)
    is_import = property(lambda self: self._traits.is_import)
    is_step = property(lambda self: self._traits.is_step)
    is_wording = property(lambda self: self._traits.is_wording)

    @property
    def title(self) -> bytes:
        return self._file.text(names.core(self._node)).partition(b"\n")[0].strip()

    @cached_property
    def parts(self) -> tuple[Sequence[bytes], Sequence[Unit]]:
        file = self._file
        children: list[Unit] = [
            comment(file.text(node), node.start_point[0] + 1)
            if _is_comment(node)
            else _Statement(file, node, [], self._depth + 1)
            for node in self._attached
        ]
        if self.is_import:
            return _IMPORT_TOKEN.findall(self.body), children
        if self.is_wording:
            return WORD.findall(self.body), children
        tokens: list[bytes] = []
        pending = [self._node]
        owner = names.core(self._node).type
        while pending:
            node = pending.pop()
            if node.type in _MADE_BY_LAYOUT:
                tokens.append(node.type.encode())
            if _is_comment(node) or _is_quoted(node.type) or not node.child_count:
                tokens += self._leaf(node, pending)
                continue
            own, members = self._divide(node)
            if members is not None:
                lead = b"".join(tokens[-2:])
                children.append(_Block(file, node, members, lead, self._depth + 2, owner))
            tokens += self._outside_the_children(node)
            pending += reversed(own)
        return _without_trailing_commas(tokens), children

    def _divide(self, node: Node) -> tuple[list[Node], list[Node] | None]:
        """A node's children: those that are this unit's own, and those that are units, if it holds a list."""
        if self._depth >= DEEPEST:
            return node.children, None
        if node.type in _LISTS or (node.type != "table" and _is_bracketed(node)):
            return [], list(grammars.members(node, lambda each: each.type in _SEE_THROUGH))
        own: list[Node] = []
        members: list[Node] = []
        is_table = node.type in ("table", "table_array_element")
        for n, child in enumerate(node.children):
            # The branches of an `else if` chain are siblings, although the grammar nests them.
            is_a_branch = node.type == "else_clause" and child.type == "if_statement"
            is_member = _is_statement(child.type) and not node.field_name_for_child(n) and not is_a_branch
            if is_member or (_is_comment(child) and (members or is_table)):
                members.append(child)
            else:
                own.append(child)
        holds_a_list = bool(members) or is_table
        return own, (members if holds_a_list else None)

    def _outside_the_children(self, node: Node) -> list[bytes]:
        """The tokens before a node's first child and after its last, such as the 1 of CSS's `1px`."""
        tokens = []
        first = node.child(0)
        if first and first.start_byte > node.start_byte:
            tokens += TOKEN.findall(self._file.content[node.start_byte : first.start_byte])
        last = node.child(node.child_count - 1)
        if last and last.end_byte < node.end_byte:
            tokens += TOKEN.findall(self._file.content[last.end_byte : node.end_byte])
        return tokens

    def _leaf(self, node: Node, pending: list[Node]) -> list[bytes]:
        """The tokens of a node that is not looked into. `pending` has the nodes that follow it, last first."""
        text = self._file.text(node)
        if _is_comment(node):
            below = next((each for each in reversed(pending[-_MOST_AHEAD:]) if not _is_comment(each)), None)
            leads_a_list = below and (below.type in _LISTS or below.type == "block_node" or _is_statement(below.type))
            belongs_below = leads_a_list and not _BLANK_LINE.match(self._file.content, node.end_byte)
            return [] if belongs_below and self._file.starts_its_line(node) else WORD.findall(text)
        if node.type == "jsx_text":
            return [token for token in SPACED_TOKEN.findall(text) if b"\n" not in token]
        if not node.is_named:
            return text.split()
        if self._file.grammar in _FREE_QUOTES:
            text = text.replace(b"'", b'"')
        found = SPACED_TOKEN.findall(text.strip().replace(b"\r\n", b"\n"))
        # Inside a string, punctuation is content, and is kept apart from that of the code.
        return [b"\\" + token if token in GLUE and token != b'"' else token for token in found]


class _Block(Unit):
    """A list inside a statement. It is known by the tokens before it, such as `else` or `install_requires=`."""

    is_block = True

    def __init__(self, file: _File, node: Node, members: list[Node], lead: bytes, depth: int, owner: str) -> None:
        above = file.above(members[0]) if members else []
        body, below = file.split(members[0].start_byte, members[-1].end_byte) if members else (b"", b"")
        super().__init__(body, node.start_point[0] + 1, b"\n".join([*map(file.text, above), below]))
        self.name = node.type.encode() + b" " + lead
        self._file = file
        self._node = node
        self._nodes = members
        self._depth = depth
        self._owner = owner

    @cached_property
    def parts(self) -> tuple[Sequence[bytes], Sequence[Unit]]:
        return (), _members(self._file, self._node, self._nodes, self._depth, self._owner)


def _without_trailing_commas(tokens: list[bytes]) -> list[bytes]:
    pairs = zip(tokens, [*tokens[1:], b""], strict=False)
    return [token for token, following in pairs if token != b"," or following not in (b")", b"]", b"}", b">")]
