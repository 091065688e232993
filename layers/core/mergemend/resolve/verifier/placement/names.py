"""What a node of a syntax tree is called, and what kind of thing it is."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from mergemend.resolve.verifier.placement import signatures
from mergemend.resolve.verifier.placement.signatures import text_of
from mergemend.resolve.verifier.placement.units import package

_WRAPPED_IN = {"decorated_definition": "definition", "export_statement": "declaration"}
_HOLDS_ONE = (
    *("expression_statement", "template_declaration", "block_sequence_item", "block_node", "flow_node"),
    *("ambient_declaration", "literal_element"),
)
_IMPORT = re.compile(
    r"(future_)?import(_from)?_(statement|spec)|import|(namespace_)?use_declaration|using_directive|preproc_include"
)
_DEFINITION = re.compile(
    r"(function|method|class|struct|enum|trait|interface|type|type_alias|mod|macro|const|static|record|constructor"
    r"|generator_function|abstract_class|object|protocol|union|property|field|public_field|lexical|var|enum_member)"
    r"_(definition|declaration|item|spec)|(singleton_)?method|class|module|preproc_(function_)?def|declaration"
    r"|enum_(variant|constant|assignment|entry|case)|enumerator|property_signature|method_elem"
)
_KEEPS_ITS_ORDER = re.compile(
    r"(field|lexical|var|const|property|public_field|enum)_.*|enumerator|declaration|preproc.*"
)
_STEP = re.compile(r"(?!export|import|preproc).*_statement|call|call_expression|command")
# What follows one of these is private, or is never reached.
_CHANGES_WHAT_FOLLOWS = re.compile(
    rb"(?:private|protected|public|module_function|signals|slots)\s*+$|(?:return|raise|throw|break|continue|exit|goto)\b"
)
_PAIRS = ("pair", "block_mapping_pair", "flow_pair", "table", "keyed_element", "array_element_initializer")
_DECLARATORS = ("variable_declarator", "variable_declaration", "const_element", "property_element")
# The conditions of a package's `exports`, of which the first that fits is taken.
_CONDITIONS = (b"types", b"import", b"require", b"default", b"node", b"browser", b"development", b"production")
# The name in a quoted requirement, such as `"name>=1.0"`.
_REQUIREMENT = re.compile(rb"""["']([A-Za-z][\w.-]*)(?:["']$| ?[\[(=<>~!;@])""")
# The last word of each item of an import, which is the name that it binds.
_IMPORTED_NAME = re.compile(rb"(\w++)\s*+(?=[,;)}]|$|from\b)")
# A test or a route, such as `it("works", …)`, is known by its first argument.
_CALL_WITH_A_LABEL = re.compile(rb"""[\w.]+[( ]\s*(["'`]).{0,200}?\1(?=,| do\b)""")


@dataclass(frozen=True)
class Traits:
    """What a node says about the unit that is made of it. `Unit` says what each field means."""

    name: bytes | None = None
    defines: tuple[bytes, ...] = ()
    is_ordered: bool = True
    is_import: bool = False
    is_wording: bool = False
    is_step: bool = False
    opens: int = 0


def core(node: Node) -> Node:
    """The definition or expression inside a decoration, an export or a bare statement."""
    while True:
        inner = node.child_by_field_name(_WRAPPED_IN[node.type]) if node.type in _WRAPPED_IN else None
        if node.type in _HOLDS_ONE and node.named_child_count:
            inner = node.named_child(node.named_child_count - 1)
        if not inner:
            return node
        node = inner


def traits_of(statement: Node, grammar: str, *, in_a_list_of: str) -> Traits:
    """The traits of a statement. `in_a_list_of` is the kind of the node that holds it."""
    node = core(statement)
    if _IMPORT.fullmatch(node.type) or (node.type == "import_declaration" and grammar != "go"):
        return _import(node, grammar)
    if _has_a_key(node):
        name = text_of(node.child_by_field_name("key") or node.named_child(0)).translate(None, b"\"'")
        return Traits(name, (name,), is_ordered=grammar == "json" and name in _CONDITIONS)
    if node.type == "string":
        return _string(statement, node, grammar)
    is_a_definition = grammar != "css" and _DEFINITION.fullmatch(node.type)
    name = _declared(node) if is_a_definition else b""
    if name:
        is_ordered = bool(_KEEPS_ITS_ORDER.fullmatch(node.type)) and b"= require(" not in text_of(node)[:200]
        return Traits(name, signatures.of(node, name, grammar), is_ordered)
    if node.type == "assignment":
        left = text_of(node.child_by_field_name("left"))
        is_for_good = left.isupper() or node.child_by_field_name("type") or in_a_list_of == "class_definition"
        return Traits(left, (left,) if is_for_good else ())
    if node.type == "property_identifier":
        return Traits(text_of(node), (text_of(node),))
    return _named_otherwise(statement, node, grammar)


def _has_a_key(node: Node) -> bool:
    # An element of a PHP array may be a value alone.
    fewest_children = 2 if node.type == "array_element_initializer" else 1
    return node.type in _PAIRS and node.named_child_count >= fewest_children


def _named_otherwise(statement: Node, node: Node, grammar: str) -> Traits:
    if node.type == "document":
        return Traits(b"---")
    if node.type == "impl_item":
        return Traits(_fields(node, "trait", "type"), is_ordered=False)
    if node.type == "table_array_element":
        header_and_name = re.findall(rb"(?m)^\[\[.*|^name ?=.*", text_of(node))[:2]
        return Traits(b"".join(header_and_name))
    if grammar == "css" and node.type in ("rule_set", "declaration"):
        return Traits(b" ".join(text_of(node.named_child(0)).split()))
    start = text_of(node)[:300]
    called = _CALL_WITH_A_LABEL.match(start)
    if called and node.type in ("call_expression", "call"):
        return Traits(called[0].replace(b"'", b'"'))
    return Traits(is_step=bool(_STEP.fullmatch(statement.type)), opens=bool(_CHANGES_WHAT_FOLLOWS.match(start)))


def _fields(node: Node, *fields: str) -> bytes:
    return b" ".join(text_of(node.child_by_field_name(field)) for field in fields)


def _import(node: Node, grammar: str) -> Traits:
    text = text_of(node)
    module = _fields(node, "module_name", "source", "path").translate(None, b"\"' ")
    if node.type == "preproc_include" or node.type.startswith("future") or re.match(rb"""import\s*["']""", text):
        return Traits(module or None, is_import=True)
    if grammar == "go":
        defines: tuple[bytes, ...] = (b" ".join(text.split()),)
    elif grammar == "python":
        # Python lets one name be imported twice, which does harm only if it is from two modules.
        listed = text.partition(b" import ")[2]
        uncommented = listed.partition(b"#")[0].strip()
        defines = tuple(_IMPORTED_NAME.findall(uncommented))
    else:
        before_the_path = re.split(rb"[\"']", text)[0]
        defines = tuple(set(_IMPORTED_NAME.findall(before_the_path)) - {b"self", b"_", b"import"})
    return Traits(module or None, defines, is_ordered=False, is_import=True)


def _string(statement: Node, node: Node, grammar: str) -> Traits:
    if grammar == "python" and statement.type == "expression_statement":
        return Traits(b'"""', is_wording=True)
    requirement = _REQUIREMENT.match(text_of(node))
    return Traits(package(requirement[1]) if requirement else None)


def _declared(node: Node) -> bytes:
    """The name in a declaration, which C and its kin bury under declarators."""
    while True:
        inner = node.child_by_field_name("name") or node.child_by_field_name("declarator")
        inner = inner or next((child for child in node.named_children if child.type in _DECLARATORS), None)
        if not inner:
            return text_of(node.named_child(0)) if node.type in (*_DECLARATORS, "enum_entry") else b""
        if not inner.type.endswith(("declarator", *_DECLARATORS)):
            return text_of(inner)
        node = inner
