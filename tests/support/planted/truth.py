"""The right merges of two edits. If there are none, a person has to decide, and any settling is wrong."""

from support.planted.edits import Change, Delete, Insert, Move, Release, Rename, Wrap


class Unknowable(Exception):
    """Other edits, with another right merge, would leave the same three texts. No tool can be blamed for those."""


def merges(tree, one, other):
    pairs = (one, other), (other, one)
    if any(_is_ambiguous(*pair) for pair in pairs):
        raise Unknowable
    if any(_clashes(*pair) for pair in pairs):
        return []
    found = []
    for first, second in pairs:
        if not isinstance(first, Rename | Release):
            found += [merged for edited in first.apply(tree) for merged in second.apply(edited)]
    return found


def _is_ambiguous(one, other):
    match one, other:
        case Insert(), Insert():
            # One insertion that both made, or two?
            return one.gap.parent is other.gap.parent and one.unit.words == other.unit.words
        case Move(), Move():
            return True
        case Move(), Delete() | Wrap():
            # A move is also a deletion, which both made, and an insertion.
            return bool(other.unit.find(one.unit))
        case Move(), Insert():
            return one.unit.words == other.unit.words
        case Change(), Delete() | Move():
            return one.replaces is other.unit
        case Change(), Change():
            return bool(one.replaces) and one.line is other.line
    return False


def _clashes(one, other):
    match one, other:
        case Insert(), Insert():
            return one.gap == other.gap and one.unit.ordered and other.unit.ordered
        case Wrap(), Delete() | Wrap():
            return one.unit is other.unit
    return False
