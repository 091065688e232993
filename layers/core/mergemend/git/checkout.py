"""A repository with an index and a work tree: a user's own, or the throwaway one of an external agent."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

from mergemend.git import process
from mergemend.git.bundle import write_pack
from mergemend.git.fetch import BY_OBJECT_ID
from mergemend.git.merge_tree import Stage, parse_stage
from mergemend.git.process import Argument, GitError
from mergemend.git.repository import Identity, Lender, Repository
from mergemend.git.trees import Changes, Entry
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code


class Checkout:
    def __init__(self, directory: Path, environment: Mapping[str, str] | None = None) -> None:
        """With no environment it is the user's, so that their line-ending and LFS settings shape the work tree."""
        self.directory = directory
        self.environment = {**(os.environ if environment is None else environment), "LC_ALL": "C"}
        self.environment["GIT_OPTIONAL_LOCKS"] = "0"
        if not directory.is_dir():
            raise Stop(Outcome.USAGE, f"{code(str(directory))} is not a directory.")
        try:
            facts = self.run(
                *("rev-parse", "--path-format=absolute", "--show-object-format", "--is-inside-work-tree"),
                *("--git-dir", "--git-path", "objects", "--git-path", "shallow", "--show-cdup"),
            )
        except GitError as error:
            detail = "" if "not a git repository" in str(error) else f" that git will open: {error}"
            raise Stop(Outcome.USAGE, f"{code(str(directory.resolve()))} is not a git repository{detail}.") from None
        object_format, inside, git_dir, objects, shallow, *up = os.fsdecode(facts).split("\n")
        self.has_work_tree = inside == "true"
        self.git_dir = Path(git_dir)
        self.directory = (directory / up[0]).resolve() if self.has_work_tree else directory
        self.lender = Lender(
            Path(objects), object_format, Path(shallow).read_bytes() if Path(shallow).exists() else b""
        )

    def run(self, *arguments: Argument, stdin: bytes | IO[bytes] = b"", ok: Sequence[int] = (0,)) -> bytes:
        return process.run(arguments, self.directory, self.environment, stdin=stdin, ok=ok)

    def file(self, path: bytes) -> Path:
        return self.directory / os.fsdecode(path)

    def find(self, revision: str) -> str | None:
        # Peeled in a second step: a suffix would become part of the pattern in `:/message`.
        for suffix in ("", "^{commit}"):
            found = self.run("rev-parse", "-q", "--verify", "--end-of-options", revision + suffix, ok=(0, 1, 128))
            if not re.fullmatch(rb"[0-9a-f]+\n", found):
                return None
            revision = found.decode().strip()
        return revision

    def commit(self, revision: str) -> str:
        if found := self.find(revision):
            return found
        raise Stop(Outcome.USAGE, f"{code(revision)} is an unknown revision: it names no commit in this repository.")

    def branch(self) -> str | None:
        return os.fsdecode(self.run("symbolic-ref", "-q", "--short", "HEAD", ok=(0, 1))).strip() or None

    def identity(self) -> Identity:
        """The user, or mergemend if git does not know who that is."""
        found = re.match(r"(.+) <(.*)>", os.fsdecode(self.run("var", "GIT_AUTHOR_IDENT", ok=(0, 128))))
        return Identity(found[1], found[2]) if found else Identity()

    def is_dirty(self) -> bool:
        return bool(self.run("status", "--porcelain", "--untracked-files=no", "--ignore-submodules=all"))

    def fill_partial_clone(self, head: str, base: str) -> None:
        """Fetch what a merge needs and a partial clone lacks. A scratch repository cannot reach the user's remote."""
        if not next((self.lender.objects / "pack").glob("*.promisor"), None):
            return
        remotes = re.findall(
            rb"(?m)^remote\.(.*)\.promisor true$", self.run("config", "--get-regexp", "promisor", ok=(0, 1))
        )
        commits = self.run("rev-list", "--boundary", f"{head}...{base}").replace(b"-", b"") if remotes else b""
        listing = ("rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print", "--stdin")
        if commits and (missing := re.findall(rb"(?m)^\?(.*\n)", self.run(*listing, stdin=commits))):
            self.run(*BY_OBJECT_ID, remotes[0], stdin=b"".join(missing))

    def take(self, repository: Repository, tips: Iterable[str], known: Iterable[str]) -> None:
        """Copy in the objects that the tips reach."""
        with tempfile.TemporaryFile(buffering=0) as pack:
            write_pack(repository, tips, known, pack)
            pack.seek(0)
            self.run("unpack-objects", "-q", stdin=pack)

    def copy_objects_to(self, path: Path) -> None:
        """A new bare repository with no refs, and every object, whether or not a ref reaches it."""
        if self.lender.shallow or self.lender.object_format != "sha1":
            raise Stop(Outcome.USAGE, "This needs a SHA-1 repository that is not shallow. Try `git fetch --unshallow`.")
        # A local clone links the object files and does not repack them.
        self.run("clone", "-q", "--bare", "--local", "--template=", "--single-branch", "--no-tags", self.git_dir, path)
        shutil.rmtree(path / "refs")
        (path / "refs/heads").mkdir(parents=True)
        (path / "packed-refs").unlink(missing_ok=True)
        (path / "HEAD").write_text("ref: refs/heads/main\n")
        (path / "config").write_text("[core]\nbare = true\n")

    def fast_forward(self, commit: str) -> None:
        self._change_work_tree("merge", "-q", "--ff-only", "--no-verify-signatures", "--no-overwrite-ignore", commit)

    def begin_merge(self, tree: str, unmerged: Sequence[Stage], base: str, message: str) -> None:
        """Leave the state that `git merge` leaves when it stops, with `tree` in the work tree."""
        self.run("update-index", "-q", "--refresh", ok=(0, 1))
        self._change_work_tree("read-tree", "-m", "-u", "HEAD", tree)
        self.record_merge(unmerged, base, message)

    def record_merge(self, unmerged: Sequence[Stage], base: str, message: str) -> None:
        """For a work tree that already holds the merged files."""
        self.set_index(dict.fromkeys(stage.path for stage in unmerged), unmerged)
        self.run("update-ref", "ORIG_HEAD", "HEAD")
        (self.git_dir / "MERGE_MSG").write_text(message, encoding="utf-8")
        (self.git_dir / "MERGE_MODE").write_text("no-ff")
        (self.git_dir / "MERGE_HEAD").write_text(base + "\n")

    def unmerged(self) -> list[Stage]:
        return [parse_stage(record) for record in self.run("ls-files", "-uz").split(b"\0")[:-1]]

    def staged(self, path: bytes) -> Entry | None:
        stages = map(parse_stage, self.run("ls-files", "-sz", "--", path).split(b"\0")[:-1])
        return next((stage.entry for stage in stages if stage.path == path and not stage.number), None)

    def work_content(self, path: bytes) -> bytes | None:
        """A file of the work tree as git would store it, with the user's line-ending conversion undone."""
        file = self.file(path)
        if file.is_symlink():
            return os.fsencode(file.readlink())
        if not file.is_file():
            return None
        return self.run("cat-file", "blob", self.run("hash-object", "-w", "--", path).strip())

    def set_index(self, entries: Changes, stages: Sequence[Stage] = ()) -> None:
        nothing = b"0" * (64 if self.lender.object_format == "sha256" else 40)
        records = [b"0 %s\t%s\0" % (nothing, path) for path in entries]
        for stage in [*(Stage(path, 0, entry) for path, entry in entries.items() if entry), *stages]:
            records.append(b"%o %s %d\t%s\0" % (stage.entry.mode, stage.entry.oid.encode(), stage.number, stage.path))
        self.run("update-index", "-z", "--index-info", stdin=b"".join(records))

    def _change_work_tree(self, *arguments: str) -> None:
        try:
            self.run(*arguments)
        except GitError as error:
            raise Stop(Outcome.USAGE, f"Git would not update the work tree, so nothing was changed: {error}") from None
