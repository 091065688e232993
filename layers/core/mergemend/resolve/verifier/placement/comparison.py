"""One side's changes, looked for in the result, unit by unit.

The result may differ from a side only by what the other side changed. A rule's result is held to all of that
(`strict`). Anyone else's may hold edits of its own, so there only a difference in what the side changed counts.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, islice, pairwise
from typing import Literal

from mergemend.resolve.verifier.placement import tokens
from mergemend.resolve.verifier.placement.matching import out_of_order
from mergemend.resolve.verifier.placement.siblings import Siblings
from mergemend.resolve.verifier.placement.tally import Tally, worded_lines
from mergemend.resolve.verifier.placement.units import WORD, Counterparts, Unit

_NOTHING = Unit(b"", 1)
_MOST_IMPORTS = 500


@dataclass(frozen=True)
class Difference:
    """One way in which the result departs from a side.

    `how` says what the side did with the unit. A `foreign` one is in the result, and in no side.
    """

    how: Literal["added", "changed", "deleted", "moved", "kept", "foreign", "unordered"]
    unit: bytes
    place: bytes
    line: int  # in the result


class Comparison:
    """Compares one side of a file with the result. `roots` has the whole file in each version."""

    def __init__(self, roots: Counterparts, *, strict: bool) -> None:
        self.roots = roots
        self.strict = strict

    @cached_property
    def lines(self) -> Tally:
        return Tally(self.roots, worded_lines)

    @cached_property
    def words(self) -> Tally:
        return Tally(self.roots, WORD.findall)

    def of_the_file(self) -> list[Difference]:
        """The differences between the trees or, if there are none, the first line whose count is wrong."""
        return list(self.differences(self.roots)) or list(islice(self._miscounted_lines(), 1))

    def _miscounted_lines(self) -> Iterator[Difference]:
        """The differences that a move hides: to the trees it is a deletion that both sides made, and an addition."""
        lines = self.lines
        for number, text in enumerate(self.roots.result.body.split(b"\n"), 1):
            for line in lines.split(text):
                if self.strict and lines.was_multiplied(line):
                    yield Difference("foreign", line, b"", number)
                elif lines.outlived_its_deletion(line) and self._lost_its_words(line):
                    yield Difference("deleted", line, b"", number)

    def _lost_its_words(self, line: bytes) -> bool:
        """Whether the side deleted a line's words too, and did not only wrap them anew."""
        return all(map(self.words.is_rarer_in_the_side, WORD.findall(line)))

    def differences(self, unit: Counterparts) -> Iterator[Difference]:
        """The differences in one unit, and in all that it holds."""
        other_left_it = bool(unit.ancestor and unit.other and unit.other.equals(unit.ancestor))
        # Where both took something out of a unit, one of them may have put it elsewhere, so that is looked into.
        if unit.side.equals(unit.result) and (other_left_it or not unit.ancestor):
            return
        if unit.ancestor and unit.side.equals(unit.ancestor):
            if self.strict and other_left_it:
                yield Difference("kept", unit.side.title, unit.place, unit.result.line)
        elif not self._has_its_tokens(unit):
            yield Difference("changed" if unit.ancestor else "added", unit.side.title, unit.place, unit.result.line)
        else:
            is_a_place = unit is not self.roots and not unit.side.is_block
            yield from self._among_children(replace(unit, place=unit.side.title) if is_a_place else unit)

    def _has_its_tokens(self, unit: Counterparts) -> bool:
        """Whether the result has the side's change to the unit's own tokens, leaving its children aside."""
        side, result = unit.side.tokens, unit.result.tokens
        ancestor = unit.ancestor.tokens if unit.ancestor else ()
        other = unit.other.tokens if unit.other else ancestor
        only_the_other_changed_them = side == ancestor and other != ancestor
        if side == result or only_the_other_changed_them or self._is_old_text_edited(unit, unit.side):
            return True
        lacking, extra = tokens.unexplained(ancestor, side, other, result, in_order=not unit.side.is_import)
        if not self.strict:
            written, removed = tokens.touched(ancestor, side)
            # Punctuation counts only where it is all that the side changed, as in `f` to `f()`.
            ignored = tokens.GLUE if (written | removed) - tokens.GLUE else {b";", b","}
            lacking = self._not_renamed((lacking & written) - ignored, result)
            extra = (extra & removed) - ignored
        if lacking or extra:
            return False
        if result != other or unit.side.is_wording:
            return True
        # The result has the other side's tokens, which may hold the side's change with another meaning.
        if unit.side.is_import:
            has_the_same_aliases = result.count(b"as") == side.count(b"as")
            gained_more_than_an_alias = len(result) - len(side) > 2
            return has_the_same_aliases or gained_more_than_an_alias
        return not tokens.is_built_into_more(ancestor, side, result)

    def _is_old_text_edited(self, parent: Counterparts, unit: Unit) -> bool:
        """Whether the side only moved or wrapped the unit. The other side's edit is then looked for as that side's."""
        return not parent.ancestor and not parent.other and self.lines.was_changed_by_the_other(unit)

    def _not_renamed(self, lacking: set[bytes], result: Sequence[bytes]) -> set[bytes]:
        """The lacking tokens, without those that the other side renamed. To carry a rename over loses nothing."""
        if not lacking or not any(self.words.other[token] > self.words.ancestor[token] for token in result):
            return lacking
        return {token for token in lacking if self.words.other[token] >= self.words.ancestor[token]}

    def _among_children(self, parent: Counterparts) -> Iterator[Difference]:
        siblings = Siblings(parent)
        for n in sorted(siblings.side_to_result):
            yield from self.differences(siblings.counterparts(n, parent.place))
        yield from self._missing(parent, siblings)
        yield from self._surplus(parent, siblings)
        yield from self._reordered(parent, siblings)
        yield from self._under_another_heading(parent, siblings)
        if self.strict:
            yield from self._put_in_an_order(parent, siblings)

    def _missing(self, parent: Counterparts, siblings: Siblings) -> Iterator[Difference]:
        """The differences for the children that the side has, and the result does not have here."""
        added = {unit.key for n, unit in enumerate(siblings.side) if n not in siblings.origin}
        line = parent.result.line
        for n, unit in enumerate(siblings.side):
            if n in siblings.side_to_result:
                line = siblings.result[siblings.side_to_result[n]].line
            elif n in siblings.unchanged:
                if not siblings.was_taken_away(n) and (self.strict or unit.key in added):
                    yield Difference("added" if unit.key in added else "kept", unit.title, parent.place, line)
            elif n not in siblings.origin:
                if not self._may_be_elsewhere(parent, siblings, n):
                    yield Difference("added", unit.title, parent.place, line)
            else:
                old = siblings.ancestor[siblings.origin[n]]
                if unit.is_release and siblings.was_taken_away(n):
                    # An entry's edit may follow it into a release. A new entry may not.
                    inside = self._among_children(Counterparts(old, unit, None, _NOTHING, unit.title))
                    yield from (replace(each, line=line) for each in inside)
                elif not (siblings.was_taken_away(n) and self._was_carried(old, unit)):
                    yield Difference("changed", unit.title, parent.place, line)

    def _was_carried(self, old: Unit | None, new: Unit) -> bool:
        """Whether a change followed its unit to wherever the other side took that."""
        return (self.lines if self.strict else self.words).shows_change(old, new)

    def _may_be_elsewhere(self, parent: Counterparts, siblings: Siblings, n: int) -> bool:
        """Whether a new unit of the side is absent from this list for a reason that loses nothing."""
        unit = siblings.side[n]
        # A comment over a group passes to whatever is put first in the group.
        if (unit.is_comment and self.lines.only_changed_place(unit)) or self._is_old_text_edited(parent, unit):
            return True
        if self.strict:
            return False
        if unit.is_import:
            return any(each.is_import and unit.words <= each.words for each in siblings.result[:_MOST_IMPORTS])
        if unit.is_block and unit.words and unit.words.issubset(parent.result.tokens):
            return True  # It is there without its brackets.
        was_wrapped = n in siblings.beside_one_taken_away and not parent.side.is_release
        return (was_wrapped or unit.is_comment) and self._was_carried(None, unit)

    def _surplus(self, parent: Counterparts, siblings: Siblings) -> Iterator[Difference]:
        """The differences for the children that the result has here, and the side does not."""
        spare = siblings.unaccounted_for()
        for old, unit in enumerate(siblings.ancestor):
            if old in siblings.ancestor_to_side:
                continue
            at = siblings.through_the_other(old)
            key = unit.key if at is None else siblings.result[at].key
            if candidates := spare[key]:
                back = candidates.pop()
                if unit.is_release and at is not None:
                    # The heading may stay for the sake of the other side's new entries.
                    other = siblings.other[siblings.ancestor_to_other[old]]
                    yield from self._among_children(Counterparts(unit, _NOTHING, other, back, unit.title))
                elif not (unit.is_comment and self.lines.only_changed_place(unit)):
                    yield Difference("deleted", unit.title, parent.place, back.line)
            elif old not in siblings.ancestor_to_other and self.lines.was_moved_by_the_other(unit):
                yield Difference("deleted", unit.title, parent.place, parent.result.line)
        if self.strict and (parent.ancestor or parent.other):
            # What the other side deleted, and this one left alone, is the other side's to look for.
            left = Counter(siblings.side[n].key for n in siblings.unchanged - siblings.side_to_result.keys())
            for key, units in spare.items():
                yield from (Difference("foreign", unit.title, parent.place, unit.line) for unit in units[left[key] :])

    def _reordered(self, parent: Counterparts, siblings: Siblings) -> Iterator[Difference]:
        """The differences for the children that the result has in another order than the side."""
        found, origin = siblings.side_to_result, siblings.origin
        moved = out_of_order(siblings.ancestor_to_side)
        # Where only the other side moved a unit, that side says where it goes.
        passed_over = out_of_order(siblings.ancestor_to_other) - moved
        judged = [
            n
            for n in sorted(found)
            if origin.get(n) not in passed_over and (self.strict or siblings.side[n].is_ordered)
        ]
        for first, second in pairwise(judged):
            if found[first] < found[second]:
                continue
            placed_by_the_side = [n for n in (first, second) if n not in origin or origin[n] in moved]
            if placed_by_the_side or self.strict:
                n = placed_by_the_side[0] if placed_by_the_side else first
                yield Difference("moved", siblings.side[n].title, parent.place, siblings.result[found[n]].line)

    def _under_another_heading(self, parent: Counterparts, siblings: Siblings) -> Iterator[Difference]:
        """The side's new units that only the result has behind a `private`, a `return` or an unindented `if`."""
        found = siblings.side_to_result
        own = set(found.values())
        # How many such openers, none of them the side's own, are open before each of the result's units.
        depth = [0, *accumulate(0 if at in own else unit.opens for at, unit in enumerate(siblings.result))]
        previous = 0
        for n, at in sorted(found.items()):
            if n not in siblings.origin and depth[at] > depth[previous] and not siblings.side[n].is_comment:
                yield Difference("added", siblings.side[n].title, parent.place, siblings.result[at].line)
            previous = at

    def _put_in_an_order(self, parent: Counterparts, siblings: Siblings) -> Iterator[Difference]:
        """The side's new steps that the result has right before one of the other's. No side says which runs first."""
        # A step that took an old one's place has that one's order.
        if not len(siblings.ancestor) == len(siblings.ancestor_to_side) == len(siblings.ancestor_to_other):
            return
        only_the_others = siblings.added_by_the_other.keys() - siblings.side_to_result.values()
        for n, at in siblings.side_to_result.items():
            is_only_the_sides = n not in siblings.origin and at not in siblings.added_by_the_other
            if not is_only_the_sides or at + 1 not in only_the_others:
                continue
            if siblings.result[at].is_step and siblings.result[at + 1].is_step:
                yield Difference("unordered", siblings.side[n].title, parent.place, siblings.result[at].line)
