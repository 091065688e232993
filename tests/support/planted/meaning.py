"""What a text says, with all that has no meaning taken out: layout, and the order of keys, sets and imports."""

import json
import re
import tomllib
import warnings
from functools import lru_cache
from xml.etree import ElementTree

import yaml

from support.planted import grammars
from support.planted.reading import fenced_rows
from support.planted.units import split

_SETS = re.compile(
    r"(?i).*(dependencies|requires(-dist)?|features|members|keywords|classifiers|categories|package"
    r"|files|include|exclude|ignore|select|labels|branches)"
)
_LITERAL = re.compile(r"(?!concatenated).*(string|string_literal|regex|heredoc_body|text_block|char(acter)?_literal)")
_MACRO_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|[-+<>=&|#!]+|[^\s\\]""")
_EFFECT = re.compile(rb"""import\s*["']|from .* import \*""")
_YAML = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_INVALID = (ValueError, SyntaxError, yaml.YAMLError)


def is_valid(form, text):
    if not form.grammar:
        return meaning(form, text) is not None
    return not grammars.parse(form, text).has_error and (form.name != "python" or _compiles(text))


@lru_cache(maxsize=256)
def meaning(form, text):
    """None for a text that does not parse, or that has a key twice."""
    if form.grammar:
        return _code(form, grammars.parse(form, text)) if is_valid(form, text) else None
    try:
        return _BY_SYNTAX[form.syntax](form, text)
    except (*_INVALID, RecursionError):  # An edit can put a YAML alias inside its own anchor.
        return None


def _compiles(text):
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(text, "planted", "exec", dont_inherit=True)
        except _INVALID:
            return False
    return True


def _code(form, node):
    """The syntax tree, since the tokens alone do not tell `.a .b` from `.a.b`, or show Python's blocks."""
    # C#'s grammar gives all of an `#else` branch as one token.
    if _is_comment(node) or (not node.children and node.text.startswith(b"#")):
        return "".join(node.text.decode().split())
    if node.type == "preproc_arg":
        return _MACRO_TOKEN.findall(node.text.decode())
    if node.type == "jsx_text":
        return re.sub(r"\s*\n\s*", "\n", node.text.decode()).strip("\n").replace("\n", " ")
    if _LITERAL.fullmatch(node.type):
        return node.text
    if not node.children:
        return node.text.strip()
    return _children(form, node)


def _children(form, node):
    parts, imports, text, position = [node.type], [], node.text, 0
    for child in node.children:
        # Some grammars give a token no node of its own.
        hidden = text[position : child.start_byte - node.start_byte].replace(b"\\\n", b"").split()
        parts += hidden
        position = child.end_byte - node.start_byte
        if _may_be_reordered(form, child):
            imports += _imported(form, child)
        elif _is_comment(child) and _is_comment(child.prev_sibling) and not hidden:
            # Some grammars join lines of comments unless a blank line parts them.
            parts[-1] += _code(form, child)
        elif part := _code(form, child):
            parts += [*sorted(imports), part]
            imports = []
    return [*parts, *sorted(imports), *text[position:].split()]


def _is_comment(node):
    return bool(node) and node.type.endswith("comment")


def _may_be_reordered(form, node):
    if not node.is_named or node.type not in form.import_nodes.split():
        return False
    above = node.prev_named_sibling
    return not _EFFECT.match(node.text) and not (above and above.type == "attribute_item")


def _imported(form, node):
    """One string for each name, so that names may be joined in one statement or not."""
    text = node.text.decode()
    comments = [each.text.decode() for each in grammars.descendants(node) if _is_comment(each)]
    for comment in comments:
        text = text.replace(comment, "")
    text = " ".join(text.replace("\\\n", " ").split())
    for pattern, replacement in form.as_braces:
        text = re.sub(pattern, replacement, text)
    return ["".join(each.split()) for each in [*_expanded(text), *comments]]


def _expanded(text):
    inner = re.search(r"\{([^{}]*)\}", text)
    if not inner or text.count("{") > 1:
        # The pieces of nested lists are enough to show a name that went missing.
        return [text] if not inner else [*re.findall(r"[^{},]*[^{},\s][^{},]*", text)]
    return [text[: inner.start()] + name + text[inner.end() :] for name in inner[1].split(",") if name.strip()]


def _data(value, path=()):
    if isinstance(value, dict):
        pairs = [(key, _data(inner, (*path, key))) for key, inner in value.items()]
        # Node takes the first condition that matches.
        are_conditions = path[:1] in (("exports",), ("imports",)) and not any(key[:1] in ".#" for key in value)
        return ["object", *(pairs if are_conditions else sorted(pairs, key=repr))]
    if isinstance(value, list):
        items = [_data(inner, path) for inner in value]
        is_a_set = any(_SETS.fullmatch(key) or key == "dependency-groups" for key in path[-2:])
        return ["list", *(sorted(items, key=repr) if is_a_set else items)]
    return repr(value)


def _without_repeats(pairs):
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A key stands twice.")
    return dict(pairs)


def _comments(text):
    return sorted("".join(comment.split()) for comment in re.findall(r"(?m)(?:^|\s)#.*", text))


def _json(form, text):
    return _data(json.loads(text, object_pairs_hook=_without_repeats))


def _toml(form, text):
    return _data(tomllib.loads(text)), _comments(text)


def _yaml(form, text):
    def value(node):
        if isinstance(node, yaml.MappingNode):
            return _without_repeats([(str(key.value), value(inner)) for key, inner in node.value])
        return list(map(value, node.value)) if isinstance(node, yaml.SequenceNode) else (node.tag, node.value)

    return [_data(value(document)) for document in yaml.compose_all(text, _YAML)], _comments(text)


def _xml(form, text):
    def value(element):
        texts = [each if each and each.strip() else "" for each in (element.text, element.tail)]
        return element.tag, element.attrib, texts, list(map(value, element))

    comments = ["".join(comment.split()) for comment in re.findall(r"(?s)<!--.*?-->", text)]
    return value(ElementTree.fromstring(text)), comments


def _lines(form, text):
    """The indentation and the words of each line. A blank line counts in a code block and after a continuation."""
    lines = split(text)
    fenced, found = fenced_rows(form, lines), []
    for n, line in enumerate(lines):
        if n in fenced and line.strip():
            found.append(line.rstrip())
        elif line.strip():
            found.append(_margin(form, line) + "".join(line.split()))
        elif form.syntax == "make" and n and lines[n - 1].endswith("\\\n"):
            found.append("")
    return found


def _margin(form, line):
    margin = re.match(r"\s*", line)[0]
    if form.syntax == "make":
        return "\t" if margin.startswith("\t") else ""
    return margin if form.syntax == "prose" else ""


def _set_of_lines(form, text):
    return sorted(_lines(form, text))


_BY_SYNTAX = {
    "json": _json,
    "toml": _toml,
    "yaml": _yaml,
    "xml": _xml,
    "prose": _lines,
    "make": _lines,
    "list": _set_of_lines,
}
