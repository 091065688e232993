"""The built-in coder. It edits a git tree, and never a file system, so it can run and push nothing."""

from typing import Any

from pydantic import Field

from mergemend import limits
from mergemend.agent.briefs import prompt
from mergemend.agent.codec import Codec
from mergemend.agent.conversation import converse, decline_tool, fell_short
from mergemend.agent.model import Client, Overflow
from mergemend.agent.reading import Reader, tree_path
from mergemend.agent.rounds import Rejected
from mergemend.agent.tools import Arguments, Refused, Tool
from mergemend.fix import verifier
from mergemend.git import trees
from mergemend.git.conflicts import opaque_kind
from mergemend.git.repository import Repository
from mergemend.git.trees import Entry
from mergemend.outcomes import Outcome, Stop
from mergemend.results import Diagnostic
from mergemend.source import paths
from mergemend.task import Task
from mergemend.text import lines


class PathArguments(Arguments):
    path: str = Field(min_length=1)


class WriteArguments(PathArguments):
    text: str


class EditArguments(PathArguments):
    old: str = Field(min_length=1)
    new: str


class FinishArguments(Arguments):
    summary: str = Field(min_length=1, description="What was wrong, and all that was changed, for the pull request.")


class Coder:
    def __init__(self, repository: Repository, task: Task, client: Client, tree: str) -> None:
        self.repository = repository
        self.task = task
        self.client = client
        self.tree = tree
        self.summary = ""
        self.violations: list[Diagnostic] = []

    def work(self, brief: str) -> tuple[str, str]:
        """Let the model edit until it hands in a change. Returns the new tree, and the model's summary."""
        tools: list[Tool[Any]] = [
            *Reader(self.repository, lambda: self.tree, {"base": self.task.base}).tools(),
            Tool("edit", "Replace text that occurs once in a file.", EditArguments, self._edit),
            Tool("write", "Create a file, or replace all of one.", WriteArguments, self._write),
            Tool("delete", "Delete a file.", PathArguments, self._delete),
            Tool("finish", "Hand in the change.", FinishArguments, self._finish),
            decline_tool(self.client.session),
        ]
        try:
            converse(self.client, "coder", prompt(__package__, "coder"), brief, tools, lambda: bool(self.summary))
        except Overflow:
            raise Stop(Outcome.NEEDS_HUMAN, "The work outgrew the model's context window.") from None
        except Stop as stop:
            if self.violations and fell_short(stop):
                raise Rejected(self.violations) from None
            raise
        return self.tree, self.summary

    def _open(self, name: str) -> tuple[bytes, Entry | None]:
        """A path that the model may change, and what is there now. Raises Refused for any other."""
        path = tree_path(name)
        if paths.is_protected(path, self.task.settings.paths.protected):
            raise Refused("this path is protected. If the fix needs it changed, decline.")
        entry = trees.lookup(self.repository, self.tree, path)
        is_a_folder = entry is not None and entry.mode in (trees.TREE, trees.SUBMODULE)
        if is_a_folder or self._lies_under_a_file(path):
            raise Refused("this is a directory or a submodule, or lies under a file or a link.")
        return path, entry

    def _lies_under_a_file(self, path: bytes) -> bool:
        names = path.split(b"/")
        folders = (b"/".join(names[:depth]) for depth in range(1, len(names)))
        return any(trees.leaf(self.repository, self.tree, folder) for folder in folders)

    def _text(self, entry: Entry | None) -> bytes:
        if entry and entry.is_file and self.repository.size(entry.oid) > limits.FILE_BYTES:
            raise Refused("the file is too large.")
        if entry and opaque_kind(self.repository, entry):
            raise Refused("this is not a text file.")
        return trees.content(self.repository, entry)

    def _put(self, path: bytes, entry: Entry | None, data: bytes | None) -> str:
        """Write a file, or with no data delete it. Whatever was handed in before has to be handed in again."""
        new = None
        if data is not None:
            mode = entry.mode if entry else trees.FILE
            new = Entry(mode, self.repository.write(data))
        self.tree = trees.replace(self.repository, self.tree, {path: new})
        self.summary = ""
        self.violations = []
        return "Done."

    def _write(self, given: WriteArguments) -> str:
        path, entry = self._open(given.path)
        old = self._text(entry)
        data = Codec([old]).encode(given.text, old)
        if old.startswith(lines.BOM) and not data.startswith(lines.BOM):
            data = lines.BOM + data
        return self._put(path, entry, data)

    def _edit(self, given: EditArguments) -> str:
        path, entry = self._open(given.path)
        old = self._text(entry)
        codec = Codec([old])
        found = list(codec.pattern(given.old).finditer(old))
        if len(found) != 1:
            raise Refused(f"old occurs {len(found)} times in that file.")
        return self._put(path, entry, codec.replace(found[0], given.new))

    def _delete(self, given: PathArguments) -> str:
        path, entry = self._open(given.path)
        if not entry:
            raise Refused("there is no such file.")
        return self._put(path, entry, None)

    def _finish(self, given: FinishArguments) -> str:
        secrets = self.client.session.config.secrets()
        self.violations = verifier.violations(self.repository, self.task.base, self.tree, self.task.settings, secrets)
        if self.violations:
            raise Refused(f"mend these first.\n{verifier.listed(self.violations)}")
        self.summary = given.summary
        return "Handed in."
