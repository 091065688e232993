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
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._spans: dict[Side, list[tuple[int, int]]] = {}

    def spans(self, side: Side) -> list[tuple[int, int]]:
        if side not in self._spans:
            self._spans[side] = import_spans(self.subject.path, self.subject.taking(side))
        return self._spans[side]

    def merge(self, n: int) -> bytes:
        # A hunk can lie inside a statement of several lines, so it is widened to whole statements, and narrowed after.
        lead, trail = self._margins(n)
        clean = self.subject.regions.clean
        if lead > len(clean[n]) or trail > len(clean[n + 1]):
            raise Clash
        if _FOR_THE_NEXT_LINE.search(clean[n][-300 - lead : len(clean[n]) - lead]):
            raise Clash
        ancestor, head, base = (self._statements(side, n, lead, trail) for side in SIDES)
        if _removes(ancestor, head) or _removes(ancestor, base) or self._adds_a_moved_path(ancestor, head, base):
            raise Clash
        _require_one_scope(ancestor, head, base)
        _require_no_effect(self._is_for_effect, ancestor, head, base)
        merged = self._merge_statements(ancestor, head, base)
        self._require_sound(ancestor, head, base, merged)
        text = self.subject.join([statement.text for statement in merged.values()])
        before, after = clean[n][len(clean[n]) - lead :], clean[n + 1][:trail]
        if len(text) < lead + trail or not text.startswith(before) or not text.endswith(after):
            raise Clash
        return text[lead : len(text) - trail]

    def _overlapping(self, side: Side, start: int, end: int) -> list[tuple[int, int]]:
        spans = self.spans(side)
        return spans[bisect_right(spans, start, key=lambda span: span[1]) : bisect_left(spans, (end, 0))]

    def _margins(self, n: int) -> tuple[int, int]:
        lead = trail = 0
        for side in ("head", "base"):
            start, end = self.subject.span(side, n)
            inside = self._overlapping(side, start, end)
            if not inside and self.subject.taking(side)[start:end].strip():
                raise Clash
            if inside:
                lead, trail = max(lead, start - inside[0][0]), max(trail, inside[-1][1] - end)
        return lead, trail

    def _statements(self, side: Side, n: int, lead: int, trail: int) -> dict[bytes, Import]:
        text = self.subject.taking(side)
        start, end = self.subject.span(side, n)
        position, end = start - lead, end + trail
        found: dict[bytes, Import] = {}
        blanks = 0
        for first, last in [*self._overlapping(side, position, end), (end, end)]:
            if first < position or last > end or text[position:first].strip():
                raise Clash
            if first > position:
                found[b"\n%d" % (blanks := blanks + 1)] = Import(b"", text[position:first])
            if last > first:
                statement = read_import(self.subject.path, text[first:last])
                # Some styles give each name of a module its own statement.
                apart = self._one_name_each or statement.module in self._repeated
                key = lines.squeeze(statement.text) if apart else statement.module
                if found.setdefault(key, statement) is not statement:
                    raise Clash
            position = last
        return found

    @cached_property
    def _everywhere(self) -> dict[Side, list[Import]]:
        subject = self.subject
        return {
            side: [read_import(subject.path, subject.taking(side)[a:b]) for a, b in self.spans(side)] for side in SIDES
        }

    @cached_property
    def _repeated(self) -> set[bytes]:
        counts = (Counter(statement.module for statement in side) for side in self._everywhere.values())
        return {module for side in counts for module, n in side.items() if n > 1}

    @cached_property
    def _one_name_each(self) -> bool:
        """The style in which every imported name has a statement of its own."""
        statements = self._everywhere["ancestor"]
        return bool(self._repeated) and all(len(statement.names or ()) < 2 for statement in statements)

    def _is_for_effect(self, statement: Import) -> bool:
        """So is Python's `import app.signals`, where nothing uses the module."""
        dotted = re.fullmatch(rb"\s*+import ([\w]++\.[\w.]++)\s*+", statement.text) if statement.packages else None
        return is_for_effect(self.subject.path, statement) or bool(dotted and dotted[1] not in self._used_modules)

    @cached_property
    def _used_modules(self) -> set[bytes]:
        code = re.sub(rb"(?m)^[ \t]*+import .*", b"", self.subject.whole("head") + self.subject.whole("base"))
        chains = {tuple(chain.split(b".")[:8]) for chain in re.findall(rb"\w++(?:\.\w++)*+", code)}
        return {b".".join(chain[:n]) for chain in chains for n in range(2, len(chain) + 1)}

    def _adds_a_moved_path(self, ancestor: dict[bytes, Import], *sides: dict[bytes, Import]) -> bool:
        """A relative import means something else once the other side has moved the file."""
        merge, path = self.subject.draft.merge, self.subject.path
        added = (each.text for side in sides for key, each in side.items() if key not in ancestor)
        if not any(re.search(rb"""["']\.\.?/|from \.|\b(?:super|self)::""", text) for text in added):
            return False
        return not all(trees.leaf(merge.repository, merge.tree_of(side), path) for side in ("head", "base"))

    @cached_property
    def _bound(self) -> dict[Side, Counter[bytes]]:
        return {side: _bindings(statements) for side, statements in self._everywhere.items()}

    def _merge_statements(self, *sides: dict[bytes, Import]) -> dict[bytes, Import]:
        def both(_key: bytes, old: Import | None, head: Import, base: Import) -> Import:
            if not head.module:
                return base
            if head.names is None or base.names is None:
                raise Clash
            a, b, c = (dict.fromkeys(side.names or (), True) if side else {} for side in (old, head, base))
            names = list(merge_items(a, b, c, lambda *_: True))
            text = max(head, base, key=lambda side: side.text.count(b"\n")).with_names(names)
            if text is None:
                raise Clash
            return read_import(self.subject.path, text)

        return merge_items(sides[0], sides[1], sides[2], both)

    def _require_sound(self, *sides: dict[bytes, Import]) -> None:
        ancestor, head, base, merged = (_bindings(list(side.values())) for side in sides)
        for name, n in merged.items():
            # Bound twice: by both sides here, or by one here and by the other elsewhere in the file.
            elsewhere = self._bound["head"][name] - head[name]
            if n > max(head[name], base[name]) or (name not in ancestor and elsewhere):
                raise Clash
        for own, other in ((head, "base"), (base, "head")):
            if not self._newly_defined[other].isdisjoint(own - ancestor):
                raise Clash

    @cached_property
    def _newly_defined(self) -> dict[str, set[bytes]]:
        """An import must not take a name that the other side has given to a definition."""
        path, texts = self.subject.path, map(self.subject.whole, SIDES)
        old, head, base = (definitions.top_level(path, text) | _also_bound(path, text) for text in texts)
        return {"head": head - old, "base": base - old}


def _also_bound(path: bytes, text: bytes) -> set[bytes]:
    """What a Python module defines under a top-level `if` or `try`, or by unpacking."""
    if grammars.language(path) != "python":
        return set()
    blocks = re.findall(rb"(?m)^(?:if|elif|else|try|except)\b.*\n(?:[ \t].*\n|\r?\n)*+", text)
    defined = re.findall(rb"(?m)^[ \t]{1,4}(?:(?:def|class) (\w++)|(\w++) = )", b"".join(blocks))
    unpacked = re.findall(rb"\w++", b" ".join(re.findall(rb"(?m)^\(?\w++,[\w, *)]*+= ", text)))
    return {*unpacked, *(one or other for one, other in defined)}


def _require_one_scope(*sides: dict[bytes, Import]) -> None:
    """An import under `if TYPE_CHECKING:` and one beside it are not the same, even of the same name."""
    statements = (each for side in sides for each in side.values() if each.module)
    if len({each.text[: lines.indentation(each.text)] for each in statements}) > 1:
        raise Clash


def _require_no_effect(
    is_for_effect: Callable[[Import], bool], ancestor: dict[bytes, Import], *sides: dict[bytes, Import]
) -> None:
    """What an import that is run for its effect does depends on the order, which neither side has given."""
    added = [{key for key, each in side.items() if each.module and key not in ancestor} for side in sides]
    for side, own, other in zip(sides, added, reversed(added), strict=True):
        if other - own and any(is_for_effect(side[key]) for key in own - other):
            raise Clash


def _removes(ancestor: dict[bytes, Import], side: dict[bytes, Import]) -> bool:
    before, after = (
        {(each.module, name) for each in found.values() if each.module for name in each.names or [b""]}
        for found in (ancestor, side)
    )
    return not before <= after


def _bindings(statements: list[Import]) -> Counter[bytes]:
    """`import a.b` and `import a.c` both bind `a`, to the same package, which counts once."""
    bound = Counter(name for statement in statements for name in statement.binds)
    return bound + Counter({package for statement in statements for package in statement.packages})
