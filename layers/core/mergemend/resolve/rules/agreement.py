"""Whether some data is the three-way merge of three others, which is how `keyed` confirms the text that it merged."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from mergemend.resolve.rules.outline import canonical
from mergemend.source import paths
from mergemend.text.lines import readable

_ABSENT: Any = object()
# Elsewhere the order of a list may matter, and two additions to it cannot be put in order by a rule.
_SETS = re.compile(r"(?i).*(dependencies|requires|features|members|keywords|classifiers|exclude|ignore)")
# These name what is packed or compiled in JSON and TOML, and in YAML files that override one another.
_SETS_OUTSIDE_YAML = ("files", "include")
# In a file with such a name, the order of the outermost keys has meaning.
_NAMED_FOR_AN_ORDER = re.compile(r".*(routes|routing|proxy|redirects).*")
_HOLDS_DEPENDENCIES = re.compile(r"(?i).*(dependencies|dependency-groups|requires?(-dev)?|extras)")
# At any depth under one of these keys, the first key that fits wins.
_CONDITIONS = ("exports", "imports", "typesVersions")
# Right under such a key, the first key that fits wins, or all run in turn.
_ORDERED = re.compile(
    r"(?i).*(plugins|mapper|alias(es)?|transforms?|proxy|routes|rewrites|redirects|middlewares?|pipeline|steps|stages"
    r"|processors|patterns|associations|lint-staged|migrations|firewalls)"
)
# The name in a requirement such as `name[extra]>=1.0` or conda's `channel::name 1.0`.
_REQUIREMENT = re.compile(r"\s*+(?:[\w-]++::)?([\w.-]++)\s*+(?:[\[(=<>~!;@]|\d|$)")
_WORD = re.compile(r"[^\s\"',]+")


_Object = dict[str, Any]
_Named = tuple[str, str]  # a dependency's name, and what a side says of it


class DataAgreement:
    """Compares the parsed data of one file's merge with that of the ancestor and the two sides."""

    def __init__(self, path: bytes, higher_lines: Iterable[bytes]) -> None:
        """`higher_lines` are the lines on which the higher of two versions was taken."""
        self.higher = {word for line in higher_lines for word in _WORD.findall(readable(line))}
        self.is_yaml = paths.suffix(path) in (".yaml", ".yml")
        self.is_ordered_at_the_top = bool(_NAMED_FOR_AN_ORDER.fullmatch(paths.name(path)))

    def holds(self, ancestor: Any, head: Any, base: Any, result: Any, keys: tuple[str, ...] = ()) -> bool:
        """Whether `result` is the merge of the other three values, which all stand under `keys`."""
        if _same(head, base) or _same(base, ancestor):
            return _same(result, head)
        if _same(head, ancestor):
            return _same(result, base)
        kinds = {type(value) for value in (head, base, result)}
        if kinds == {dict} and (ancestor is _ABSENT or isinstance(ancestor, dict)):
            return self._objects({} if ancestor is _ABSENT else ancestor, head, base, result, keys)
        if kinds == {list} and isinstance(ancestor, list):
            return self._lists(ancestor, head, base, result, keys)
        return kinds == {str} and result in (head, base) and self._was_higher(result)

    def _was_higher(self, value: str) -> bool:
        return bool(self.higher) and self.higher.issuperset(_WORD.findall(value))

    def _objects(self, ancestor: _Object, head: _Object, base: _Object, result: _Object, keys: tuple[str, ...]) -> bool:
        versions = ancestor, head, base, result
        has_an_order = _has_an_order(keys, result) if keys else self.is_ordered_at_the_top
        if has_an_order and not _order_is_given(*map(list, versions)):
            return False
        if keys and _HOLDS_DEPENDENCIES.fullmatch(keys[-1]) and _is_contested_in_two_spellings(ancestor, head, base):
            return False
        for name in {name for version in versions for name in version}:
            old, in_head, in_base, merged = (version.get(name, _ABSENT) for version in versions)
            if not self.holds(old, in_head, in_base, merged, (*keys, name)):
                return False
        return True

    def _lists(
        self, ancestor: list[Any], head: list[Any], base: list[Any], result: list[Any], keys: tuple[str, ...]
    ) -> bool:
        """Whether a list was merged item by item or, where its order has no meaning, as a set."""
        versions = ancestor, head, base, result
        of_strings = all(isinstance(item, str) for version in versions for item in version)
        of_dependencies = of_strings and any(map(_HOLDS_DEPENDENCIES.fullmatch, keys[-2:]))
        if len(ancestor) == len(head) == len(base) == len(result):
            if of_dependencies and _repeats_a_package(head, base, result):
                return False
            rows = zip(ancestor, head, base, result, strict=True)
            if all(self.holds(old, in_head, in_base, merged, keys) for old, in_head, in_base, merged in rows):
                return True
        is_a_set = of_dependencies or (of_strings and self._names_a_set(keys[-1] if keys else ""))
        return is_a_set and _is_merged_as_a_set(ancestor, head, base, result)

    def _names_a_set(self, key: str) -> bool:
        return bool(_SETS.fullmatch(key)) or (key in _SETS_OUTSIDE_YAML and not self.is_yaml)


def _is_merged_as_a_set(ancestor: list[str], head: list[str], base: list[str], result: list[str]) -> bool:
    """Whether the result has what either side added and what both kept, and no package is contested."""
    # A pattern that starts with `!` takes back what those before it took.
    if any(item.startswith("!") for item in result):
        return False
    named = ([(_package(item), item) for item in version] for version in (ancestor, head, base))
    if _contested(*named):
        return False
    old, in_head, in_base = map(Counter, (ancestor, head, base))
    added = (in_head - old) | (in_base - old)
    kept = old & in_head & in_base
    return Counter(result) == added + kept


def _repeats_a_package(head: list[str], base: list[str], result: list[str]) -> bool:
    """Whether the result names some package more often than either side does."""
    in_head, in_base, in_result = (Counter(map(_package, version)) for version in (head, base, result))
    return bool(in_result - (in_head | in_base))


def _is_contested_in_two_spellings(ancestor: _Object, head: _Object, base: _Object) -> bool:
    """Whether both sides changed one dependency under keys that differ, as `a_b` and `a-b` do."""
    named = ([(key, _plain(value)) for key, value in version.items()] for version in (ancestor, head, base))
    return any(len({key for key, _ in entries}) > 1 for entries in _contested(*named))


def _package(requirement: str) -> str:
    """The canonical name of the package in a requirement. Any other string stands for itself."""
    name = _REQUIREMENT.match(requirement)
    return canonical(name[1].encode()).decode() if name else requirement


def _contested(ancestor: Sequence[_Named], head: Sequence[_Named], base: Sequence[_Named]) -> list[list[_Named]]:
    """The entries of each package that the two sides changed in different ways, under whatever spelling of its name."""
    by_package: dict[bytes, tuple[list[_Named], ...]] = defaultdict(lambda: ([], [], []))
    for n, version in enumerate((ancestor, head, base)):
        for name, wanted in version:
            by_package[canonical(name.encode())][n].append((name, wanted))
    return [
        [*old, *in_head, *in_base]
        for old, in_head, in_base in by_package.values()
        if in_head != in_base and old not in (in_head, in_base)
    ]


def _has_an_order(keys: tuple[str, ...], merged: dict[str, Any]) -> bool:
    """Whether the order of an object's keys has meaning, going by the keys that it stands under."""
    if any(key in _CONDITIONS for key in keys):
        # Subpaths, unlike conditions, are chosen by how well they fit.
        return not all(name.startswith((".", "#")) for name in merged)
    return bool(_ORDERED.fullmatch(keys[-1]))


def _order_is_given(ancestor: list[str], head: list[str], base: list[str], result: list[str]) -> bool:
    """Whether each two neighbouring keys of the result are in an order that a side gave them."""
    if ancestor in (head, base) or head == base:
        return result == (base if head == ancestor else head)
    places = [{name: n for n, name in enumerate(side)} for side in (head, base)]
    for first, second in pairwise(result):
        in_order = [place[first] < place[second] for place in places if first in place and second in place]
        if not in_order or not all(in_order):
            return False
    return True


def _plain(value: Any) -> str:
    return json.dumps(value, default=str)


def _same(one: Any, other: Any) -> bool:
    """Whether two values are equal as data, with their keys in the same order.

    Python finds `1`, `1.0` and `True` equal, and these formats do not.
    """
    if one is _ABSENT or other is _ABSENT:
        return one is other
    return bool(one == other) and _plain(one) == _plain(other)
