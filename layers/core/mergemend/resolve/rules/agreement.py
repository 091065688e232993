"""Whether some data is the three-way merge of three others, which is how `keyed` confirms the text that it merged."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from mergemend.resolve.rules.outline import canonical
from mergemend.source import paths

_ABSENT: Any = object()
# Elsewhere the order of a list may matter, and two additions to it cannot be put in order by a rule.
_SETS = re.compile(r"(?i).*(dependencies|requires|features|members|keywords|classifiers|exclude|ignore)")
# These name what is packed or compiled in JSON and TOML, and in YAML files that override one another.
_SETS_OUTSIDE_YAML = ("files", "include")
_NAMED_FOR_AN_ORDER = re.compile(r".*(routes|routing|proxy|redirects).*")
_HOLDS_DEPENDENCIES = re.compile(r"(?i).*(dependencies|dependency-groups|requires?(-dev)?|extras)")
# Of these objects' keys the first that fits wins, or all run in turn. So it is under any key of the first two.
_CONDITIONS = ("exports", "imports", "typesVersions")
_ORDERED = re.compile(
    r"(?i).*(plugins|mapper|alias(es)?|transforms?|proxy|routes|rewrites|redirects|middlewares?|pipeline|steps|stages"
    r"|processors|patterns|associations|lint-staged|migrations|firewalls)"
)


class DataAgreement:
    def __init__(self, path: bytes, higher: set[str]) -> None:
        """`higher` has the words of the lines on which the higher of two versions was taken."""
        self.higher = higher
        self.is_yaml = paths.suffix(path) in (".yaml", ".yml")
        self.is_ordered_at_the_top = bool(_NAMED_FOR_AN_ORDER.fullmatch(paths.name(path)))

    def holds(self, ancestor: Any, head: Any, base: Any, result: Any, keys: tuple[str, ...] = ()) -> bool:
        if _same(head, base) or _same(base, ancestor):
            return _same(result, head)
        if _same(head, ancestor):
            return _same(result, base)
        kinds = {type(value) for value in (head, base, result)}
        if kinds == {dict} and (ancestor is _ABSENT or isinstance(ancestor, dict)):
            return self._objects([{} if ancestor is _ABSENT else ancestor, head, base, result], keys)
        if kinds == {list} and isinstance(ancestor, list):
            return self._lists([ancestor, head, base, result], keys)
        return kinds == {str} and result in (head, base) and self._was_higher(result)

    def _was_higher(self, value: str) -> bool:
        return bool(self.higher) and self.higher.issuperset(re.findall(r"[^\s\"',]+", value))

    def _objects(self, sides: list[dict[str, Any]], keys: tuple[str, ...]) -> bool:
        ancestor, head, base, result = sides
        has_an_order = _has_an_order(keys, result) if keys else self.is_ordered_at_the_top
        if has_an_order and not _order_is_given(*map(list, sides)):
            return False
        if keys and _HOLDS_DEPENDENCIES.fullmatch(keys[-1]):
            named = [[(key, _plain(value)) for key, value in side.items()] for side in (ancestor, head, base)]
            if any(len({key for key, _ in entries}) > 1 for entries in _contested(*named)):
                return False
        names = {name for side in sides for name in side}
        return all(self.holds(*[side.get(name, _ABSENT) for side in sides], (*keys, name)) for name in names)  # type: ignore[call-arg]

    def _lists(self, sides: list[list[Any]], keys: tuple[str, ...]) -> bool:
        of_strings = all(isinstance(item, str) for side in sides for item in side)
        of_dependencies = of_strings and any(map(_HOLDS_DEPENDENCIES.fullmatch, keys[-2:]))
        if len({len(side) for side in sides}) == 1:
            names = [[_package(item) for item in side] for side in sides] if of_dependencies else []
            if names and Counter(names[3]) - (Counter(names[1]) | Counter(names[2])):
                return False
            if all(self.holds(*items, keys) for items in zip(*sides, strict=True)):  # type: ignore[call-arg]
                return True
        key = keys[-1] if keys else ""
        is_a_set = of_dependencies or (
            of_strings and (_SETS.fullmatch(key) or (key in _SETS_OUTSIDE_YAML and not self.is_yaml))
        )
        # A pattern that starts with `!` takes back what those before it took.
        if not is_a_set or any(item.startswith("!") for item in sides[3]):
            return False
        if _contested(*([(_package(item), item) for item in side] for side in sides[:3])):
            return False
        ancestor, head, base, result = map(Counter, sides)
        return result == ((head - ancestor) | (base - ancestor)) + (ancestor & head & base)


def _package(requirement: str) -> str:
    name = re.match(r"\s*+(?:[\w-]++::)?([\w.-]++)\s*+(?:[\[(=<>~!;@]|\d|$)", requirement)
    return canonical(name[1].encode()).decode() if name else requirement


def _contested(*sides: Sequence[tuple[str, str]]) -> list[list[tuple[str, str]]]:
    """The entries of each package that the two sides changed in different ways, under whatever spelling of its name."""
    by_package: dict[bytes, tuple[list[tuple[str, str]], ...]] = defaultdict(lambda: ([], [], []))
    for n, side in enumerate(sides):
        for entry in side:
            by_package[canonical(entry[0].encode())][n].append(entry)
    return [[*old, *head, *base] for old, head, base in by_package.values() if old != head != base != old]


def _has_an_order(keys: tuple[str, ...], merged: dict[str, Any]) -> bool:
    if any(key in _CONDITIONS for key in keys):
        # Subpaths, unlike conditions, are chosen by how well they fit.
        return not all(name.startswith((".", "#")) for name in merged)
    return bool(_ORDERED.fullmatch(keys[-1]))


def _order_is_given(ancestor: list[str], head: list[str], base: list[str], result: list[str]) -> bool:
    """Whether each two neighbouring keys of the result are in an order that a side gave them."""
    if ancestor in (head, base) or head == base:
        return result == (base if head == ancestor else head)
    places = [{name: n for n, name in enumerate(side)} for side in (head, base)]
    for pair in pairwise(result):
        orders = {place[pair[0]] < place[pair[1]] for place in places if pair[0] in place and pair[1] in place}
        if orders != {True}:
            return False
    return True


def _plain(value: Any) -> str:
    return json.dumps(value, default=str)


def _same(one: Any, other: Any) -> bool:
    """Python finds `1`, `1.0` and `True` equal, and these formats do not. Keys in another order are a change, too."""
    if one is _ABSENT or other is _ABSENT:
        return one is other
    return bool(one == other) and _plain(one) == _plain(other)
