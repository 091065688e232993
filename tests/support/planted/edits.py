"""Operations on units. Each finds its target by id, so it can be applied to a tree that another has edited.

`apply` gives every tree that may fairly come of it, and none if the other edit stands in its way.
"""

import re
from dataclasses import dataclass, replace

from support.planted.units import Unit, written


@dataclass(frozen=True)
class Gap:
    """A place between two children. None stands for the start or the end."""

    parent: Unit
    previous: Unit | None
    following: Unit | None

    @classmethod
    def at(cls, parent, position):
        padded = [None, *parent.children, None]
        return cls(parent, padded[position], padded[position + 1])

    @classmethod
    def beside(cls, tree, unit, after):
        parent = tree.parent_of(unit)
        return cls.at(parent, parent.position_of(unit) + int(after))

    def fill(self, tree, unit):
        """If the neighbours have come apart, the unit may stay with either."""
        parent = tree.find(self.parent)
        if not parent:
            return []
        behind = parent.position_of(self.previous) if self.previous else -1
        before = parent.position_of(self.following) if self.following else len(parent.children)
        positions = {None if behind is None else behind + 1, before} - {None}
        filled = [parent.holding([*parent.children[:n], unit, *parent.children[n:]]) for n in sorted(positions)]
        return [each if parent is tree else tree.replacing(parent, each) for each in filled]


@dataclass(frozen=True)
class Insert:
    gap: Gap
    unit: Unit
    kind: str = "insert"

    def apply(self, tree):
        return self.gap.fill(tree, self.unit)


@dataclass(frozen=True)
class Delete:
    unit: Unit
    kind: str = "delete"

    def apply(self, tree):
        found = tree.find(self.unit)
        if found and found.render() != self.unit.render():
            return []
        return [tree.replacing(self.unit)]


@dataclass(frozen=True)
class Move:
    unit: Unit
    gap: Gap
    kind: str = "move"

    def apply(self, tree):
        found = tree.find(self.unit)
        return self.gap.fill(tree.replacing(found), found) if found else []


@dataclass(frozen=True)
class Wrap:
    unit: Unit
    opening: str
    closing: str
    step: str
    kind: str = "wrap"

    def apply(self, tree):
        found = tree.find(self.unit)
        if not found:
            return []
        opening, closing = (written("", text, self.unit.margin).children for text in (self.opening, self.closing))
        return [tree.replacing(found, Unit(found.kind, (*opening, replace(found, indent=self.step), *closing)))]


@dataclass(frozen=True)
class Change:
    """Puts new text in the place of a part of a line."""

    line: Unit
    start: int
    end: int
    new: str
    kind: str = "change"
    # The unit that it gives another identity. The texts then look as if one was deleted and another inserted.
    replaces: Unit | None = None

    def apply(self, tree):
        found = tree.find(self.line)
        if not found or any(self._overlaps(start, end) for start, end, _ in found.splices):
            return []
        return [tree.replacing(found, replace(found, splices=(*found.splices, (self.start, self.end, self.new))))]

    def _overlaps(self, start, end):
        if self.kind == "add name" and start == end:
            return False
        return (start, end) == (self.start, self.end) or (start < self.end and self.start < end)


@dataclass(frozen=True)
class Reindent:
    unit: Unit
    margin: str
    kind: str = "spacing"

    def apply(self, tree):
        trees, old = [tree], self.unit.margin
        for line in self.unit.lines():
            if line.text.startswith(old):
                trees = [new for each in trees for new in Change(line, 0, len(old), self.margin).apply(each)]
        return trees


@dataclass(frozen=True)
class Rename:
    """Applied after the other edit, so that it reaches the new uses too."""

    old: str
    new: str
    kind: str = "rename"

    def apply(self, tree):
        renamed = tree.rewritten(lambda text: re.sub(rf"\b{re.escape(self.old)}\b", self.new, text))
        # A copied unit may declare the name for itself, and is then right either way.
        copied = next((unit for unit in tree.walk() if unit.is_copy), None)
        return [renamed, renamed.replacing(copied, copied)] if copied else [renamed]


@dataclass(frozen=True)
class Release:
    """Gives the unreleased entries a version. Applied after the other edit, whose new entries stay unreleased."""

    section: Unit
    version: str
    keeps_heading: bool
    last_entry: Insert | None
    kind: str = "release"

    def apply(self, tree):
        known = {unit.id for unit in self.section.walk()}
        if self.last_entry:
            tree = self.last_entry.apply(tree)[0]
            known.add(self.last_entry.unit.id)
        found = tree.find(self.section)
        released, waiting = self._divide(found, known)
        released = released.rewritten(lambda text: re.sub(r"(?i)\bunreleased\b", self.version, text))
        if not self.keeps_heading and not waiting.parts():
            return [tree.replacing(found, released)]
        spacer = [] if released.blank_lines_above else [Unit("line", text="\n")]
        return [tree.replacing(found, waiting, *spacer, released)]

    def _divide(self, section, known):
        released, waiting = [], heading_of(section)
        for child in section.children:
            if child.id not in known:
                waiting.append(child)
            elif child.kind == "section":
                old, new = self._divide(child, known)
                released.append(old)
                waiting += [new] if new.parts() else []
            else:
                released.append(child)
        return section.holding(released), section.holding(waiting)


def heading_of(section):
    """A section's title, with its underline and the blank lines above it."""
    end = section.blank_lines_above + 1
    is_underlined = not section.children[end - 1].text.startswith(("#", "["))
    return list(section.children[: end + int(is_underlined)])
