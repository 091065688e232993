"""Whether each change that a side made is in the result, in its place.

This shares no logic with the rules. It reads the ancestor, the two sides and the result as trees of units, and finds
each side's changes by comparing trees. It never sees a hunk, and never makes a merge of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from mergemend import limits
from mergemend.resolve.verifier.placement import code, indented, prose
from mergemend.resolve.verifier.placement.comparison import Comparison, Difference
from mergemend.resolve.verifier.placement.duplicates import defined_twice
from mergemend.resolve.verifier.placement.units import Counterparts, Unit
from mergemend.source import grammars, paths
from mergemend.text import plain

_SENTENCES = {
    "added": "The {side} added {unit}{place}, and the result does not have it there.",
    "changed": "The {side} changed {unit}{place}, and the result lacks that change.",
    "deleted": "The {side} deleted {unit}{place}, and the result still has it.",
    "moved": "The result has {unit}{place} in another order than the {side} has.",
    "kept": "No side changed {unit}{place}, and the result does not have it as it was.",
    "unordered": "The {side} added {unit}{place} where the other side added a step too, and nothing gives their order.",
    "foreign": "The result has {unit}{place}, where no side put it.",
}


@dataclass(frozen=True)
class Loss:
    """Something that a result lacks or has wrong. `side` is empty where it is no one side's."""

    side: str
    line: int  # in the result
    detail: str
    is_of_order: bool = False  # Both changes are there, in an order that neither side gave.


def can_read(*texts: bytes) -> bool:
    """Whether the texts are short enough to be checked."""
    return all(text.count(b"\n") <= limits.CHECKED_LINES for text in texts)


def losses(path: bytes, ancestor: bytes, head: bytes, base: bytes, result: bytes, *, strict: bool) -> list[Loss]:
    """Each change of a side that the result does not have in its place.

    With `strict`, whatever else the result has that no side explains is a loss too.
    """
    old, in_head, in_base, merged = read_alike(path, (ancestor, head, base, result))
    found = []
    for name, side, other in (("head", in_head, in_base), ("base", in_base, in_head)):
        comparison = Comparison(Counterparts(old, side, other, merged), strict=strict)
        found += [_loss(name, difference) for difference in comparison.of_the_file()]
    return found


def definitions_added_twice(path: bytes, ancestor: bytes, head: bytes, base: bytes, result: bytes) -> list[Loss]:
    """A loss for each definition in the result of a name that the two sides both added."""
    twice = defined_twice(*read_alike(path, (ancestor, head, base, result)))
    return [
        Loss("", each.line, f"Each side added {plain.excerpt(each.title)}, so that it stands twice.") for each in twice
    ]


def read_alike(path: bytes, texts: Sequence[bytes]) -> list[Unit]:
    """Several versions of a file, all read in one way, so that their trees can be compared."""
    if paths.suffix(path) in paths.MARKUP or (paths.is_changelog(path) and not texts[-1].startswith(b"#!")):
        return [_read(path, text, "prose") for text in texts]
    grammar = grammars.grammar(path, texts[-1])
    if grammar and all(_parses(path, text) for text in texts if text):
        return [_read(path, text, grammar) for text in texts]
    return [_read(path, text, "indented") for text in texts]


def _parses(path: bytes, text: bytes) -> bool:
    root = grammars.parse(path, text)
    return root is not None and not root.has_error


@lru_cache(maxsize=5)
def _read(path: bytes, text: bytes, way: str) -> Unit:
    """A text as a tree of units. `way` is `prose`, `indented` or the name of a grammar."""
    if way == "prose":
        return prose.read(text, is_changelog=paths.is_changelog(path))
    root = grammars.parse(path, text) if way != "indented" else None
    return code.read(text, root, way) if root else indented.read(path, text)


def _loss(side: str, difference: Difference) -> Loss:
    place = f" in {plain.excerpt(difference.place)}" if difference.place else ""
    detail = _SENTENCES[difference.how].format(side=side, unit=plain.excerpt(difference.unit), place=place)
    return Loss(side, difference.line, detail, difference.how == "unordered")
