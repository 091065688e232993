"""Finds the units of a file: by its grammar if it is code, and by headings and indentation if it is not."""

import re
from dataclasses import dataclass, field

from support.planted import grammars
from support.planted.units import Unit, split

# The grammars name their nodes much alike, so these serve them all.
_BLOCK = re.compile(r"(statement_|do_)?block|compound_statement|statement_list|statements|body_statement|then|do_group")
_MEMBERS = re.compile(r".*(declaration_list|_body|spec_list)|preproc_(if|ifdef|else)")
_LIST = re.compile(r"list|tuple|dictionary|array(_expression)?|object|initializer_list|literal_value|argument(s|_list)")
_FUNCTION = re.compile(r".*(function|method|lambda|constructor|func_literal).*")
_DEFINITION = re.compile(
    r"(function|method|class|struct|enum|trait|interface|decorated)_(definition|declaration|item)|method|class"
)
_PREFIX = re.compile(r".*comment|attribute_item|decorator")
_VERBATIM = re.compile(r".*(string|heredoc_body|text_block).*")
_BINDER = re.compile(r".*(parameters?|declarator|assignment|let_declaration|function_(definition|declaration|item))")
_AFTER_A_UNIT = re.compile(rb"\s*[,;]?\s*((//|#).*)?\s*")

# A longer run of tildes underlines a heading in reStructuredText.
_FENCES = {"prose": r"```|(?<!~)~~~(?!~)", "toml": r'"""' + r"|'''"}
_CLOSER = re.compile(r"\s*([\]}]|</)")
_UNDERLINE = re.compile(r"([=~^-])\1{2,}\s*")
_LIST_WITH_AN_ORDER = re.compile(r"args|commands?|steps|script|plugins|paths?|hooks")


@dataclass
class _Span:
    first: int
    last: int
    kind: str
    details: dict = field(default_factory=dict)
    inner: list = field(default_factory=list)


def read(form, text):
    lines = split(text)
    reader = _Code(form, text) if form.grammar else _Outline(form, lines)
    return _build(_Span(0, len(lines) - 1, "file", inner=reader.spans()), lines, reader.verbatim)


def bound_names(form, text):
    """The parameters, variables and functions that a piece of code declares."""
    found = set()
    for node in grammars.descendants(grammars.parse(form, text)):
        if _BINDER.fullmatch(node.type):
            declared = node.named_children if node.type == "parameters" else [_declared(node)]
            found |= {each.text.decode() for each in declared if each and each.type == "identifier"}
    return sorted(found)


def _declared(node):
    fields = (node.child_by_field_name(name) for name in ("name", "left", "pattern", "declarator", "definition"))
    return next(filter(None, fields), None)


def _build(span, lines, verbatim):
    """A unit takes the blank lines above it, so that they go where it goes."""

    def plain(start, end):
        return [Unit("verbatim" if n in verbatim else "line", text=lines[n]) for n in range(start, end)]

    children, row = [], span.first
    for inner in span.inner:
        while inner.first > row and not lines[inner.first - 1].strip() and not _opens_a_list(inner, span):
            inner.first -= 1
        if inner.first >= row and inner.last <= span.last:
            children += [*plain(row, inner.first), _build(inner, lines, verbatim)]
            row = inner.last + 1
    return Unit(span.kind, (*children, *plain(row, span.last + 1)), **span.details)


def _opens_a_list(span, parent):
    """The blank line above a list belongs to the list, and a new first entry goes below it."""
    before = parent.inner[: parent.inner.index(span)]
    return span.kind == "import" or (span.kind == "entry" and not (before and before[-1].kind == "entry"))


class _Code:
    def __init__(self, form, text):
        self.form = form
        self.root = grammars.parse(form, text)
        self.lines = text.encode().split(b"\n")
        self.verbatim = set()

    def spans(self):
        return self._inside(self.root, in_function=self.form.name == "shell")

    def _inside(self, node, in_function):
        if _VERBATIM.fullmatch(node.type):
            self.verbatim.update(range(node.start_point[0] + 1, node.end_point[0]))
            return []
        in_function = in_function or bool(_FUNCTION.fullmatch(node.type))
        spans = []
        for child in node.named_children:
            inner = self._inside(child, in_function) if self._last_row(child) > child.start_point[0] else []
            if not inner and self._holds_units(child) and self._fills_its_lines(child):
                inner = self._inside(child, in_function)
            kind = self._kind(node, child, in_function)
            if kind and self._fills_its_lines(child):
                details = {"name": self._name(child, kind), "place": node.type, "ordered": kind == "statement"}
                spans.append(_Span(self._first_row(child), self._last_row(child), kind, details, inner))
            else:
                spans += inner
        return spans

    def _holds_units(self, node):
        return node == self.root or any(each.fullmatch(node.type) for each in (_BLOCK, _MEMBERS))

    def _kind(self, parent, node, in_function):
        if node.type in self.form.import_nodes.split():
            return "import"
        if _PREFIX.fullmatch(node.type) or self._holds_units(node):
            return None
        if _LIST.fullmatch(parent.type):
            return "item"
        if not self._holds_units(parent):
            return None
        if _DEFINITION.fullmatch(node.type):
            return "definition"
        is_run = in_function and not _MEMBERS.fullmatch(parent.type)
        return "statement" if is_run else "member"

    def _name(self, node, kind):
        if kind != "definition":
            return ""
        while inner := _declared(node):
            node = inner
        return node.text.decode() if re.fullmatch(rb"\w+", node.text) else ""

    def _fills_its_lines(self, node):
        (row, column), (end_row, end_column) = node.start_point, node.end_point
        ends_its_line = end_column == 0 or _AFTER_A_UNIT.fullmatch(self.lines[end_row][end_column:])
        return bool(node.text.strip() and not self.lines[row][:column].strip() and ends_its_line)

    def _first_row(self, node):
        """Comments and attributes directly above a node belong to it."""
        while (above := node.prev_named_sibling) and _PREFIX.fullmatch(above.type):
            if self._last_row(above) + 1 != node.start_point[0] or not self._fills_its_lines(above):
                break
            node = above
        return node.start_point[0]

    def _last_row(self, node):
        return node.start_point[0] + node.text.rstrip().count(b"\n")


class _Outline:
    def __init__(self, form, lines):
        self.form = form
        self.lines = lines
        self.verbatim = fenced_rows(form, lines)
        self.underlines = []

    def spans(self):
        rows = [n for n, line in enumerate(self.lines) if line.strip()]
        self.levels = {n: level for n in rows if n not in self.verbatim and (level := self._heading_level(n))}
        return self._sections(rows)

    def _heading_level(self, row):
        line = self.lines[row]
        if self.form.syntax == "toml" and line.startswith("["):
            return 2 if self.form.package and line.lstrip("[").startswith("package.") else 1
        if self.form.syntax != "prose":
            return None
        if hashes := re.match(r"#+(?= )", line):
            return len(hashes[0])
        underline = _UNDERLINE.fullmatch("".join(self.lines[row + 1 : row + 2]))
        if underline and underline[1] not in self.underlines:
            self.underlines.append(underline[1])
        return underline and self.underlines.index(underline[1]) + 1

    def _sections(self, rows):
        starts = []
        for n, row in enumerate(rows):
            if row in self.levels and (not starts or self.levels[row] <= self.levels[rows[starts[-1]]]):
                starts.append(n)
        spans = self._blocks(rows[: starts[0]] if starts else rows, "")
        for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
            row = rows[start]
            name = re.findall(r"[\w-]+", self.lines[row])
            details = {"name": name[-1] if name else "", "place": str(self.levels[row])}
            spans.append(_Span(row, rows[end - 1], "section", details, self._sections(rows[start + 1 : end])))
        return spans

    def _blocks(self, rows, owner):
        """A block is a line, the deeper lines under it, and the bracket or tag that closes it."""
        spans, start = [], 0
        while start < len(rows):
            end = start + 1
            while end < len(rows) and self._continues(rows[start], rows[end]):
                end += 1
            inner = rows[start + 1 : end]
            if self.form.syntax != "prose" and inner and end < len(rows) and _CLOSER.match(self.lines[rows[end]]):
                end += 1
            spans += self._block(rows[start], rows[end - 1], inner, owner)
            start = end
        return spans

    def _continues(self, first, row):
        if row in self.verbatim or self._depth(row) > self._depth(first):
            return True
        is_wrapped_text = self.lines[row - 1].strip() and not re.match(r"\s*[-*+] ", self.lines[row])
        return self.form.syntax == "prose" and is_wrapped_text and not _UNDERLINE.fullmatch(self.lines[first])

    def _depth(self, row):
        line = self.lines[row].expandtabs()
        # YAML lets a list stand level with its key.
        opens_an_item = self.form.syntax == "yaml" and line.lstrip().startswith("- ")
        return len(line) - len(line.lstrip()) + int(opens_an_item)

    def _block(self, first, last, inner, owner):
        line = self.lines[first].lstrip()
        matches = ((kind, re.match(pattern, line)) for kind, pattern in self.form.units)
        kind, match = next((pair for pair in matches if pair[1]), (None, None))
        if not kind or first in self.verbatim or (kind == "paragraph" and owner):
            return []
        if self.form.syntax == "yaml" and re.search(r"[|>][-+]?$", line):
            self.verbatim.update(inner)
        name = match.groupdict().get("name", "")
        ordered = kind == "statement" or (kind == "item" and bool(_LIST_WITH_AN_ORDER.fullmatch(owner)))
        details = {"name": name, "place": owner if kind in ("item", "entry") else "", "ordered": ordered}
        return [_Span(first, last, kind, details, self._blocks(inner, name or kind))]


def fenced_rows(form, lines):
    """The lines of code blocks and long strings, from the one after the opening fence to the closing one."""
    rows, is_open = set(), False
    for n, line in enumerate(lines if form.syntax in _FENCES else ()):
        if is_open:
            rows.add(n)
        if len(re.findall(_FENCES[form.syntax], line)) % 2:
            is_open = not is_open
    return rows
