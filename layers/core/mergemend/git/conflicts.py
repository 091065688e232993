"""What conflicted, and the ways in which each conflict can be settled."""

from dataclasses import dataclass
from enum import StrEnum

from mergemend.git.hunks import Regions
from mergemend.git.merge_tree import Stage
from mergemend.git.repository import Repository
from mergemend.git.trees import SUBMODULE, SYMLINK, Changes, Entry
from mergemend.text.lines import readable

# In an option, the id of the text that comes out of the conflict's regions.
TEXT = ""
# Git takes a file for binary if there is a NUL within this many bytes of its start.
_SNIFFED_BYTES = 8000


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


@dataclass(frozen=True)
class Sides:
    """What each of the three commits has for one file, with None where it has nothing."""

    ancestor: Entry | None = None
    head: Entry | None = None
    base: Entry | None = None

    @property
    def present(self) -> list[Entry]:
        """The head's entry and the base's, where they have one."""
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
    start = repository.read(entry.oid)[:_SNIFFED_BYTES]
    if b"\0" in start:
        return Kind.BINARY
    return Kind.LFS if start.startswith(b"version https://git-lfs.github.com/spec/") else None
