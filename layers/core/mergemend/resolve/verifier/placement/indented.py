"""Reading a file that no grammar reads as units: each line, under its section and the lines that are indented less."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mergemend.resolve.verifier.placement.units import DEEPEST, SPACED_TOKEN, TOKEN, Unit, comment, package
from mergemend.source import grammars, paths, syntax
from mergemend.text import lines

# What heads the unindented lines after it, in INI, a Dockerfile, robots.txt, SSH's settings and LaTeX.
_SECTION = re.compile(
    rb"\[[^\]\n]*+\]++(?:\s*+[;#].*)?|(?i:from \S++(?: as \S++)?|user-agent:.*)|(?:Host|Match) .*|\\(?:sub)*section.*"
)
# What opens and closes a block whose lines are not always indented.
_OPENS = re.compile(
    rb"(?:#\s*+|\{%-?\s*+)?(?:if|ifn?def|ifn?eq|for|foreach|else|elif|elseif)\b|<!--(?!.*-->)|/\*(?!.*\*/)"
)
_ENDS = re.compile(rb"(?:#\s*+|\{%-?\s*+)?end(?:if|for|foreach)?\b|(?:fi|done)$|-->|\*/")
_CLOSER = re.compile(rb"[})\]]|</")
_CLOSING_WORD = re.compile(rb"(?:end|fi|done|esac|endif)\b(?! *[=:(])")
_COMMENT = re.compile(rb"#(?![\[!a-z])|//|/\*.*\*/|\* |<!--.*-->|; |-- ")
_ANNOTATION = re.compile(rb"@[A-Za-z][\w.]*(?:\(.*\))?$|#\[")
_SETTING = re.compile(rb'(?:export )?([\w.-]++|"[^"]*+") ?[=:]')
# An element and the attribute that names it, as in `<string name="title"`.
_XML_KEY = re.compile(rb"""<([\w:]+) (?:[\w:]+:)?(?:name|key|id|Key|Include)=["']([^"']*)""")
_REQUIREMENT = re.compile(rb"([A-Za-z][\w.-]*+)(?:\[.*\])? ?(?:[=<>~!][^;]*+)?$")
# What names a block in Protocol Buffers and Terraform, or a value in a property list.
_BLOCK_NAME = re.compile(
    rb"""(?:message|enum|service|resource|variable|output|module) [\w" .-]++(?=\{)|<key>.*</key>"""
)
_WITH_SETTINGS = (".properties", ".ini", ".cfg", ".env", ".editorconfig", ".strings")
# A section holds the unindented lines under it, and the root holds the sections.
_SECTION_DEPTH = -1
_ROOT_DEPTH = -2


@dataclass(slots=True)
class _Line:
    """A line, with the comments and annotations above it, the lines under it and the text that closes those."""

    number: int
    depth: int
    text: bytes
    above: list["_Line"] = field(default_factory=list)
    children: list["_Line"] = field(default_factory=list)
    closer: bytes = b""
    last: int = 0  # the last line that it holds


def read(path: bytes, content: bytes) -> Unit:
    root = Unit(content, 1)
    reader = _Reader(path, content)
    root.parts = (), [reader.unit(line) for line in _nest(reader.lines, has_annotations=not reader.is_wording)]
    return root


def _nest(all_lines: list[bytes], *, has_annotations: bool) -> list[_Line]:
    """The outermost lines of a file, each holding the lines that stand under it."""
    stack = [_Line(0, _ROOT_DEPTH, b"")]
    waiting: list[_Line] = []
    # The empty line at the end places whatever is still waiting.
    for number, raw in enumerate([*all_lines, b""], 1):
        text = raw.strip()
        depth = _SECTION_DEPTH if _SECTION.fullmatch(raw.rstrip()) else lines.indentation(raw)
        line = _Line(number, depth, text, last=number)
        if text and has_annotations and (_COMMENT.match(text) or _ANNOTATION.match(text)):
            waiting.append(line)
            continue
        closes = bool(_CLOSER.match(text) or (_CLOSING_WORD.match(text) and stack[-1].depth > line.depth))
        if text and not closes:
            line.above = waiting
        else:
            # Comments above a blank line or a closer stand by themselves.
            for each in waiting:
                _place(stack, each, closes=False)
        if text:
            _place(stack, line, closes=closes)
        waiting = []
    return stack[0].children


def _place(stack: list[_Line], line: _Line, *, closes: bool) -> None:
    while stack[-1].depth > line.depth or (stack[-1].depth == line.depth and not closes) or len(stack) > DEEPEST:
        stack.pop()
    for holder in stack:
        holder.last = line.number
    if stack[-1].depth == line.depth:
        stack[-1].closer += b" " + line.text
    else:
        stack[-1].children.append(line)
        stack.append(line)


class _Reader:
    """Makes units of the lines of one file, going by what kind of file it is."""

    def __init__(self, path: bytes, content: bytes) -> None:
        self.lines = lines.split(content.removeprefix(lines.BOM))
        self.is_xml = syntax.is_xml(path, content)
        self.is_wording = paths.suffix(path) == ".txt" and paths.is_a_list(path) and not paths.is_manifest(path)
        self.has_settings = paths.suffix(path) in _WITH_SETTINGS or paths.name(path).startswith(".env")
        self.has_requirements = paths.is_manifest(path) and paths.suffix(path) in (".txt", ".in")
        self.is_a_set = paths.is_author_list(path) or paths.is_manifest(path)
        self.key = _XML_KEY if self.is_xml else _SETTING
        # A file in a known language comes here when it does not parse. In any other, a space may have meaning.
        self.token = TOKEN if self.is_xml or grammars.grammar(path, content) else SPACED_TOKEN

    def unit(self, line: _Line) -> Unit:
        body = b"".join(self.lines[line.number - 1 : line.last])
        if _COMMENT.match(line.text) and not line.children and not line.closer:
            return comment(body, line.number)
        unit = _LineUnit(self, line, body)
        unit.is_wording = self.is_wording
        unit.is_ordered = not self.is_a_set
        if not line.children and not line.closer and not self.is_wording:
            unit.opens = _opens(line.text)
        if line.depth == _SECTION_DEPTH:
            unit.name = line.text
            unit.defines = (line.text,) if self.has_settings else ()
        elif self.has_requirements and (requirement := _REQUIREMENT.match(line.text)):
            unit.name = package(requirement[1])
            unit.defines = (unit.name,)
        elif block := _BLOCK_NAME.match(line.text):
            unit.name = block[0]
            unit.defines = (block[0].strip(),)
        elif key := self.key.match(line.text):
            unit.name = b" ".join(key.groups())
            if self.is_xml or self.has_settings:
                unit.defines = (unit.name,)
                unit.is_ordered = False
        return unit


def _opens(text: bytes) -> int:
    """A line's `Unit.opens`: 1 if it opens a block that may not be indented, -1 if it ends one, and otherwise 0."""
    if _OPENS.match(text):
        return 1
    return -1 if _ENDS.match(text) else 0


class _LineUnit(Unit):
    def __init__(self, reader: _Reader, line: _Line, body: bytes) -> None:
        super().__init__(body, line.number, b"\n".join(each.text for each in line.above))
        self._reader = reader
        self._line = line

    @cached_property
    def parts(self) -> tuple[Sequence[bytes], Sequence[Unit]]:
        reader, line = self._reader, self._line
        tokens = reader.token.findall(line.text + line.closer)
        return tokens, [reader.unit(each) for each in [*line.above, *line.children]]
