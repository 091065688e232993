"""What a definition defines: its name, and whatever lets the language tell it from another of that name."""

import re

from tree_sitter import Node

_WITH_OVERLOADS = ("java", "c_sharp", "cpp", "kotlin", "swift")
_IS_CALLED = ("function", "method", "constructor", "declaration", "field_declaration")
# These may stand any number of times: they open again what is there, or only announce it.
_REPEATABLE = re.compile(rb"(?:[a-z]++ )*?(?:extension|partial|extern|typedef)\b")
_IS_A_TYPE = re.compile(r"(type_alias|interface|struct|enum|trait|type|mod|macro)_(declaration|item|definition)")
# A getter, a setter or a static method may share its name with another member.
_ACCESSOR = re.compile(rb"(?:static )?[gs]et |static (?=.*\()|def self\.")
# The type in a Go receiver such as `(s *Stack[T])`.
_RECEIVER_TYPE = re.compile(rb"(\w+)(?:\[.*\])?\)")
_PARAMETER_NAME = re.compile(rb"(?<=[\s*&.\]>])\w+$")


def text_of(node: Node | None) -> bytes:
    return (node.text or b"") if node else b""


def of(node: Node, name: bytes, grammar: str) -> tuple[bytes, ...]:
    """The signature that no other definition beside this one may have. Empty for one that may stand twice."""
    start = text_of(node)[:200]
    is_a_prototype = node.type == "declaration" and b"(" in start.partition(b"=")[0]
    reopens = (grammar, node.type) in (("ruby", "class"), ("ruby", "module"), ("typescript", "interface_declaration"))
    if name == b"_" or (name == b"init" and grammar == "go") or is_a_prototype or reopens or _REPEATABLE.match(start):
        return ()
    parts = [name]
    if grammar in ("typescript", "tsx", "rust") and _IS_A_TYPE.fullmatch(node.type):
        parts.append(b"type")
    accessor = _ACCESSOR.match(start)
    if accessor and grammar not in ("c", *_WITH_OVERLOADS):
        parts.append(accessor[0])
    if receiver := node.child_by_field_name("receiver"):
        parts += _RECEIVER_TYPE.findall(text_of(receiver))
    if grammar == "kotlin":
        # The type that an extension function extends, as in `fun List<T>.name()`.
        parts += re.findall(rb"([\w<>?]+)\.%s\b" % re.escape(name), start.partition(b"=")[0])[:1]
    if grammar == "c_sharp":
        parts += [b"<>" for child in node.children if child.type == "type_parameter_list"]
    if grammar in _WITH_OVERLOADS and node.type.startswith(_IS_CALLED):
        parts += _parameter_types(node, grammar)
    return (b" ".join(filter(None, parts)),)


def _parameter_types(node: Node, grammar: str) -> list[bytes]:
    holder = node.child_by_field_name("declarator") or node
    listed = next((child for child in holder.named_children if re.search("parameter(s|_list)$", child.type)), holder)
    found = [text_of(child) for child in holder.named_children if child.type in ("type_qualifier", "ref_qualifier")]
    for parameter in (child for child in listed.named_children if "parameter" in child.type):
        text = text_of(parameter).partition(b"=")[0].strip()
        # Swift's labels are part of a signature. Elsewhere a parameter's name is not.
        if grammar == "kotlin":
            text = text.partition(b":")[2]
        elif grammar != "swift":
            text = _PARAMETER_NAME.sub(b"", text)
        found.append(b"".join(text.split()))
    return found
