"""Pairs of edits that meet. Each scenario takes an editor, and gives a plan or raises DoesNotFit."""

import re
from dataclasses import dataclass, replace

from support.planted import truth
from support.planted.editor import VERSION, DoesNotFit
from support.planted.edits import Change, Delete, Gap, Insert, Release, Rename, heading_of
from support.planted.reading import bound_names, read
from support.planted.units import Unit, written


@dataclass(frozen=True)
class Plan:
    start: Unit
    one: object  # None for a side that makes no edit of its own
    other: object
    right: list | None = None  # the right merges, where they do not follow from the edits alone
    before: Unit | None = None  # the ancestor, if both sides made an edit that led from there to the start


def nearby(editor):
    """Any two edits, to one unit or to two that touch."""
    unit = editor.unit()
    return Plan(editor.tree, editor.any_edit(unit), editor.any_edit(editor.near(unit)))


def adjacent_lines(editor):
    line = editor.pick(editor.unit().lines())
    return Plan(editor.tree, editor.change(None, line), editor.change(None, editor.line_at(line, 1)))


def one_gap(editor):
    unit = editor.unit()
    gap = editor.gap(unit)
    return Plan(editor.tree, editor.insert(unit, gap), editor.insert(unit, gap))


def one_name_twice(editor):
    """Both add a definition or a key of one name, with different contents."""
    unit = editor.unit("definition", "key")
    first = editor.put(editor.varied(editor.copy_of(unit, unit)), unit)
    added = editor.after(first)
    change = added.change(added.tree.find(first.unit))
    # With another signature or other attributes, two definitions of one name can be right.
    is_in_the_body = unit.kind == "key" or added.parents[change.line.id].kind == "statement"
    if change.replaces or not unit.name or not is_in_the_body:
        raise DoesNotFit
    second = editor.put(change.apply(added.tree)[0].find(first.unit), unit, editor.pick([first.gap, editor.gap(unit)]))
    return Plan(editor.tree, first, second, right=[])


def same_and_more(editor):
    """Both make one insertion, and one side makes another beside it."""
    shared = editor.insert(editor.unit())
    both = editor.after(shared)
    return Plan(both.tree, None, both.insert(both.tree.find(shared.unit)), before=editor.tree)


def same_part_in_a_new_unit(editor):
    """One side adds a last part to a unit. The other adds a unit after it, which has the same part."""
    unit = editor.pick(unit for unit in editor.units if unit.parts() and unit.parts()[-1].lines())
    if not editor.is_distinct(unit) or (unit.kind == "section" and editor.form.is_changelog):
        raise DoesNotFit
    last = unit.parts()[-1]
    addition = editor.insert(last, editor.gap(last, after=True))
    grown = addition.apply(editor.tree)[0].find(unit)
    if editor.toss():
        grown = grown.holding(child for child in grown.children if child.is_line or child is addition.unit)
    return Plan(editor.tree, addition, editor.put(editor.varied(grown.copy()), unit, editor.gap(unit, after=True)))


def same_decorator_on_a_new_unit(editor):
    unit, name = editor.unit("definition"), editor.word()
    new = editor.varied(unit.copy())
    decorated = editor.decorate(new, name).apply(new)[0]
    return Plan(editor.tree, editor.decorate(unit, name), editor.put(decorated, unit, editor.gap(unit, after=False)))


def white_space(editor):
    """One side changes white space where it may have meaning, and the other a word there or next to it."""
    lines = editor.tree.lines()
    delicate = [line for line in lines if re.search(editor.form.delicate, line.text)]
    verbatim = [line for line in lines if line.kind == "verbatim"]
    line = editor.pick(editor.pick(each for each in (lines, delicate, delicate, verbatim) if each))
    other = editor.line_at(line, editor.pick([-1, 0, 1]))
    return Plan(editor.tree, editor.respace(None, line), editor.change(None, other))


def rename_and_use(editor):
    """One side renames something, and the other uses the old name on the line after one that has it."""
    text = editor.tree.render()
    name = editor.pick(name for name in bound_names(editor.form, text) if not re.search(rf"[.>\"']{name}\b", text))
    line = editor.pick(line for line in editor.tree.lines() if re.search(rf"\b{name}\b", line.text))
    following = editor.line_at(line, 1)
    unit, owner = editor.parents[following.id], editor.parents[line.id]
    is_in_scope = editor.parents.get(unit.id) in (owner, editor.parents.get(owner.id))
    if unit.kind != "statement" or following is not unit.lines()[0] or not is_in_scope or unit is owner:
        raise DoesNotFit
    if call := re.search(r"""^[^"'#/]*\w\((\)?)""", following.text):
        use = Change(following, call.start(1), call.start(1), name if call[1] else f"{name}, ", "use")
    else:
        statement = written("statement", editor.fill(editor.form.call, argument=name), unit.margin)
        use = Insert(editor.gap(unit, after=False), statement, "use")
    return Plan(editor.tree, Rename(name, editor.word()), editor.pick([use, use, editor.any_edit(unit)]))


def two_imports(editor):
    """They share a module, a name, or nothing. One name from two modules has no right merge."""
    unit = editor.unit("import")
    gap, shared = editor.gap(unit), editor.pick([{}, {"module": editor.word()}, {"name": editor.word()}])
    templates = [editor.pick(editor.form.imports) for _ in range(2)]
    if "module" in shared:
        templates = editor.form.imports[:1] * 2
    one, other = (editor.put(editor.new_import(unit, each, **shared), unit, gap) for each in templates)
    is_bound_twice = "name" in shared and all("$name" in each for each in templates)
    return Plan(editor.tree, one, other, right=[] if is_bound_twice else None)


def names_in_one_import(editor):
    unit = editor.unit("import")
    line = unit.lines()[-1]
    names = editor.form.name_list and re.match(r"\s*" + editor.form.name_list, line.text)
    if not names:
        raise DoesNotFit
    name = editor.word()
    one = Change(line, names.end(), names.end(), f", {name}", "add name")
    if editor.toss():
        return Plan(editor.tree, one, replace(one, new=f", {editor.word()}"))
    rival = editor.new_import(unit, editor.pick(editor.form.imports), name=name)
    return Plan(editor.tree, one, editor.put(rival, unit), right=[])


def imports_with_an_order(editor):
    """Two imports that are run for their effect, or one that has to be the first."""
    form, unit = editor.form, editor.unit("import")
    if form.first_import and form.first_import not in editor.tree.render() and editor.toss():
        unit = next(each for each in editor.units if each.kind == "import")
        gap = editor.gap(unit, after=False)
        first = editor.put(editor.new_import(unit, form.first_import), unit, gap)
        return Plan(editor.tree, first, editor.insert(unit, gap))
    gap = editor.gap(unit)
    effects = [replace(editor.new_import(unit, form.effect_import), ordered=True) for _ in range(2)]
    return Plan(editor.tree, *(editor.put(effect, unit, gap) for effect in effects))


def imports_in_two_scopes(editor):
    """One side adds an import at the end of a guarded block, and the other just after the block."""
    unit, module = editor.unit("import"), editor.word()
    wrap = editor.wrap(unit, editor.pick(editor.form.import_scopes))
    guarded = read(editor.form, wrap.apply(editor.tree)[0].render())
    editor = type(editor)(editor.form, guarded, editor.chance)
    inner = editor.pick(each for each in editor.units if each.words == unit.words)
    if editor.parents[inner.id] is editor.tree:
        raise DoesNotFit
    sides = []
    for neighbour in (inner, editor.parents[inner.id]):
        new = editor.new_import(neighbour, editor.form.imports[0], module=module)
        sides.append(Insert(editor.gap(neighbour, after=True), new))
    return Plan(editor.tree, *sides)


def two_versions(editor):
    """The higher of two raised versions is right. Against a lowered one, nothing is."""
    line = editor.pick(line for line in editor.tree.lines() if VERSION.search(line.text))
    match = VERSION.search(line.text)
    major, minor, patch = old = tuple(map(int, match.groups()))
    options = [(major, minor, patch + 1), (major, minor, patch + 10), (major, minor + 1, 0), (major + 1, 0, 0)]
    options += [(major, minor - 1, patch)] if minor else []
    low, high = sorted(editor.chance.sample(options, 2))
    one, other = (Change(line, match.start(1), match.end(), "{}.{}.{}".format(*v), "version") for v in (low, high))
    return Plan(editor.tree, one, other, right=other.apply(editor.tree) if low > old else [])


def version_in_parts(editor):
    """3.4.1 and 3.5.0 do not make 3.5.1."""
    neighbour = editor.unit("definition", "key", "element")
    editor, unit = editor.plant(editor.pick(editor.form.version_parts), neighbour)

    def raised(old, new):
        line = next(line for line in unit.lines() if re.search(rf"\b{old}\b", line.text))
        return Change(line, line.text.rindex(old), line.text.rindex(old) + 1, new, "version")

    minor = raised("4", "5")
    return Plan(editor.tree, raised("0", "1"), minor, right=minor.apply(editor.tree))


def one_dependency(editor):
    """Both add it under two spellings, or one constrains it while the other constrains or removes it."""
    is_listed = re.compile(r"(?i).*(dependencies|requires(-dist)?)|").fullmatch
    neighbour = editor.pick(unit for unit in editor.units if unit.kind == "item" and is_listed(unit.place))
    first, second = editor.word(), editor.word()

    def requirement(name, constraint):
        return editor.fill(editor.form.dependency, name=name, constraint=constraint).replace(', specifier = ""', "")

    if editor.toss() and not editor.form.package:
        spellings = [f"{first}-{second}", f"{first}_{second}", f"{first.title()}.{second}"]
        gap, sides = editor.gap(neighbour), []
        for constraint in (">=2.0", "<1.5"):
            new = written("item", requirement(editor.pick(spellings), constraint), neighbour.margin)
            sides.append(editor.put(new, neighbour, gap))
        return Plan(editor.tree, *sides, right=[])
    editor, unit = editor.plant(requirement(first, ""), neighbour)
    line = unit.lines()[0]
    one, other = (Change(line, len(unit.margin), len(line.text), requirement(first, each)) for each in (">=2", "<1.5"))
    return Plan(editor.tree, one, editor.pick([other, Delete(unit)]), right=[])


def export_conditions(editor):
    """Node takes the first condition that matches, so `default` has to come last."""
    keys = [unit for unit in editor.units if editor.parents[unit.id] in editor.tree.parts()]
    neighbour = editor.pick(keys)
    for old in (key for key in keys if key.name == "exports"):
        if old is neighbour:
            raise DoesNotFit
        editor = editor.after(Delete(old))
    editor, unit = editor.plant(
        '"exports": {\n  ".": {\n    "import": "./a.mjs"\n  }\n}\n', editor.tree.find(neighbour)
    )
    gap = Gap.beside(unit, unit.lines()[2], after=True)
    names = editor.pick(["require", "browser", "node"]), "default"
    one, other = (Insert(gap, written("key", f'"{name}": "./{name}.js"\n', unit.margin + "    ")) for name in names)
    both = Insert(gap, Unit("key", (one.unit, other.unit)))
    return Plan(editor.tree, one, other, right=both.apply(editor.tree))


def _unreleased(editor):
    sections = (unit for unit in editor.units if unit.kind == "section")
    return editor.pick([unit for unit in sections if "unreleased" in unit.lines()[0].text.lower()][:1])


def _new_section(editor, like, title, entries):
    heading = Unit("section", tuple(heading_of(like))).copy()
    heading = heading.rewritten(lambda text: re.sub(r"\[?\w.*", title, text))
    return heading.holding([*heading.children, Unit("line", text="\n"), *entries])


def _new_entry(editor):
    entry = editor.pick(unit for unit in editor.units if unit.kind == "entry" and not unit.place)
    return editor.varied(entry.holding(entry.children[entry.blank_lines_above :]).copy())


def release_and_entry(editor):
    """One side adds an entry. The other cuts a release, and may add a last entry of its own at the same place."""
    section = _unreleased(editor)
    entries = [unit for unit in section.walk() if unit.kind == "entry" and not unit.place]
    neighbour = editor.pick(entries[:1])
    gap = editor.gap(neighbour)
    last_entry = editor.pick([None, editor.insert(neighbour, gap)])
    return Plan(editor.tree, editor.insert(neighbour, gap), Release(section, "99.1.0", editor.toss(), last_entry))


def two_releases(editor):
    """Each entry stays under its own release, and the higher release goes on top."""
    section = _unreleased(editor)
    gap = editor.gap(section, after=True)
    high, low = (
        editor.put(_new_section(editor, section, version, [_new_entry(editor)]), section, gap)
        for version in ("99.2.0", "99.1.1")
    )
    return Plan(editor.tree, high, low, right=Insert(gap, Unit("section", (high.unit, low.unit))).apply(editor.tree))


def entries_with_one_detail(editor):
    """Two new entries have the same sub-item or code block, and each has to keep it."""
    neighbour = editor.pick(unit for unit in editor.units if unit.kind == "entry" and not unit.place)
    detail = editor.pick(["  - **Breaking change**\n", "\n  ```sh\n  make clean\n  ```\n", "  See the guide.\n"])
    gap, bullet = editor.gap(neighbour), neighbour.lines()[0].text.lstrip()[0]
    entries = [written("entry", f"{bullet} Add `{editor.word()}`.\n{detail}", neighbour.margin) for _ in range(2)]
    return Plan(editor.tree, *(editor.put(entry, neighbour, gap) for entry in entries))


def locked_packages(editor):
    """Two new packages are fine. One package at two versions is not, nor one that needs what the other side removed."""
    form = editor.form
    named = [(unit, re.match(form.package_name, unit.render().lstrip())) for unit in editor.units]
    neighbour, match = editor.pick(pair for pair in named if pair[1])
    first, second = (f"{match[1]}-{editor.word()}" for _ in range(2))

    def package(name, version="1.0.0", needs=match[1]):
        return editor.fill(form.package, name=name, version=version, needs=needs)

    def added(beside, text):
        return editor.put(written(beside.kind, text, beside.margin), beside, editor.gap(beside, after=True))

    variant = editor.pick(["apart", "apart", "twice", "removed"] if "$needs" in form.package else ["apart"])
    if variant == "apart":
        return Plan(editor.tree, added(neighbour, package(first)), added(neighbour, package(second)))
    if variant == "twice":
        return Plan(editor.tree, added(neighbour, package(first)), added(neighbour, package(first, "1.2.0")), right=[])
    editor, needed = editor.plant(package(first), neighbour, after=True)
    return Plan(editor.tree, Delete(needed), added(needed, package(second, needs=first)), right=[])


def refined(editor):
    """Both have one edit in their history, and one side went on to change what it added."""
    shared = editor.insert(editor.unit())
    both = editor.after(shared)
    change = both.change(both.tree.find(shared.unit))
    if change.replaces:
        raise DoesNotFit
    return Plan(both.tree, None, change, before=editor.tree)


def stacked(editor):
    """Both have one edit in their history, and each went on from there."""
    shared = editor.insert(editor.unit())
    both = editor.after(shared)
    unit = both.tree.find(shared.unit)
    return Plan(both.tree, both.any_edit(unit), both.any_edit(both.near(unit)), before=editor.tree)


def reverted(editor):
    """The base had the head's insertion for a while, and took it out again. The head still wants it."""
    unit = editor.unit()
    one, other = editor.insert(unit), editor.change(unit)
    if not truth.merges(editor.tree, one, other):
        raise DoesNotFit
    return Plan(editor.tree, one, other)


def for_format(form):
    """The scenarios that need no history. One that is listed several times is drawn that much more often."""
    if form.package:
        return [locked_packages] * 3 + ([one_dependency] if form.dependency else [])
    found = [nearby] * 8 + [one_gap, white_space] * 2
    found += [adjacent_lines, one_name_twice, same_and_more, same_part_in_a_new_unit, two_versions]
    special = [
        (form.grammar and form.call, [rename_and_use] * 3),
        (form.decorator, [same_decorator_on_a_new_unit]),
        (form.imports, [two_imports, two_imports, names_in_one_import]),
        (form.effect_import, [imports_with_an_order]),
        (form.import_scopes, [imports_in_two_scopes]),
        (form.version_parts, [version_in_parts]),
        (form.dependency, [one_dependency] * 3),
        (form.name == "package.json", [export_conditions]),
        (form.is_changelog, [release_and_entry, two_releases, entries_with_one_detail] * 2),
    ]
    for applies, scenarios in special:
        if applies:
            found += scenarios
    return found


def for_union(form):
    """`merge=union` asks for both sides' lines, so only insertions have a truth that it must respect."""
    if form.is_changelog:
        return [one_gap, release_and_entry, two_releases, entries_with_one_detail]
    return [one_gap, one_gap, same_and_more, same_part_in_a_new_unit]
