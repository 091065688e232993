"""A file as a tree that is never changed in place. Its leaves are lines, and a unit keeps its id through every edit."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

_ids = count()


@dataclass(frozen=True, eq=False)
class Unit:
    kind: str
    children: tuple = ()
    text: str = ""  # only a line has one
    name: str = ""
    place: str = ""  # units of one kind and place can stand in for each other
    ordered: bool = False  # its position among its like has meaning
    splices: tuple = ()  # (start, end, new), against the unedited text, so that two sides can edit one line
    indent: str = ""  # what a wrapper adds to each line
    is_copy: bool = False
    id: int = field(default_factory=lambda: next(_ids))

    @property
    def is_line(self):
        return bool(self.text)

    def render(self):
        return self._rendered

    @cached_property
    def words(self):
        """The text without its layout and commas, to tell whether two units are equal."""
        return self.render().replace(",", "").split()

    @cached_property
    def _rendered(self):
        text = self.text or "".join(child.render() for child in self.children)
        for start, end, new in sorted(self.splices, reverse=True):
            text = text[:start] + new + text[end:]
        return indented(text, self.indent) if self.indent else text

    def walk(self):
        waiting = [self]
        while waiting:
            unit = waiting.pop()
            yield unit
            waiting += reversed(unit.children)

    def lines(self):
        """The lines that are not blank."""
        return [each for each in self.walk() if each.text.strip()]

    def parts(self):
        """The children that are more than a line."""
        return [child for child in self.children if not child.is_line]

    def find(self, wanted):
        return next((each for each in self.walk() if each.id == wanted.id), None)

    def parent_of(self, wanted):
        return next((each for each in self.walk() if each.children and each.position_of(wanted) is not None), None)

    def position_of(self, wanted):
        return next((n for n, child in enumerate(self.children) if child.id == wanted.id), None)

    def replacing(self, old, *new):
        """The tree with some units, or none, in the place of one."""
        if not self.children:
            return self
        if (position := self.position_of(old)) is not None:
            return self.holding([*self.children[:position], *new, *self.children[position + 1 :]])
        return self.holding(child.replacing(old, *new) for child in self.children)

    def holding(self, children):
        children = tuple(children)
        return self if children == self.children else replace(self, children=children)

    def rewritten(self, change):
        """The tree with a function applied to the text of each line."""
        if self.is_line:
            text = change(self.render())
            return self if text == self.text and not self.splices else replace(self, text=text, splices=())
        return self.holding(child.rewritten(change) for child in self.children)

    def copy(self):
        return replace(self, children=tuple(child.copy() for child in self.children), is_copy=True, id=next(_ids))

    @property
    def margin(self):
        return re.match(r"[ \t]*", self.lines()[0].text)[0]

    @property
    def blank_lines_above(self):
        return re.match(r"(?:[ \t]*\n)*", self.render())[0].count("\n")


def split(text):
    return re.findall(r"[^\n]*\n", text)


def indented(text, margin):
    return "".join(margin + line if line.strip() else line for line in split(text))


def written(kind, text, margin="", **details):
    """A new unit with the given lines."""
    return Unit(kind, tuple(Unit("line", text=line) for line in split(indented(text, margin))), **details)
