"""Both sides added imports: merge them statement by statement, and name by name.

A side that removed or moved an import has changed what the other side's code can rely on, so that is left to the agent.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from mergemend.git import trees
from mergemend.git.hunks import SIDES, Side
from mergemend.resolve.rules.ordering import Clash, merge_items
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.source import definitions, grammars
from mergemend.source.imports import Import, import_spans, is_for_effect, read_import
from mergemend.text import lines

# A comment that silences a tool for the line below it would cover only one of the two sides' imports.
_FOR_THE_NEXT_LINE = re.compile(rb"(?:@ts-(?:ignore|expect-error)|next-line|-ignore|noinspection|disable-next).*\n\Z")
_LONGEST_COMMENT = 300
_DOTTED_IMPORT = re.compile(rb"\s*+import ([\w]++\.[\w.]++)\s*+")
_IMPORT_LINE = re.compile(rb"(?m)^[ \t]*+import .*")
_DOTTED_NAME = re.compile(rb"\w++(?:\.\w++)*+")
_MOST_NAME_PARTS = 8
# `"./a"` in JavaScript, `from .a` in Python, and `super::a` in Rust.
_RELATIVE = re.compile(rb"""["']\.\.?/|from \.|\b(?:super|self)::""")
# In Python: a top-level `if` or `try` with its body, a definition right inside one, and the left of `a, b = pair`.
_CONDITIONAL_BLOCK = re.compile(rb"(?m)^(?:if|elif|else|try|except)\b.*\n(?:[ \t].*\n|\r?\n)*+")
_INDENTED_DEFINITION = re.compile(rb"(?m)^[ \t]{1,4}(?:(?:def|class) (\w++)|(\w++) = )")
_UNPACKING = re.compile(rb"(?m)^\(?\w++,[\w, *)]*+= ")

# One side's statements in a hunk, by what makes each the same statement in another side. Blank lines have no module.
_Statements = dict[bytes, Import]


def settle(subject: Subject) -> Settlement:
    if not subject.has_ancestor or grammars.language(subject.path) not in definitions.LANGUAGES:
        return Settlement()
    merger = _Merger(subject)
    texts = {}
    for n in subject.open:
        try:
            texts[n] = merger.merge(n)
        except Clash:
            continue
    return Settlement(subject.without_withdrawn(subject.without_repeats(texts)))


class _Merger:
    """Merges the hunks of one file, and keeps what it has read of the whole file from one hunk to the next."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._spans: dict[Side, list[tuple[int, int]]] = {}

    def spans(self, side: Side) -> list[tuple[int, int]]:
        """Where each import starts and ends in the automatic merge with that side in every hunk."""
        if side not in self._spans:
            self._spans[side] = import_spans(self.subject.path, self.subject.taking(side))
        return self._spans[side]

    def merge(self, n: int) -> bytes:
        """The merged text of a hunk that holds only imports. Raises Clash for any other, or an unsafe merge."""
        # A hunk can lie inside a statement of several lines, so it is widened to whole statements, and narrowed after.
        lead, trail = self._margins(n)
        clean = self.subject.regions.clean
        if lead > len(clean[n]) or trail > len(clean[n + 1]):
            raise Clash
        above = clean[n][: len(clean[n]) - lead]
        if _FOR_THE_NEXT_LINE.search(above[-_LONGEST_COMMENT:]):
            raise Clash
        ancestor, head, base = (self._statements(side, n, lead, trail) for side in SIDES)
        if _removes(ancestor, head) or _removes(ancestor, base) or self._adds_a_moved_path(ancestor, head, base):
            raise Clash
        _require_one_scope(ancestor, head, base)
        _require_no_effect(self._is_for_effect, ancestor, head, base)
        merged = merge_items(ancestor, head, base, self._merge_names)
        self._require_sound(ancestor, head, base, merged)
        text = self.subject.join([statement.text for statement in merged.values()])
        before = clean[n][len(above) :]
        after = clean[n + 1][:trail]
        if len(text) < lead + trail or not text.startswith(before) or not text.endswith(after):
            raise Clash
        return text[lead : len(text) - trail]

    def _overlapping(self, side: Side, start: int, end: int) -> list[tuple[int, int]]:
        spans = self.spans(side)
        first_to_end_after_start = bisect_right(spans, start, key=lambda span: span[1])
        first_to_start_at_end = bisect_left(spans, (end, 0))
        return spans[first_to_end_after_start:first_to_start_at_end]

    def _margins(self, n: int) -> tuple[int, int]:
        """How many bytes a hunk has to grow by, before and after, to hold whole statements."""
        lead = trail = 0
        for side in ("head", "base"):
            start, end = self.subject.span(side, n)
            inside = self._overlapping(side, start, end)
            if not inside and self.subject.taking(side)[start:end].strip():
                raise Clash
            if inside:
                first_start, _ = inside[0]
                _, last_end = inside[-1]
                lead = max(lead, first_start - start)
                trail = max(trail, last_end - end)
        return lead, trail

    def _statements(self, side: Side, n: int, lead: int, trail: int) -> _Statements:
        """A side's imports and blank lines in a widened hunk. Raises Clash if it holds anything else."""
        text = self.subject.taking(side)
        start, end = self.subject.span(side, n)
        position = start - lead
        end += trail
        found: _Statements = {}
        blanks = 0
        # The empty span at the end picks up the blank lines after the last statement.
        for first, last in [*self._overlapping(side, position, end), (end, end)]:
            if first < position or last > end or text[position:first].strip():
                raise Clash
            if first > position:
                blanks += 1
                found[b"\n%d" % blanks] = Import(b"", text[position:first])
            if last > first:
                statement = read_import(self.subject.path, text[first:last])
                # Some styles give each name of a module its own statement.
                apart = self._one_name_each or statement.module in self._repeated
                key = lines.squeeze(statement.text) if apart else statement.module
                if key in found:
                    raise Clash
                found[key] = statement
            position = last
        return found

    @cached_property
    def _everywhere(self) -> dict[Side, list[Import]]:
        """Each side's imports in the whole file."""
        found = {}
        for side in SIDES:
            text = self.subject.taking(side)
            found[side] = [read_import(self.subject.path, text[start:end]) for start, end in self.spans(side)]
        return found

    @cached_property
    def _repeated(self) -> set[bytes]:
        """The modules that some side imports in more than one statement."""
        counts = (Counter(statement.module for statement in side) for side in self._everywhere.values())
        return {module for side in counts for module, n in side.items() if n > 1}

    @cached_property
    def _one_name_each(self) -> bool:
        """Whether the file's style gives every imported name a statement of its own."""
        statements = self._everywhere["ancestor"]
        return bool(self._repeated) and all(len(statement.names or ()) < 2 for statement in statements)

    def _is_for_effect(self, statement: Import) -> bool:
        """Whether an import is there for what it does, as Python's `import app.signals` is if nothing uses it."""
        if is_for_effect(self.subject.path, statement):
            return True
        dotted = _DOTTED_IMPORT.fullmatch(statement.text) if statement.packages else None
        return dotted is not None and dotted[1] not in self._used_modules

    @cached_property
    def _used_modules(self) -> set[bytes]:
        """The dotted names that either side's code uses: `a.b.c` uses both `a.b` and `a.b.c`."""
        code = _IMPORT_LINE.sub(b"", self.subject.whole("head") + self.subject.whole("base"))
        chains = {tuple(name.split(b".")[:_MOST_NAME_PARTS]) for name in _DOTTED_NAME.findall(code)}
        return {b".".join(chain[:n]) for chain in chains for n in range(2, len(chain) + 1)}

    def _adds_a_moved_path(self, ancestor: _Statements, *sides: _Statements) -> bool:
        """Whether a side adds a relative import to a file that was moved, where it means something else."""
        merge, path = self.subject.draft.merge, self.subject.path
        added = (each.text for side in sides for key, each in side.items() if key not in ancestor)
        if not any(map(_RELATIVE.search, added)):
            return False
        return not all(trees.leaf(merge.repository, merge.tree_of(side), path) for side in ("head", "base"))

    @cached_property
    def _bound(self) -> dict[Side, Counter[bytes]]:
        return {side: _bindings(statements) for side, statements in self._everywhere.items()}

    def _merge_names(self, old: Import | None, head: Import, base: Import) -> Import:
        """One statement with both sides' names, laid out as the side that spreads it over more lines has it."""
        is_blank = not head.module
        if is_blank:
            return base
        if head.names is None or base.names is None:
            raise Clash
        names = merge_items(_name_items(old), _name_items(head), _name_items(base), lambda *_: True)
        taller = max(head, base, key=lambda side: side.text.count(b"\n"))
        text = taller.with_names(list(names))
        if text is None:
            raise Clash
        return read_import(self.subject.path, text)

    def _require_sound(self, ancestor: _Statements, head: _Statements, base: _Statements, merged: _Statements) -> None:
        """Raise Clash if the merged imports bind a name twice, or bind one that the other side has defined."""
        old, in_head, in_base, in_merged = (_bindings(list(each.values())) for each in (ancestor, head, base, merged))
        for name, times in in_merged.items():
            # Bound twice: by both sides here, or by one here and by the other elsewhere in the file.
            elsewhere = self._bound["head"][name] - in_head[name]
            if times > max(in_head[name], in_base[name]) or (name not in old and elsewhere):
                raise Clash
        for own, other in ((in_head, "base"), (in_base, "head")):
            if not self._newly_defined[other].isdisjoint(own - old):
                raise Clash

    @cached_property
    def _newly_defined(self) -> dict[str, set[bytes]]:
        """The names that each side has newly given to a definition, which the other's imports must not take."""
        path = self.subject.path
        texts = map(self.subject.whole, SIDES)
        old, head, base = (definitions.top_level(path, text) | _also_bound(path, text) for text in texts)
        return {"head": head - old, "base": base - old}


def _name_items(statement: Import | None) -> dict[bytes, bool]:
    """The names that a statement lists, as the keyed items that `merge_items` takes."""
    if not statement:
        return {}
    return dict.fromkeys(statement.names or (), True)


def _also_bound(path: bytes, text: bytes) -> set[bytes]:
    """The names that a Python module defines under a top-level `if` or `try`, or by unpacking."""
    if grammars.language(path) != "python":
        return set()
    blocks = b"".join(_CONDITIONAL_BLOCK.findall(text))
    defined = {declared or assigned for declared, assigned in _INDENTED_DEFINITION.findall(blocks)}
    unpacked = re.findall(rb"\w++", b" ".join(_UNPACKING.findall(text)))
    return defined.union(unpacked)


def _require_one_scope(*sides: _Statements) -> None:
    """Raise Clash for imports at two depths. One under `if TYPE_CHECKING:` is not the same as one beside it."""
    statements = (each for side in sides for each in side.values() if each.module)
    if len({each.text[: lines.indentation(each.text)] for each in statements}) > 1:
        raise Clash


def _require_no_effect(
    is_for_effect: Callable[[Import], bool], ancestor: _Statements, head: _Statements, base: _Statements
) -> None:
    """Raise Clash if each side added imports, and one is run for its effect: neither side has given their order."""

    def added_only_by(side: _Statements, other: _Statements) -> list[Import]:
        return [each for key, each in side.items() if each.module and key not in ancestor and key not in other]

    by_head = added_only_by(head, base)
    by_base = added_only_by(base, head)
    if by_head and by_base and any(map(is_for_effect, [*by_head, *by_base])):
        raise Clash


def _removes(ancestor: _Statements, side: _Statements) -> bool:
    return not _imported(ancestor) <= _imported(side)


def _imported(statements: _Statements) -> set[tuple[bytes, bytes]]:
    """Each module with each name that is taken from it. A statement that lists no names has one that is empty."""
    return {(each.module, name) for each in statements.values() if each.module for name in each.names or [b""]}


def _bindings(statements: list[Import]) -> Counter[bytes]:
    """How often the statements bind each name. `import a.b` and `import a.c` bind `a` to one package, so only once."""
    bound = Counter(name for statement in statements for name in statement.binds)
    return bound + Counter({package for statement in statements for package in statement.packages})
