"""A private bare repository, in which every merge is made.

It has no user settings, attributes, hooks or merge drivers, so every stage and every machine gets the same merge. It
can borrow the objects of a user's repository, which it never writes to.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from mergemend.git import process
from mergemend.git.process import Argument, GitError


@dataclass(frozen=True)
class Identity:
    """The author and committer of a commit."""

    name: str = "mergemend"
    email: str = "mergemend@noreply.invalid"

    def environment(self, when: int | None = None) -> dict[str, str]:
        values = {"NAME": self.name, "EMAIL": self.email}
        if when is not None:
            values["DATE"] = f"@{when} +0000"
        return {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in values.items()}


@dataclass(frozen=True)
class Commit:
    oid: str
    tree: str
    parents: tuple[str, ...]


@dataclass(frozen=True)
class Lender:
    """Another repository's objects, and where its history is cut off if it is shallow."""

    objects: Path
    object_format: str = "sha1"
    shallow: bytes = b""


def initialise(path: Path, lender: Lender | None = None, *, bare: bool = True) -> None:
    """Make an empty repository as `git init` does, without a process and without its templates."""
    for folder in ("objects/info", "objects/pack", "refs/heads", "info"):
        (path / folder).mkdir(parents=True)
    (path / "HEAD").write_text("ref: refs/heads/main\n")
    object_format = lender.object_format if lender else "sha1"
    (path / "config").write_text(
        f"[core]\nrepositoryformatversion = 1\nbare = {str(bare).lower()}\n"
        f"[extensions]\nobjectformat = {object_format}\n"
    )
    if lender:
        (path / "objects/info/alternates").write_bytes(os.fsencode(lender.objects) + b"\n")
        if lender.shallow:
            (path / "shallow").write_bytes(lender.shallow)


class Repository:
    def __init__(self, path: Path, lender: Lender | None = None) -> None:
        self.path = path
        self.environment = process.sealed_environment() | {"GIT_DIR": str(path)}
        self._borrowed = lender or Lender(path / "objects")
        self._reader: subprocess.Popen[bytes] | None = None
        self.deadline: float | None = None  # on the monotonic clock, for all commands together

    @classmethod
    @contextmanager
    def scratch(cls, lender: Lender | None = None) -> Iterator["Repository"]:
        """A new repository in a temporary folder, which is deleted when the block ends."""
        with tempfile.TemporaryDirectory(prefix="mergemend-") as folder:
            initialise(Path(folder), lender)
            repository = cls(Path(folder), lender)
            try:
                yield repository
            finally:
                repository.close()

    def lend(self) -> Lender:
        """What another repository needs in order to borrow this one's objects."""
        return Lender(self.path / "objects", self._borrowed.object_format, self._borrowed.shallow)

    def run(
        self,
        *arguments: Argument,
        stdin: bytes | IO[bytes] = b"",
        stdout: IO[bytes] | None = None,
        ok: Sequence[int] = (0,),
        environment: Mapping[str, str] | None = None,
        timeout: float = process.TIMEOUT_SECONDS,
    ) -> bytes:
        merged = {**self.environment, **(environment or {})}
        if self.deadline:
            timeout = max(self.deadline - time.monotonic(), 0.001)
        return process.run(arguments, self.path, merged, stdin=stdin, stdout=stdout, ok=ok, timeout=timeout)

    def words(self, *arguments: Argument, stdin: bytes = b"", ok: Sequence[int] = (0,)) -> list[str]:
        """The output of a command, split at white space."""
        return self.run(*arguments, stdin=stdin, ok=ok).decode().split()

    def size(self, oid: str) -> int:
        _stream, _kind, size = self._ask("info", oid)
        return size

    def read(self, oid: str, kind: str = "blob") -> bytes:
        stream, found, size = self._ask("contents", oid)
        data = stream.read(size)
        stream.read(1)  # the line feed that git puts after the content
        if found != kind:
            raise GitError(f"{oid} is a {found}, not a {kind}")
        return data

    def write(self, data: bytes) -> str:
        return self.words("hash-object", "-w", "--stdin", stdin=data)[0]

    def commit(self, oid: str) -> Commit:
        header, _, _message = self.read(oid, "commit").partition(b"\n\n")
        first, *others = header.split(b"\n")
        tree = first.removeprefix(b"tree ").decode()
        parents = tuple(line.removeprefix(b"parent ").decode() for line in others if line.startswith(b"parent "))
        return Commit(oid, tree, parents)

    def write_commit(
        self, tree: str, parents: Sequence[str], message: str = "", who: Identity | None = None, when: int | None = None
    ) -> str:
        """Write a commit, and return its id.

        It is dated now by default. From a commit that is older than its parents, git walks the whole history.
        """
        links = [word for parent in parents for word in ("-p", parent)]
        environment = (who or Identity()).environment(when)
        return self.run("commit-tree", tree, *links, stdin=message.encode(), environment=environment).decode().strip()

    def merge_bases(self, one: str, other: str) -> list[str]:
        return self.words("merge-base", "--all", one, other, ok=(0, 1))

    def reaches(self, tip: str, commit: str) -> bool:
        """Whether the commit is in the tip's history.

        It is never looked up, so it need not be here: a repository with a promisor would try to fetch it.
        """
        return commit.encode() in self.run("rev-list", tip)

    def close(self) -> None:
        if self._reader:
            self._reader.communicate()
            self._reader = None

    def _ask(self, verb: str, oid: str) -> tuple[IO[bytes], str, int]:
        """Ask the one long-lived `git cat-file` about an object. Returns its output stream, the kind and the size."""
        if not self._reader:
            command = ["cat-file", "--batch-command"]
            self._reader = process.start(command, self.path, self.environment, stderr=subprocess.DEVNULL)
        assert self._reader.stdin
        assert self._reader.stdout
        self._reader.stdin.write(f"{verb} {oid}\n".encode())
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        if len(header) != 3:
            raise GitError(f"the object {oid} is missing")
        _oid, kind, size = header
        return self._reader.stdout, kind.decode(), int(size)
