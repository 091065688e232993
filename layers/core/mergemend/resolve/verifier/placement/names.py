"""What a node of a syntax tree is called, and what kind of thing it is."""

import re
from dataclasses import dataclass

from tree_sitter import Node

_WRAPPED_IN = {"decorated_definition": "definition", "export_statement": "declaration"}
_HOLDS_ONE = ("expression_statement", "template_declaration", "block_sequence_item", "block_node", "flow_node")
_IMPORT = re.compile(
    r"(future_)?import(_from)?_(statement|spec)|import|(namespace_)?use_declaration|using_directive|preproc_include"
)
_DEFINITION = re.compile(
    r"(function|method|class|struct|enum|trait|interface|type|type_alias|mod|macro|const|static|record|constructor"
    r"|generator_function|abstract_class|object|protocol|union|property|field|public_field|lexical|var)"
    r"_(definition|declaration|item|spec)|(singleton_)?method|class|module|preproc_(function_)?def|enum_variant"
)
_KEEPS_ITS_ORDER = re.compile(r"(field|lexical|var|const|property|public_field)_.*|enum_variant|preproc.*")
_PAIRS = ("pair", "block_mapping_pair", "flow_pair", "table")
_DECLARATORS = ("variable_declarator", "variable_declaration", "const_element", "property_element")
_WITH_OVERLOADS = ("java", "c_sharp", "cpp", "kotlin", "swift")
# The conditions of a package's `exports`, of which the first that fits is taken.
_CONDITIONS = (b"types", b"import", b"require", b"default", b"node", b"browser", b"development", b"production")
_REQUIREMENT = re.compile(rb"""["']([A-Za-z][\w.-]*)(?:["']$| ?[\[(=<>~!;@])""")


@dataclass(frozen=True)
class Identity:
    name: bytes | None = None
    defines: bytes | None = None
    is_ordered: bool = True
    is_import: bool = False
    is_wording: bool = False


def core(node: Node) -> Node:
    """The definition or expression inside a decoration, an export or a bare statement."""
    while True:
        inner = node.child_by_field_name(_WRAPPED_IN[node.type]) if node.type in _WRAPPED_IN else None
        if node.type in _HOLDS_ONE and node.named_child_count:
            inner = node.named_child(node.named_child_count - 1)
        if not inner:
            return node
        node = inner


def identify(statement: Node, grammar: str) -> Identity:
    node = core(statement)
    if _IMPORT.fullmatch(node.type) or (node.type == "import_declaration" and grammar != "go"):
        return _import(node, grammar)
    if node.type in _PAIRS and (key := node.child_by_field_name("key") or node.named_child(0)):
        name = _text(key).translate(None, b"\"'")
        return Identity(name, name, is_ordered=grammar == "json" and name in _CONDITIONS)
    if node.type == "string":
        return _string(statement, node, grammar)
    if _DEFINITION.fullmatch(node.type) and (name := _declared(node)):
        return _definition(node, name, grammar)
    if node.type == "assignment" and (left := node.child_by_field_name("left")):
        return Identity(_text(left), _text(left) if _text(left).isupper() else None)
    if node.type == "impl_item":
        return Identity(_fields(node, "trait", "type"), is_ordered=False)
    if node.type == "table_array_element":
        return Identity(b"".join(re.findall(rb"(?m)^\[\[.*|^name ?=.*", _text(node))[:2]))
    if node.type == "rule_set" or (node.type == "declaration" and grammar == "css"):
        return Identity(b" ".join(_text(node.named_child(0)).split()))
    return Identity(_named_call(node))


def _text(node: Node | None) -> bytes:
    return (node.text or b"") if node else b""


def _fields(node: Node, *fields: str) -> bytes:
    return b" ".join(_text(node.child_by_field_name(field)) for field in fields)


def _import(node: Node, grammar: str) -> Identity:
    module = _fields(node, "module_name", "source", "path").translate(None, b"\"' ")
    for_effect = node.type == "preproc_include" or bool(re.match(rb"""import\s*["']""", _text(node)))
    # Elsewhere the same import twice is harmless.
    defines = b" ".join(_text(node).split()) if grammar in ("go", "rust", "javascript", "typescript", "tsx") else None
    is_future = node.type == "future_import_statement"
    return Identity(module or None, None if for_effect else defines, for_effect or is_future, is_import=True)


def _string(statement: Node, node: Node, grammar: str) -> Identity:
    if grammar == "python" and statement.type == "expression_statement":
        return Identity(b'"""', is_wording=True)
    requirement = _REQUIREMENT.match(_text(node))
    return Identity(re.sub(rb"[-_.]+", b"-", requirement[1].lower()) if requirement else None)


def _declared(node: Node) -> bytes:
    """The name in a declaration, which C and its kin bury under declarators."""
    while True:
        inner = node.child_by_field_name("name") or node.child_by_field_name("declarator")
        inner = inner or next((child for child in node.named_children if child.type in _DECLARATORS), None)
        if not inner:
            return _text(node.named_child(0)) if node.type in _DECLARATORS else b""
        if not inner.type.endswith(("declarator", *_DECLARATORS)):
            return _text(inner)
        node = inner


def _definition(node: Node, name: bytes, grammar: str) -> Identity:
    if receiver := node.child_by_field_name("receiver"):
        name = b".".join([*re.findall(rb"(\w+)(?:\[.*\])?\)", _text(receiver)), name])
    signature = b""
    if grammar in _WITH_OVERLOADS and node.type.startswith(("function", "method", "constructor")):
        signature = _parameter_types(node, grammar)
    elif accessor := re.match(rb"(?:static )?(?:[gs]et |static )", _text(node)):
        signature = accessor[0]
    is_ordered = bool(_KEEPS_ITS_ORDER.fullmatch(node.type)) and b"= require(" not in _text(node)[:200]
    repeatable = name in (b"_", b"init") and grammar in ("go", "rust", "python")
    return Identity(name, None if repeatable else name + b"\0" + signature, is_ordered)


def _parameter_types(node: Node, grammar: str) -> bytes:
    holder = node.child_by_field_name("declarator") or node
    listed = next((child for child in holder.named_children if re.search("parameter(s|_list)$", child.type)), holder)
    parameters = (child for child in listed.named_children if "parameter" in child.type)
    # In Swift a parameter's label is part of the signature, and Kotlin's grammar has no field for the type.
    types = (each.child_by_field_name("type") if grammar in ("java", "c_sharp") else each for each in parameters)
    return b",".join(b"".join(_text(each).split()) for each in types)


def _named_call(node: Node) -> bytes | None:
    """A test or a route, such as `it("works", …)`, is known by its first argument."""
    found = re.match(rb"""[\w.]+[( ]\s*(["'`]).{0,200}?\1(?=,| do\b)""", _text(node)[:300])
    return found[0].replace(b"'", b'"') if found and node.type in ("call_expression", "call") else None
