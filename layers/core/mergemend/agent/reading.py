"""The read-only tools. They read git's trees and never a file system, so no path or symlink leads anywhere else."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, create_model

from mergemend import limits
from mergemend.agent.tools import Arguments, Refused, Tool
from mergemend.git import history, trees
from mergemend.git.conflicts import opaque_kind
from mergemend.git.repository import Repository
from mergemend.text import lines
from mergemend.text.plain import one_line

_MOST_LINES = 300
_MOST_MATCHES = 60
_MOST_ENTRIES = 300
_MOST_COMMITS = 10


def tree_path(path: str) -> bytes:
    """A path that a model gave, as a path in a git tree. Raises Refused if it leads anywhere else."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or "\0" in path or any(part == ".." or part.lower() == ".git" for part in parts):
        raise Refused("a path must be relative, inside the repository, and outside .git.")
    return os.fsencode("/".join(parts))


@dataclass(frozen=True)
class Reader:
    repository: Repository
    now: Callable[[], str]  # the tree as it stands
    commits: Mapping[str, str]  # the other states that can be read, by name
    ancestor: str | None = None  # where the history of each side starts

    def tools(self) -> list[Tool[Any]]:
        # Each of these is a field's type and its default, as `create_model` takes them.
        at: Any = (_one_of(["now", *self.commits]), "now")
        path: Any = (str, "")
        number: Any = (int, Field(1, ge=1))
        read = create_model("Read", __base__=Arguments, path=str, at=at, start=number, end=(int | None, None))
        search = create_model("Search", __base__=Arguments, text=(str, Field(min_length=1)), at=at)
        folder = create_model("List", __base__=Arguments, path=path, at=at)
        tools: list[Tool[Any]] = [
            Tool("read", "Read lines of a file.", read, self._read),
            Tool("search", "Find exact text in all files.", search, self._search),
            Tool("list", "List a directory.", folder, self._list),
        ]
        if self.ancestor:
            sides = _one_of([name for name in self.commits if name != "ancestor"])
            log = create_model("History", __base__=Arguments, side=sides, path=path)
            tools.append(Tool("history", "One side's commits and diff, for a path or all.", log, self._history))
        return tools

    def _tree(self, at: str) -> str:
        return self.now() if at == "now" else self.repository.commit(self.commits[at]).tree

    def _read(self, given: Any) -> str:
        entry = trees.leaf(self.repository, self._tree(given.at), tree_path(given.path))
        if not entry:
            raise Refused(f"there is no such file at {given.at}.")
        if entry.is_file and self.repository.size(entry.oid) > limits.FILE_BYTES:
            raise Refused("the file is too large to read.")
        if kind := opaque_kind(self.repository, entry):
            raise Refused(f"this is not a text file ({kind}).")
        content = lines.split(self.repository.read(entry.oid))
        end = min(given.end or len(content), given.start + _MOST_LINES - 1, len(content))
        shown = lines.readable(b"".join(content[given.start - 1 : end])).replace("\r\n", "\n")
        return f"Lines {given.start}-{end} of {len(content)}:\n{shown}"

    def _search(self, given: Any) -> str:
        if "\n" in given.text or "\0" in given.text:
            raise Refused("search for text within one line.")
        found = history.grep(self.repository, self._tree(given.at), [os.fsencode(given.text)], f"-m{_MOST_MATCHES}")
        shown = [f"{one_line(path)}:{number}: {lines.readable(line.strip()[:200])}" for path, number, line in found]
        return _listed(shown, _MOST_MATCHES)

    def _list(self, given: Any) -> str:
        entry = trees.lookup(self.repository, self._tree(given.at), tree_path(given.path))
        if not entry or entry.mode != trees.TREE:
            raise Refused(f"there is no such directory at {given.at}.")
        names = []
        for name, inner in trees.listing(self.repository, entry.oid).items():
            suffix = "/" if inner.mode == trees.TREE else ""
            names.append(one_line(name) + suffix)
        return _listed(names, _MOST_ENTRIES)

    def _history(self, given: Any) -> str:
        assert self.ancestor
        tip = self.commits[given.side]
        path = tree_path(given.path)
        paths = [path] if path else []
        options = [] if path else ["--no-patch", "--stat"]
        logged = history.log(self.repository, tip, self.ancestor, paths, _MOST_COMMITS)
        change = history.diff(self.repository, self.ancestor, tip, paths, *options)
        return "".join(f"{commit.short} {commit.message[:500]}\n" for commit in logged) + lines.readable(change)


def _one_of(names: list[str]) -> Any:
    return Literal[tuple(names)]


def _listed(items: list[str], most: int) -> str:
    shown = items[:most]
    if len(items) > most:
        shown.append(f"[{len(items) - most} more left out]")
    return "\n".join(shown) or "Nothing was found."
