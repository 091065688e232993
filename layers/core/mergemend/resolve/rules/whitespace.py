"""One side changed white space only, or the two sides differ in nothing else."""

import re

from mergemend.git.hunks import Hunk
from mergemend.resolve.rules.subject import Subject
from mergemend.source import grammars, paths
from mergemend.text import lines

# Anywhere else, in Python, YAML or a Makefile for instance, indentation and spacing may carry meaning.
_FREE_FORM = {
    *(suffix for suffix, language in grammars.LANGUAGES.items() if language != "python"),
    *(".json", ".css", ".scss", ".cc", ".cpp", ".hpp", ".cs", ".kt", ".php", ".proto", ".toml", ".mod"),
}
# A string is one token, white space and all. An unmatched quote takes the rest of its line.
_TOKEN = re.compile(rb""""(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|`[^`]*`?|[\w\x80-\xff]+|[-+*/&|<>=!:]+|\S""")


def settle(subject: Subject) -> dict[int, bytes]:
    if lines.endings(subject.whole("head")) != lines.endings(subject.whole("base")):
        return {}
    free_form = paths.suffix(subject.path) in _FREE_FORM
    has_spacing = free_form or grammars.language(subject.path) == "python"

    def shape(text: bytes) -> list[tuple[bytes, ...]]:
        kept = (line.rstrip() for line in lines.split(text) if line.strip())
        if not has_spacing:
            return [(line,) for line in kept]
        return [(b"" if free_form else line.removesuffix(line.lstrip()), *_TOKEN.findall(line)) for line in kept]

    def pick(hunk: Hunk) -> bytes | None:
        ancestor, head, base = map(shape, (hunk.ancestor, hunk.head, hunk.base))
        if head == base or (subject.has_ancestor and head == ancestor):
            return hunk.base
        return hunk.head if subject.has_ancestor and base == ancestor else None

    picked = {n: text for n, hunk in subject.open.items() if (text := pick(hunk)) is not None}
    return subject.without_repeats({n: text for n, text in picked.items() if not _in_a_string(subject, n)})


def _in_a_string(subject: Subject, n: int) -> bool:
    """Inside a string of several lines, white space is content."""
    root = grammars.parse(subject.path, subject.taking("head"))
    if not root:
        return False
    start, end = subject.span("head", n)
    inner = (root.descendant_for_byte_range(at, at) for at in (start, max(start, end - 1)))
    strings = (node for leaf in inner for node in grammars.ancestry(leaf) if re.search("string|text_block", node.type))
    return any(node.start_point[0] != node.end_point[0] for node in strings)
