"""What conflicted, and the ways in which each conflict can be settled.

This is the one place that says which paths are conflicted. It goes by index stages and git's conflict types, and never
looks for markers.
"""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum

from mergemend import limits
from mergemend.git import trees
from mergemend.git.history import renames
from mergemend.git.hunks import Regions
from mergemend.git.merge_tree import Automatic, Record, Stage
from mergemend.git.repository import Repository
from mergemend.git.trees import SUBMODULE, SYMLINK, Changes, Entry
from mergemend.outcomes import Outcome, Stop
from mergemend.text.lines import readable
from mergemend.text.plain import code

# In an option, the id of the text that comes out of the conflict's regions.
TEXT = ""


class Kind(StrEnum):
    CONTENT = "content"
    ADD_ADD = "add/add"
    MODIFY_DELETE = "modify/delete"
    RENAME_RENAME = "rename/rename"
    RENAME_DELETE = "rename/delete"
    DIRECTORY_RENAME = "directory_rename"
    DIRECTORY_SPLIT = "directory_split"
    FILE_DIRECTORY = "file/directory"
    MODE = "mode"
    SYMLINK = "symlink"
    SUBMODULE = "submodule"
    BINARY = "binary"
    LFS = "lfs"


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


@dataclass(frozen=True)
class Sides:
    ancestor: Entry | None = None
    head: Entry | None = None
    base: Entry | None = None

    @property
    def present(self) -> list[Entry]:
        return [entry for entry in (self.head, self.base) if entry]

    @property
    def modes(self) -> list[int]:
        """The modes that a merge may have: where only one side changed it, that side's."""
        modes = list(dict.fromkeys(entry.mode for entry in self.present))
        changed = [mode for mode in modes if not self.ancestor or mode != self.ancestor.mode]
        same_type = len({entry.is_file for entry in self.present}) == 1
        return changed if changed and same_type else modes


@dataclass(frozen=True)
class Conflict:
    """One decision. It covers several paths when git's records tie them together, as a rename does."""

    path: bytes
    kind: Kind
    sides: dict[bytes, Sides]
    options: dict[str, Changes]
    is_text: bool
    stages: tuple[Stage, ...] = ()
    regions: Regions | None = None
    # The regions against git's own ancestor, when a squash gave a better one.
    git_regions: Regions | None = None

    @property
    def name(self) -> str:
        return readable(self.path)

    @property
    def needs_choice(self) -> bool:
        return list(self.options) != ["merge"]


def opaque_kind(repository: Repository, entry: Entry) -> Kind | None:
    """Why an entry cannot be merged by lines, or None for text."""
    if not entry.is_file:
        return {SYMLINK: Kind.SYMLINK, SUBMODULE: Kind.SUBMODULE}[entry.mode]
    start = repository.read(entry.oid)[:8000]
    if b"\0" in start:
        return Kind.BINARY
    return Kind.LFS if start.startswith(b"version https://git-lfs.github.com/spec/") else None


@dataclass
class _Group:
    paths: list[bytes]
    records: list[Record] = field(default_factory=list)


class Classifier:
    def __init__(self, repository: Repository, automatic: Automatic, head: str, base: str, ancestor: str) -> None:
        self.repository = repository
        self.automatic = automatic
        self.commits = {"head": head, "base": base, "ancestor": ancestor}
        self.stages: dict[bytes, list[Stage]] = {}
        for stage in automatic.stages:
            self.stages.setdefault(self.real(stage.path), []).append(stage)

    def real(self, path: bytes) -> bytes:
        """The path for which git invented `path~LABEL`."""
        stem, _, label = path.rpartition(b"~")
        return stem if readable(label) in (self.commits["head"], self.commits["base"]) else path

    def invented_paths(self) -> list[bytes]:
        named = {path for record in self.automatic.records for path in record.paths}
        return [path for path in named | {stage.path for stage in self.automatic.stages} if self.real(path) != path]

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
        owner = {path: _Group([path]) for path in self.stages}
        for record in self.automatic.records:
            if record.type == _SPLIT:
                continue
            paths = [self.real(path) for path in record.paths]
            if record.type == "file/directory":
                paths += map(self.real, trees.leaves(self.repository, self.automatic.tree, paths[0]))
            joined = list({id(owner[path]): owner[path] for path in paths if path in owner}.values())
            group = _Group(
                list(dict.fromkeys([*paths, *(path for other in joined for path in other.paths)])),
                [*(earlier for other in joined for earlier in other.records), record],
            )
            owner |= dict.fromkeys(group.paths, group)
        return list({id(group): group for group in owner.values()}.values())

    def _at(self, side: str, path: bytes) -> Entry | None:
        return trees.leaf(self.repository, self.repository.commit(self.commits[side]).tree, path)

    def _staged(self, path: bytes) -> Sides:
        numbered = {stage.number: stage.entry for stage in self.stages.get(path, ())}
        return Sides(numbered.get(1), numbered.get(2), numbered.get(3))

    def _conflict(self, group: _Group) -> Conflict:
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
            places = {"move": [named[0]], "stay": [named[1]]}
            conflict = self._placed(named[0], kind, self._staged(named[0]), group.paths, places)
        elif len(staged) == 1 and leading in (None, "modify/delete", "rename/delete"):
            sides = self._staged(staged[0])
            places = {"merge": staged} if len(sides.present) == 2 else {"keep": staged, "delete": []}
            conflict = self._placed(staged[0], kind, sides, group.paths, places)
        else:
            conflict = None
        conflict = conflict or self._either_side(named[0], kind or Kind.CONTENT, group.paths)
        return replace(conflict, stages=tuple(stage for path in staged for stage in self.stages[path]))

    def _moves_alone(self, destination: bytes, origin: bytes) -> bool:
        """False when the other side has a file of its own at the destination."""
        return origin not in self.stages and not (self._at("head", destination) or self._at("base", destination))

    def _placed(
        self, path: bytes, kind: Kind | None, sides: Sides, paths: list[bytes], places: dict[str, list[bytes]]
    ) -> Conflict | None:
        """One file, with a choice of where it goes, of its mode and, if it is not text, of whose content it has."""
        if not places or not sides.present:
            return None
        judged = [*sides.present, *([sides.ancestor] if sides.ancestor and sides.ancestor.is_file else [])]
        opaque = next(filter(None, (opaque_kind(self.repository, entry) for entry in judged)), None)
        if not opaque and not self.automatic.unmergeable.isdisjoint(paths):
            opaque = Kind.BINARY
        modes = sides.modes
        if not opaque:
            names = {trees.FILE: "regular", trees.EXECUTABLE: "executable"} if len(modes) > 1 else {}
            variants = {names.get(mode, ""): Entry(mode, TEXT) for mode in modes}
        elif sides.head and sides.base and sides.head != sides.base:
            variants = {
                name: Entry(entry.mode if entry.mode in modes else modes[0], entry.oid)
                for name, entry in (("head", sides.head), ("base", sides.base))
            }
        else:
            variants = {"": sides.present[0]}
        options: dict[str, Changes] = {}
        for place, where in places.items():
            for variant, entry in variants.items():
                name = variant if place == "merge" and variant else f"{place}+{variant}".rstrip("+")
                options[name] = dict.fromkeys(paths) | dict.fromkeys(where, entry)
        if not kind and len({entry.oid for entry in sides.present}) == 1:
            kind = Kind.MODE
        kind = kind or opaque or (Kind.CONTENT if sides.ancestor else Kind.ADD_ADD)
        return Conflict(path, kind, dict.fromkeys(paths, sides), options, is_text=not opaque)

    def _either_side(self, path: bytes, kind: Kind, paths: list[bytes]) -> Conflict:
        """A tangle of paths, settled by making them all what one side has."""
        sides = {}
        for each in paths:
            staged = self._staged(each)
            head, base = self._at("head", each), self._at("base", each)
            if kind is Kind.FILE_DIRECTORY:
                # What git moved or merged into the directory belongs to the side that has the directory.
                merged = None if each in self.stages else trees.leaf(self.repository, self.automatic.tree, each)
                file_in_head = self._staged(path).head is not None
                head = staged.head or (None if file_in_head else merged)
                base = staged.base or (merged if file_in_head else None)
            sides[each] = Sides(staged.ancestor, head, base)
        options: dict[str, Changes] = {
            "head": {each: found.head for each, found in sides.items()},
            "base": {each: found.base for each, found in sides.items()},
        }
        if kind is Kind.DIRECTORY_RENAME:
            # Both sides' files can stay where they were written, unless two of them share a path.
            apart = all(len(set(found.present)) < 2 for found in sides.values())
            stay = {each: found.head or found.base for each, found in sides.items()}
            if not any(each in self.stages for each in paths):
                options = {"stay": {each: trees.leaf(self.repository, self.automatic.tree, each) for each in paths}}
                path = paths[-1]
            elif apart:
                options["stay"] = stay
        return Conflict(path, kind, sides, options, is_text=False)

    def _split(self, folder: bytes, taken: set[bytes]) -> Iterator[Conflict]:
        """One side added files to a directory that the other side split up."""
        head_tree = self.repository.commit(self.commits["head"]).tree
        adder, splitter = ("head", "base") if trees.lookup(self.repository, head_tree, folder) else ("base", "head")
        homes = set()
        for old, new in renames(self.repository, self.commits["ancestor"], self.commits[splitter]).items():
            if old.startswith(folder + b"/"):
                inside = posixpath.dirname(old[len(folder) :]).rstrip(b"/")
                homes.add(posixpath.dirname(new).removesuffix(inside))
        for path, entry in trees.leaves(self.repository, self.automatic.tree, folder).items():
            if path in taken or self._at("ancestor", path):
                continue
            moves = (posixpath.join(home, path[len(folder) + 1 :]) for home in sorted(homes))
            free = [move for move in moves if not trees.lookup(self.repository, self.automatic.tree, move)]
            free = [move for move in free if move not in taken]
            taken.update(free)
            places = {"stay": [path]} | {f"move:{readable(move)}": [move] for move in free}
            sides = Sides(head=entry) if adder == "head" else Sides(base=entry)
            if conflict := self._placed(path, Kind.DIRECTORY_SPLIT, sides, [path, *free], places):
                yield conflict
