"""Tree-sitter's parsers, loaded without mergemend's help."""

from functools import cache
from importlib import import_module

from tree_sitter import Language, Parser


@cache
def _parser(grammar):
    module, _, function = grammar.partition(".")
    return Parser(Language(getattr(import_module(f"tree_sitter_{module}"), function or "language")()))


def parse(form, text):
    return _parser(form.grammar).parse(text.encode()).root_node


def descendants(node):
    yield node
    for child in node.named_children:
        yield from descendants(child)
