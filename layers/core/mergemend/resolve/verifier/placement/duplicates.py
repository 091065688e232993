"""Definitions of one name that the two sides each added, so that the result has both."""

from collections import Counter
from collections.abc import Iterator

from mergemend.resolve.verifier.placement.matching import match
from mergemend.resolve.verifier.placement.units import Unit


def defined_twice(ancestor: Unit | None, head: Unit, base: Unit, result: Unit) -> Iterator[Unit]:
    """Each definition in the result, at any depth, of a name that both sides added in one place."""
    # Only a unit that both sides changed can have a child from each.
    if result.body in (head.body, base.body):
        return
    old = ancestor.children if ancestor else ()
    before, in_head, in_base, now = (
        Counter(name for unit in units for name in unit.defines)
        for units in (old, head.children, base.children, result.children)
    )
    added_by_both = (in_head & in_base).keys() - before.keys()
    twice = {name for name in added_by_both if now[name] > max(in_head[name], in_base[name])}
    yield from (unit for unit in result.children if not twice.isdisjoint(unit.defines))
    to_ancestor, to_head, to_base = (match(result.children, units) for units in (old, head.children, base.children))
    for n, unit in enumerate(result.children):
        if n in to_head and n in to_base:
            earlier = old[to_ancestor[n]] if n in to_ancestor else None
            yield from defined_twice(earlier, head.children[to_head[n]], base.children[to_base[n]], unit)
