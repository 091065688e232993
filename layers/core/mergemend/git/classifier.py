"""Reading git's automatic merge as conflicts.

This is the one place that says which paths are conflicted. It goes by index stages and git's conflict types, and never
looks for markers.
"""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from mergemend import limits
from mergemend.git import trees
from mergemend.git.conflicts import TEXT, Conflict, Kind, Sides, opaque_kind
from mergemend.git.history import renames
from mergemend.git.merge_tree import Automatic, Record, Stage
from mergemend.git.repository import Repository
from mergemend.git.trees import Changes, Entry
from mergemend.outcomes import Outcome, Stop
from mergemend.text.lines import readable
from mergemend.text.plain import code

# A group of paths may have several records. The first of these that it has gives its kind.
_KIND_OF_RECORD = {
    "file/directory": Kind.FILE_DIRECTORY,
    "rename/rename": Kind.RENAME_RENAME,
    "rename involved in collision": Kind.RENAME_RENAME,
    "rename/delete": Kind.RENAME_DELETE,
    "directory rename suggested": Kind.DIRECTORY_RENAME,
    "file in way of directory rename": Kind.DIRECTORY_RENAME,
    "directory rename collision": Kind.DIRECTORY_RENAME,
    "modify/delete": Kind.MODIFY_DELETE,
}
_SPLIT = "directory rename unclear split"
_MODE_NAMES = {trees.FILE: "regular", trees.EXECUTABLE: "executable"}

# For each choice of where a file goes, the paths that then hold it.
_Places = dict[str, list[bytes]]


@dataclass
class _Group:
    """Paths that git's records tie together, and those records."""

    paths: list[bytes]
    records: list[Record] = field(default_factory=list)


def _distinct(groups: Iterable[_Group]) -> list[_Group]:
    """Each group once, in the order in which they first come."""
    return list({id(group): group for group in groups}.values())


class Classifier:
    """Reads the stages and records of git's automatic merge as conflicts, each with its kind and its options."""

    def __init__(self, repository: Repository, automatic: Automatic, head: str, base: str, ancestor: str) -> None:
        self.repository = repository
        self.automatic = automatic
        self.commits = {"head": head, "base": base, "ancestor": ancestor}
        self.stages: dict[bytes, list[Stage]] = {}
        for stage in automatic.stages:
            self.stages.setdefault(self.real(stage.path), []).append(stage)

    def real(self, path: bytes) -> bytes:
        """The path for which git invented `path~LABEL`. Any other path is returned as it is."""
        stem, _, label = path.rpartition(b"~")
        return stem if readable(label) in (self.commits["head"], self.commits["base"]) else path

    def invented_paths(self) -> list[bytes]:
        """Each `path~LABEL`, under which git keeps a file whose own path is taken."""
        named = {path for record in self.automatic.records for path in record.paths}
        staged = {stage.path for stage in self.automatic.stages}
        return [path for path in named | staged if self.real(path) != path]

    def conflicts(self) -> list[Conflict]:
        self._require_small_files()
        found = [self._conflict(group) for group in self._groups()]
        taken = {path for conflict in found for path in conflict.sides}
        for record in self.automatic.records:
            if record.type == _SPLIT:
                found += self._split(record.paths[0], taken)
        if not found and not self.automatic.clean:
            named = code(self.automatic.records[0].paths[0])
            raise Stop(Outcome.UNSUPPORTED, f"Git reports a conflict at {named} that names no file. Merge it by hand.")
        return sorted(found, key=lambda conflict: conflict.path)

    def _require_small_files(self) -> None:
        for stage in self.automatic.stages:
            if stage.entry.is_file and self.repository.size(stage.entry.oid) > limits.FILE_BYTES:
                raise Stop(
                    Outcome.UNSUPPORTED,
                    f"{code(self.real(stage.path))} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB"
                    " for a conflicted file. Merge this one by hand.",
                )

    def _groups(self) -> list[_Group]:
        """The conflicted paths in groups. Each record joins all the groups that hold one of its paths."""
        group_of = {path: _Group([path]) for path in self.stages}
        for record in self.automatic.records:
            if record.type == _SPLIT:
                continue
            paths = [self.real(path) for path in record.paths]
            if record.type == "file/directory":
                paths += map(self.real, trees.leaves(self.repository, self.automatic.tree, paths[0]))
            records = []
            for earlier in _distinct(group_of[path] for path in paths if path in group_of):
                paths += earlier.paths
                records += earlier.records
            joined = _Group(list(dict.fromkeys(paths)), [*records, record])
            group_of |= dict.fromkeys(joined.paths, joined)
        return _distinct(group_of.values())

    def _at(self, side: str, path: bytes) -> Entry | None:
        return trees.leaf(self.repository, self.repository.commit(self.commits[side]).tree, path)

    def _staged(self, path: bytes) -> Sides:
        numbered = {stage.number: stage.entry for stage in self.stages.get(path, ())}
        return Sides(ancestor=numbered.get(1), head=numbered.get(2), base=numbered.get(3))

    def _merged(self, path: bytes) -> Entry | None:
        return trees.leaf(self.repository, self.automatic.tree, path)

    def _conflict(self, group: _Group) -> Conflict:
        """The group as one file with a choice of places, if it is that simple, or else as a choice of one side."""
        records = {record.type: record for record in group.records}
        leading = next((name for name in _KIND_OF_RECORD if name in records), None)
        kind = _KIND_OF_RECORD[leading] if leading else None
        staged = [path for path in group.paths if path in self.stages]
        named = [self.real(path) for path in records[leading].paths] if leading else group.paths
        if leading == "rename/rename" and len(group.records) == 1:
            old, in_head, in_base = named
            # Git's stages hold an attempt at merging the content here, markers and all. The commits hold the sides.
            sides = Sides(self._staged(old).ancestor, self._at("head", in_head), self._at("base", in_base))
            places = {"head": [in_head], "base": [in_base], "both": [in_head, in_base]}
            conflict = self._placed(in_head, kind, sides, group.paths, places if len(sides.present) == 2 else {})
        elif leading == "directory rename suggested" and len(group.paths) == 2 and self._moves_alone(*named):
            destination, origin = named
            places = {"move": [destination], "stay": [origin]}
            conflict = self._placed(destination, kind, self._staged(destination), group.paths, places)
        elif len(staged) == 1 and leading in (None, "modify/delete", "rename/delete"):
            sides = self._staged(staged[0])
            places = {"merge": staged} if len(sides.present) == 2 else {"keep": staged, "delete": []}
            conflict = self._placed(staged[0], kind, sides, group.paths, places)
        else:
            conflict = None
        conflict = conflict or self._either_side(named[0], kind or Kind.CONTENT, group.paths)
        return replace(conflict, stages=tuple(stage for path in staged for stage in self.stages[path]))

    def _moves_alone(self, destination: bytes, origin: bytes) -> bool:
        """Whether a file can follow its renamed directory: not if a side has a file of its own at the destination."""
        return origin not in self.stages and not (self._at("head", destination) or self._at("base", destination))

    def _placed(
        self, path: bytes, kind: Kind | None, sides: Sides, paths: list[bytes], places: _Places
    ) -> Conflict | None:
        """One file, with a choice of where it goes, of its mode and, if it is not text, of whose content it has."""
        if not places or not sides.present:
            return None
        opaque = self._why_not_text(sides, paths)
        variants = _opaque_variants(sides) if opaque else _text_variants(sides)
        options: dict[str, Changes] = {}
        for place, holders in places.items():
            for variant, entry in variants.items():
                emptied = dict.fromkeys(paths)
                options[_option_name(place, variant)] = emptied | dict.fromkeys(holders, entry)
        kind = kind or _kind_in_place(sides, opaque)
        return Conflict(path, kind, dict.fromkeys(paths, sides), options, is_text=not opaque)

    def _why_not_text(self, sides: Sides, paths: list[bytes]) -> Kind | None:
        """Why the file cannot be merged by lines, or None if it can."""
        entries = list(sides.present)
        if sides.ancestor and sides.ancestor.is_file:
            entries.append(sides.ancestor)
        for entry in entries:
            if opaque := opaque_kind(self.repository, entry):
                return opaque
        return None if self.automatic.unmergeable.isdisjoint(paths) else Kind.BINARY

    def _either_side(self, path: bytes, kind: Kind, paths: list[bytes]) -> Conflict:
        """A tangle of paths, settled by making them all what one side has."""
        sides = {}
        for each in paths:
            staged = self._staged(each)
            head, base = self._at("head", each), self._at("base", each)
            if kind is Kind.FILE_DIRECTORY:
                # What git moved or merged into the directory belongs to the side that has the directory.
                merged = None if each in self.stages else self._merged(each)
                head_has_the_file = self._staged(path).head is not None
                if head_has_the_file:
                    head, base = staged.head, staged.base or merged
                else:
                    head, base = staged.head or merged, staged.base
            sides[each] = Sides(staged.ancestor, head, base)
        options: dict[str, Changes] = {
            "head": {each: found.head for each, found in sides.items()},
            "base": {each: found.base for each, found in sides.items()},
        }
        if kind is Kind.DIRECTORY_RENAME:
            if not any(each in self.stages for each in paths):
                options = {"stay": {each: self._merged(each) for each in paths}}
                path = paths[-1]
            elif all(len(set(found.present)) < 2 for found in sides.values()):
                # Both sides' files can stay where they were written, since no two of them share a path.
                options["stay"] = {each: found.head or found.base for each, found in sides.items()}
        return Conflict(path, kind, sides, options, is_text=False)

    def _split(self, folder: bytes, taken: set[bytes]) -> Iterator[Conflict]:
        """A conflict for each file that one side added to a directory that the other side split up.

        The paths that a file may move to are added to `taken`, so that no two files are offered the same one.
        """
        head_tree = self.repository.commit(self.commits["head"]).tree
        head_added = trees.lookup(self.repository, head_tree, folder) is not None
        homes = self._new_homes(folder, "base" if head_added else "head")
        for path, entry in trees.leaves(self.repository, self.automatic.tree, folder).items():
            if path in taken or self._at("ancestor", path):
                continue
            inside = path[len(folder) + 1 :]
            moves = [posixpath.join(home, inside) for home in homes]
            free = [move for move in moves if not trees.lookup(self.repository, self.automatic.tree, move)]
            free = [move for move in free if move not in taken]
            taken.update(free)
            places = {"stay": [path]} | {f"move:{readable(move)}": [move] for move in free}
            sides = Sides(head=entry) if head_added else Sides(base=entry)
            if conflict := self._placed(path, Kind.DIRECTORY_SPLIT, sides, [path, *free], places):
                yield conflict

    def _new_homes(self, folder: bytes, side: str) -> list[bytes]:
        """The directories into which a side moved the folder's files."""
        homes = set()
        for old, new in renames(self.repository, self.commits["ancestor"], self.commits[side]).items():
            if old.startswith(folder + b"/"):
                subfolder = posixpath.dirname(old.removeprefix(folder)).rstrip(b"/")
                homes.add(posixpath.dirname(new).removesuffix(subfolder))
        return sorted(homes)


def _text_variants(sides: Sides) -> dict[str, Entry]:
    """The entries that a text file may become, by name: one for each mode. An only one has no name."""
    modes = sides.modes
    names = _MODE_NAMES if len(modes) > 1 else {}
    return {names.get(mode, ""): Entry(mode, TEXT) for mode in modes}


def _opaque_variants(sides: Sides) -> dict[str, Entry]:
    """The entries that any other file may become, by name: one for each side. An only one has no name."""
    if not sides.head or not sides.base or sides.head == sides.base:
        return {"": sides.present[0]}
    modes = sides.modes
    variants = {}
    for name, entry in (("head", sides.head), ("base", sides.base)):
        mode = entry.mode if entry.mode in modes else modes[0]
        variants[name] = Entry(mode, entry.oid)
    return variants


def _option_name(place: str, variant: str) -> str:
    """A name such as `keep`, `executable` or `both+head`."""
    if place == "merge" and variant:
        return variant
    return f"{place}+{variant}".rstrip("+")


def _kind_in_place(sides: Sides, opaque: Kind | None) -> Kind:
    """The kind of a conflict in a file that both sides have at the same path."""
    has_same_content = len({entry.oid for entry in sides.present}) == 1
    if has_same_content:
        return Kind.MODE
    if opaque:
        return opaque
    return Kind.CONTENT if sides.ancestor else Kind.ADD_ADD
