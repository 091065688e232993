"""Whether the result has one side's change to a single unit's own tokens."""

from collections import Counter
from collections.abc import Sequence

from mergemend.resolve.verifier.placement.units import WORD
from mergemend.text import diff

Tokens = Sequence[bytes]
# Whoever joins two changes adds and removes these freely.
GLUE = frozenset((b"(", b")", b"[", b"]", b"{", b"}", b",", b";", b".", b'"', b"'"))


def _changes(old: Tokens, new: Tokens) -> tuple[Counter[bytes], Counter[bytes]]:
    """The tokens that went, and those that came. One that moved is among both."""
    edits = diff.edits(old, new)
    went = Counter(token for edit in edits for token in old[edit.start : edit.end])
    came = Counter(token for edit in edits for token in new[edit.new_start : edit.new_end])
    return went, came


def unexplained(
    ancestor: Tokens, side: Tokens, other: Tokens, result: Tokens, *, in_order: bool
) -> tuple[set[bytes], set[bytes]]:
    """How the result differs from the side, beyond what the other side changed: what it lacks, and has besides."""
    removed, added = _changes(ancestor, other)
    lacking = set(Counter(side) - Counter(result) - removed)
    extra = set(Counter(result) - Counter(side) - added)
    if in_order:
        # Counting misses a token that stands elsewhere. A diff finds it, and is trusted for words alone.
        went, came = _changes(side, result)
        lacking.update(filter(WORD.fullmatch, went - removed))
        extra.update(filter(WORD.fullmatch, came - added))
    return lacking, extra


def touched(ancestor: Tokens, side: Tokens) -> tuple[set[bytes], set[bytes]]:
    """The tokens that a side wrote, and those that it removed."""
    removed, added = _changes(ancestor, side)
    edits = diff.edits(ancestor, side)
    if edits and removed == added:
        # A diff cannot tell which of two swapped tokens moved.
        added.update(side[edits[0].new_start : edits[-1].new_end])
    return set(added), set(removed)


def is_built_into_more(ancestor: Tokens, side: Tokens, result: Tokens) -> bool:
    """Whether what the side wrote has become part of something else, as `2` has in `2 * n`. `a, b` still has `a`."""
    written: set[int] = set()
    for edit in diff.edits(ancestor, side):
        written.update(range(edit.new_start, edit.new_end + 1))
    for edit in diff.edits(side, result):
        inserted = result[edit.new_start : edit.new_end]
        if edit.start in written and not any(map(_separates, inserted)) and not GLUE.issuperset(inserted):
            return True
    return False


def _separates(token: bytes) -> bool:
    return token in (b",", b";", b"}") or b"\n" in token
