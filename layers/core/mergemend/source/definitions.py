"""Top-level definitions, and the uses of a name."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from mergemend.source import grammars

# The languages whose scopes this module, and the one on imports, know.
LANGUAGES = ("python", "javascript", "typescript", "tsx", "go", "rust", "java", "c")
SUFFIXES = tuple(suffix for suffix, language in grammars.LANGUAGES.items() if language in LANGUAGES)
_WRAPPERS = {
    *("decorated_definition", "expression_statement", "export_statement", "ambient_declaration"),
    *("lexical_declaration", "variable_declaration", "type_declaration", "const_declaration", "var_declaration"),
    *("var_spec_list", "preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif"),
}
_NAMED = re.compile(r".*_(definition|declaration|item|spec|alias|def|declarator)|declaration|assignment")
_ENCLOSING = re.compile(r".*(function|method|class|impl|struct|enum|trait|interface|constructor|mod).*")
_IDENTIFIERS = ("identifier", "type_identifier", "shorthand_property_identifier")
_MEMBERS = {"attribute": "object", "member_expression": "object", "selector_expression": "operand"}
_NOT_BINDING = re.compile(r".*(import|export|scoped|qualified|jsx|invocation|struct_expression|_specifier|generic).*")


def top_level(path: bytes, content: bytes) -> set[bytes]:
    """The names that a file defines at its top level."""
    root = grammars.parse(path, content)
    return set(_defined(root)) if root else set()


def _defined(parent: Node) -> Iterator[bytes]:
    for node in grammars.members(parent, lambda node: node.type in _WRAPPERS):
        if not _NAMED.fullmatch(node.type) or node.type == "method_declaration":
            continue
        value = node.child_by_field_name("value")
        is_an_import = value and (value.text or b"").startswith(b"require(")
        if not is_an_import and (name := _name_of(node)):
            yield name


def _name_of(definition: Node) -> bytes | None:
    """The identifier that a definition names, however deep in declarators it lies."""
    node: Node | None = definition
    while node and node.type not in _IDENTIFIERS:
        field = node.child_by_field_name
        node = field("name") or field("declarator") or field("left")
    return node.text if node else None


def uses(path: bytes, content: bytes, name: bytes, owners: set[bytes]) -> list[int]:
    """The lines on which code refers to the name, bare or as a member of one of the owners.

    Empty if the file binds the name itself, since a use may then mean that one.
    """
    root = grammars.parse(path, content)
    if not root:
        return []
    found = []
    for match in re.finditer(rb"\b%s\b" % re.escape(name), content):
        node = root.descendant_for_byte_range(*match.span())
        if not node or not node.parent or node.text != name or "identifier" not in node.type:
            continue
        parent = node.parent
        owner = parent.child_by_field_name(_MEMBERS[parent.type]) if parent.type in _MEMBERS else None
        if owner and owner != node:
            if (owner.text or b"").rpartition(b".")[2] in owners:
                found.append(node.start_point[0] + 1)
        elif node.type in _IDENTIFIERS and parent.type != "keyword_argument":
            if _binds(node, parent):
                return []
            found.append(node.start_point[0] + 1)
    return found


def _binds(node: Node, parent: Node) -> bool:
    """Whether an identifier gives its name a meaning, as a parameter or the left of an assignment does."""
    if _NOT_BINDING.fullmatch(parent.type):
        return False
    if parent.type in ("parameters", "formal_parameters", "typed_parameter", "closure_parameters", "as_pattern_target"):
        return True
    if parent.type in ("expression_list", "pattern_list") and parent.parent:
        return parent.parent.child_by_field_name("left") == parent
    if parent.type == "variable_declarator" and b"require(" in (parent.text or b""):
        return False
    fields = ["name", "pattern", "declarator"]
    if parent.type.startswith(("assignment", "for_")):
        fields.append("left")
    return any(parent.child_by_field_name(name) == node for name in fields)


def enclosing(path: bytes, content: bytes, offset: int) -> list[int]:
    """The lines on which the definitions around a position are named, outermost first."""
    root = grammars.parse(path, content)
    inside = root.descendant_for_byte_range(offset, offset) if root else None
    named = (
        node.child_by_field_name("name") or node
        for node in grammars.ancestry(inside)
        if node.parent and _ENCLOSING.fullmatch(node.type) and node.child_by_field_name("body")
    )
    return sorted({node.start_point[0] + 1 for node in named})
