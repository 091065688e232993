"""Makes up single edits to one tree, at random."""

import re
from dataclasses import replace
from string import Template

from support.planted.edits import Change, Delete, Gap, Insert, Move, Reindent, Wrap
from support.planted.units import written

VERSION = re.compile(r"(?<![\w.])v?(\d+)\.(\d+)\.(\d+)(?![\w.+-])")
# Neither a part of a version nor an escape.
_WORD = re.compile(r"(?<![\w\\])[A-Za-z_]\w+|(?<![\w.^~=-])\d+(?![\w.])")
_ABOUT_A_VERSION = re.compile(r"(?i)version|release|\brev\b|major|minor|patch|\d\.\d")
_COMMENT = re.compile(r"\s*(//|/\*|\*|#(?!\[))")


class DoesNotFit(Exception):
    """The file has no place for what was to be planted."""


class Editor:
    def __init__(self, form, tree, chance):
        self.form = form
        self.tree = tree
        self.chance = chance
        self.units = [unit for unit in tree.walk() if not unit.is_line and unit is not tree and unit.words]
        self.parents = {child.id: unit for unit in tree.walk() for child in unit.children}

    def after(self, edit):
        """An editor of the tree that an edit leaves."""
        return Editor(self.form, self.pick(edit.apply(self.tree)[:1]).rewritten(str), self.chance)

    def pick(self, options):
        options = list(options)
        if not options:
            raise DoesNotFit
        return self.chance.choice(options)

    def toss(self):
        return self.chance.random() < 0.5

    def word(self):
        """A name that nothing else has."""
        return "".join(self.pick("bdfgklmnprstvz") + self.pick("aeiou") for _ in range(4))

    def fill(self, template, **values):
        if not template:
            raise DoesNotFit
        return Template(template).substitute({"name": self.word(), "module": self.word(), **values})

    def unit(self, *kinds):
        """Every kind is as likely as another, however few units it has."""
        kind = self.pick(sorted({unit.kind for unit in self.units if not kinds or unit.kind in kinds}))
        return self.pick(unit for unit in self.units if unit.kind == kind and self.is_distinct(unit))

    def is_distinct(self, unit):
        """Of two equal siblings, nobody could tell which was edited."""
        return self._count_among(self.parents[unit.id], unit) == 1

    def _count_among(self, parent, unit):
        return sum(part.words == unit.words for part in parent.parts())

    def near(self, unit):
        """The unit itself, or one that it touches."""
        parent = self.parents[unit.id]
        siblings = parent.parts()
        n = siblings.index(unit)
        around = [*siblings[max(n - 1, 0) : n + 2], *siblings[n + 1 : n + 2], *unit.parts()[:1], *unit.parts()[-1:]]
        if parent is not self.tree and n in (0, len(siblings) - 1):
            around.append(parent)
        return self.pick(each for each in around if each.lines() and self.is_distinct(each))

    def gap(self, unit, after=None):
        return Gap.beside(self.tree, unit, self.toss() if after is None else after)

    def any_edit(self, unit):
        makers = [self.insert, self.insert, self.change, self.change, self.change, Delete, self.move, self.respace]
        if unit.kind == "statement" and self.form.grammar:
            makers.append(self.wrap)
        if unit.kind == "definition" and self.form.decorator:
            makers.append(self.decorate)
        if unit.name and not self.form.grammar:
            makers.append(self.retitle)
        return self.pick(makers)(unit)

    def insert(self, neighbour, gap=None):
        return self.put(self.new_like(neighbour), neighbour, gap)

    def put(self, unit, neighbour, gap=None):
        """Insert a unit beside another, with as many blank lines as that has."""
        gap = gap or self.gap(neighbour)
        own = unit.children[unit.blank_lines_above :]
        blanks = written("", "\n" * neighbour.blank_lines_above).children
        if not blanks and neighbour.kind in ("section", "paragraph"):
            raise DoesNotFit
        return Insert(gap, replace(unit, children=(*blanks, *own)))

    def new_like(self, neighbour):
        """Mostly a copy of a unit nearby, so that its lines stand in the file twice."""
        if neighbour.kind == "import":
            return self.new_import(neighbour, self.pick(self.form.imports))
        if neighbour.kind == "section" and self.form.is_changelog:
            raise DoesNotFit
        alike = [unit for unit in self.units if (unit.kind, unit.place) == (neighbour.kind, neighbour.place)]
        n = alike.index(neighbour)
        copied = self.copy_of(self.pick(alike[max(n - 3, 0) : n + 4]), neighbour)
        parent = self.parents[neighbour.id]
        may_repeat = copied.kind in ("statement", "key") or copied.place == "entry"
        if may_repeat and not self._count_among(parent, copied) and self.toss():
            return copied
        return self.varied(copied)

    def new_import(self, neighbour, template, **values):
        return written("import", self.fill(template, **values), neighbour.margin, place=neighbour.place)

    def copy_of(self, unit, neighbour):
        old, new = unit.margin, neighbour.margin
        moved = unit.copy().rewritten(lambda text: new + text.removeprefix(old) if text.strip() else text)
        return replace(moved, ordered=neighbour.ordered)

    def varied(self, unit):
        """The unit under a new name, or with a new word in its first line if it has no name."""
        lines = [line for line in unit.lines() if _WORD.search(line.text)]
        lines = [line for line in lines if self.form.syntax == "prose" or not _COMMENT.match(line.text)]
        if unit.name:
            name = self.word()
            line, match = self._where_named(unit, lines)
            return replace(Change(line, *match.span(), name).apply(unit)[0].rewritten(str), name=name)
        line = self.pick(lines[:1] if unit.kind != "element" else self._lines_with_values(lines)[:1])
        words = self._words(line, unit)
        match = self.pick(words[:1] if unit.kind == "item" else words[-2:])
        return Change(line, *match.span(), self.word()).apply(unit)[0].rewritten(str)

    def _where_named(self, unit, lines):
        found = ((line, re.search(rf"(?<![\w@]){re.escape(unit.name)}(?!\w)", line.text)) for line in lines)
        return self.pick([pair for pair in found if pair[1]][:1])

    def _lines_with_values(self, lines):
        return [line for line in lines if re.search(r'="|>[^<\s]', line.text)]

    def _words(self, line, owner):
        """The words of a line that are not its key or its tag."""
        start = 0
        if owner.kind == "key" and line is owner.lines()[0]:
            start = line.text.find(owner.name) + len(owner.name)
        elif self.form.syntax in ("yaml", "xml") and (key := re.match(r'\s*(- [\w-]+:|<[^>"]*)', line.text)):
            start = key.end()
        words = [word for word in _WORD.finditer(line.text, start) if line.text[: word.start()][-2:] != "</"]
        return [word for word in words if not (word[0].isdigit() and _ABOUT_A_VERSION.search(line.text))]

    def change(self, unit, line=None):
        if not line:
            lines = [line for line in unit.lines() if _WORD.search(line.text)]
            line = self.pick([*lines[:1], *lines[-1:], self.pick(lines)])
        owner = self.parents[line.id]
        match = self.pick(self._words(line, owner)[-3:])
        new = str(int(match[0]) + self.chance.randint(1, 900)) if match[0].isdigit() else self.word()
        change = Change(line, *match.span(), new)
        return replace(change, replaces=self._renamed_by(change, owner))

    def _renamed_by(self, change, owner):
        """The owner of the changed line, if the change makes another unit of it."""
        name_at = change.line.text.find(owner.name) if owner.name else -1
        is_in_its_name = name_at >= 0 and name_at <= change.start <= name_at + len(owner.name)
        return owner if is_in_its_name or owner.kind in ("item", "import", "section") else None

    def retitle(self, unit):
        line, match = self._where_named(unit, unit.lines())
        return Change(line, *match.span(), self.word(), "rename", replaces=unit)

    def move(self, unit):
        """To a place nearby, in the same parent or in another."""
        alike = [each for each in self.units if (each.kind, each.place) == (unit.kind, unit.place)]
        n = alike.index(unit)
        beside = self.pick(each for each in alike[max(n - 2, 0) : n + 3] if each.margin == unit.margin)
        gap = self.gap(beside)
        is_elsewhere = gap.parent is not self.parents[unit.id]
        if unit in (gap.previous, gap.following) or (is_elsewhere and self._count_among(gap.parent, unit)):
            raise DoesNotFit
        return Move(unit, gap)

    def wrap(self, unit, wrapper=None):
        opening, closing = self.pick([wrapper or self.form.wrapper] if self.form.wrapper else [])
        return Wrap(unit, self.fill(opening), closing, "\t" if "\t" in unit.margin else "    ")

    def decorate(self, unit, name=None):
        first = self.pick([line for line in unit.lines() if not _COMMENT.match(line.text)][:1])
        text = self.fill(self.form.decorator, name=name or self.word())
        decorator = written("decorator", text, unit.margin, ordered=self.form.decorators_have_order)
        return Insert(Gap.beside(unit, first, after=False), decorator, "decorate")

    def respace(self, unit, line=None):
        """An edit of white space alone. Whether it has meaning is found out later, from the text that it leaves."""
        line = line or self.pick(unit.lines())
        owner, text = self.parents[line.id], line.text
        margin, end = len(text) - len(text.lstrip()), len(text) - 1
        spaces = [match.span() for match in re.finditer(r"(?<=[^\w\s]) (?=\S)|(?<=\S) (?=[^\w\s])", text)]
        joints = [match.start() for match in re.finditer(r"(?<=\w)[.:(=,]|(?<=\S) ", text)]
        options = [Change(line, end + 1, end + 1, "\n", "spacing"), Change(line, end, end, " ", "spacing")]
        options += [Change(line, *self.pick(spaces), "", "spacing")] * 3 if spaces else []
        if joints:
            position = self.pick(joints)
            options += [Change(line, position, position, " ", "spacing")] * 2
        options = [replace(each, replaces=self._renamed_by(each, owner)) for each in options]
        if line.kind == "verbatim":
            options += [Change(line, 0, 0, "    ", "spacing"), Change(line, 0, margin, "", "spacing")]
        elif owner is not self.tree and (self.form.syntax != "prose" or owner.kind == "entry"):
            options += [Reindent(owner, each) for each in self._other_margins(owner)]
        return self.pick(options)

    def _other_margins(self, unit):
        """Those that would take a unit out of its parent, or into the sibling above."""
        if self.form.grammar and any(line.kind == "verbatim" for line in unit.lines()):
            # Some languages take a long string's indentation off, so moving all of it may or may not have meaning.
            return []
        parent = self.parents[unit.id]
        deeper = unit.margin + ("    " if self.form.grammar else "  ")
        return [deeper] if parent is self.tree else [deeper, parent.margin]

    def plant(self, text, neighbour, after=None):
        """An editor of the tree with some more lines in it, and the unit that holds them."""
        unit = written(neighbour.kind, text, neighbour.margin, place=neighbour.place)
        editor = self.after(self.put(unit, neighbour, self.gap(neighbour, after)))
        return editor, editor.tree.find(unit)

    def line_at(self, line, distance):
        lines = self.tree.lines()
        n = lines.index(line) + distance
        return self.pick(lines[n : n + 1] if n >= 0 else [])
