"""A repository with an index and a work tree: a user's own, or the throwaway one of an external agent."""

import copy
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import IO

from mergemend.git import process
from mergemend.git.bundle import write_pack
from mergemend.git.fetch import BY_OBJECT_ID
from mergemend.git.merge_tree import Stage, parse_stage
from mergemend.git.process import Argument, GitError
from mergemend.git.repository import Identity, Lender, Repository
from mergemend.git.trees import Changes
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code

MERGE_FILES = (b"MERGE_MSG", b"MERGE_MODE", b"MERGE_HEAD")


class Checkout:
    def __init__(self, directory: Path, environment: Mapping[str, str] | None = None) -> None:
        """Open the repository that holds the directory.

        Git runs in the user's environment unless one is given, so that their line-ending and LFS settings shape the
        work tree.
        """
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
        # `--show-cdup` prints the way up to the top of the work tree, and no line at all if there is none.
        object_format, inside, git_dir, objects, shallow_file, *way_up = os.fsdecode(facts).split("\n")
        self.has_work_tree = inside == "true"
        self.git_dir = Path(git_dir)
        if self.has_work_tree:
            self.directory = (directory / way_up[0]).resolve()
        shallow = Path(shallow_file).read_bytes() if Path(shallow_file).exists() else b""
        self.lender = Lender(Path(objects), object_format, shallow)

    def run(self, *arguments: Argument, stdin: bytes | IO[bytes] = b"", ok: Sequence[int] = (0,)) -> bytes:
        return process.run(arguments, self.directory, self.environment, stdin=stdin, ok=ok)

    def fields(self, *arguments: Argument) -> list[bytes]:
        """The output of a command that was given `-z`, split into its fields."""
        return self.run(*arguments).split(b"\0")[:-1]

    def index_file(self) -> Path:
        found = self.run("rev-parse", "--path-format=absolute", "--git-path", "index")
        return Path(os.fsdecode(found.removesuffix(b"\n")))

    def with_index(self, file: Path) -> "Checkout":
        """The same repository and work tree, with another index."""
        other = copy.copy(self)
        other.environment = {**self.environment, "GIT_INDEX_FILE": str(file)}
        return other

    def file(self, path: bytes) -> Path:
        return self.directory / os.fsdecode(path)

    def find(self, revision: str) -> str | None:
        """The id of the commit that a revision names, or None if it names none."""
        # Peeled in a second step: a suffix would become part of the pattern in `:/message`.
        for suffix in ("", "^{commit}"):
            found = self.run("rev-parse", "-q", "--verify", "--end-of-options", revision + suffix, ok=(0, 1, 128))
            if not re.fullmatch(rb"[0-9a-f]+\n", found):
                return None
            revision = found.decode().strip()
        return revision

    def commit(self, revision: str) -> str:
        """The id of the commit that a revision names. Raises Stop if it names none."""
        if found := self.find(revision):
            return found
        raise Stop(Outcome.USAGE, f"{code(revision)} is an unknown revision: it names no commit in this repository.")

    def branch(self) -> str | None:
        """The branch that is checked out, or None if HEAD is detached."""
        return os.fsdecode(self.run("symbolic-ref", "-q", "--short", "HEAD", ok=(0, 1))).strip() or None

    def identity(self) -> Identity:
        """The user, or mergemend if git does not know who that is."""
        author = os.fsdecode(self.run("var", "GIT_AUTHOR_IDENT", ok=(0, 128)))
        found = re.match(r"(?P<name>.+) <(?P<email>.*)>", author)
        return Identity(found["name"], found["email"]) if found else Identity()

    def is_dirty(self) -> bool:
        return bool(self.run("status", "--porcelain", "--untracked-files=no", "--ignore-submodules=all"))

    def fill_partial_clone(self, head: str, base: str) -> None:
        """Fetch what a merge needs and a partial clone lacks. A scratch repository cannot reach the user's remote."""
        is_partial = any((self.lender.objects / "pack").glob("*.promisor"))
        if not is_partial:
            return
        settings = self.run("config", "--get-regexp", "promisor", ok=(0, 1))
        remotes = re.findall(rb"(?m)^remote\.(.*)\.promisor true$", settings)
        if not remotes:
            return
        # Git puts `-` before a commit on the boundary, and `?` before an object that is missing.
        commits = self.run("rev-list", "--boundary", f"{head}...{base}").replace(b"-", b"")
        if not commits:
            return
        objects = self.run(
            "rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print", "--stdin", stdin=commits
        )
        if missing := re.findall(rb"(?m)^\?(.*\n)", objects):
            self.run(*BY_OBJECT_ID, remotes[0], stdin=b"".join(missing))

    def take(self, repository: Repository, tips: Iterable[str], known: Iterable[str]) -> None:
        """Copy in the repository's objects that the tips reach and the known commits do not."""
        with tempfile.TemporaryFile(buffering=0) as pack:
            write_pack(repository, tips, known, pack)
            pack.seek(0)
            self.run("unpack-objects", "-q", stdin=pack)

    def copy_objects_to(self, path: Path) -> None:
        """Make a new bare repository with no refs, and with every object, whether or not a ref reaches it."""
        if self.lender.shallow or self.lender.object_format != "sha1":
            raise Stop(Outcome.USAGE, "This needs a SHA-1 repository that is not shallow. Try `git fetch --unshallow`.")
        # A local clone links the object files and does not repack them.
        self.run("clone", "-q", "--bare", "--local", "--template=", "--single-branch", "--no-tags", self.git_dir, path)
        shutil.rmtree(path / "refs")
        (path / "refs/heads").mkdir(parents=True)
        (path / "packed-refs").unlink(missing_ok=True)
        (path / "HEAD").write_text("ref: refs/heads/main\n")
        (path / "config").write_text("[core]\nbare = true\n")

    def record_merge(self, unmerged: Sequence[Stage], base: str, message: str) -> None:
        """Tell git that a merge has stopped here. The work tree must already hold the merged files."""
        self.set_unmerged(unmerged)
        for name, text in zip(MERGE_FILES, (message, "no-ff", base + "\n"), strict=True):
            (self.git_dir / name.decode()).write_text(text, encoding="utf-8")
        self.run("update-ref", "ORIG_HEAD", "HEAD")

    def refresh(self) -> None:
        """Have the index forget the differences that are only in a file's dates or inode."""
        self.run("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh", ok=(0, 1))

    def unmerged(self) -> list[Stage]:
        return [parse_stage(record) for record in self.fields("ls-files", "-uz")]

    def stages(self, paths: Set[bytes]) -> dict[bytes, list[Stage]]:
        """The index entries of those paths that have any. A path that is not unmerged has one, of number 0."""
        found: dict[bytes, list[Stage]] = {}
        for record in self.fields("ls-files", "-sz"):
            _, _, path = record.partition(b"\t")
            if path in paths:
                found.setdefault(path, []).append(parse_stage(record))
        return found

    def work_content(self, path: bytes) -> bytes | None:
        """A file of the work tree as git would store it, with the user's line-ending conversion undone."""
        file = self.file(path)
        if file.is_symlink():
            return os.fsencode(file.readlink())
        if not file.is_file():
            return None
        return self.run("cat-file", "blob", self.run("hash-object", "-w", "--", path).strip())

    def set_index(self, entries: Changes, stages: Sequence[Stage] = ()) -> None:
        """Replace all that the index has at each entry's path, and then add the stages. None leaves a path out."""
        no_object = b"0" * (64 if self.lender.object_format == "sha256" else 40)
        # A record of mode 0 removes every stage of its path.
        records = [b"0 %s\t%s\0" % (no_object, path) for path in entries]
        merged = [Stage(path, 0, entry) for path, entry in entries.items() if entry]
        for stage in [*merged, *stages]:
            records.append(b"%o %s %d\t%s\0" % (stage.entry.mode, stage.entry.oid.encode(), stage.number, stage.path))
        # With `core.ignoreStat`, git would mark each new entry as assume-unchanged.
        self.run("-c", "core.ignoreStat=false", "update-index", "-z", "--index-info", stdin=b"".join(records))

    def set_unmerged(self, stages: Sequence[Stage]) -> None:
        """Make the stages all that the index has at their paths."""
        self.set_index(dict.fromkeys(stage.path for stage in stages), stages)
