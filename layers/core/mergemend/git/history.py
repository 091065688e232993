"""Questions about commits and the changes in them."""

import codecs
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mergemend import limits
from mergemend.git.process import GitError
from mergemend.git.repository import Repository
from mergemend.text.lines import readable

_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color")
# A commit's short id and its message, set off by bytes that no message holds, and the pattern that reads them back.
_DESCRIBED = "--format=%x00%x01%h%x00%B%x00"
_DESCRIPTION = re.compile(rb"\0\x01(\w+)\0([^\0]*)\0")
# A line of `--raw` output is `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`. A regular file's mode starts with 100.
_NEW_FILE_ID = re.compile(rb"(?m)^:\d+ 100\d+ \w+ (\w+) ")


@dataclass(frozen=True)
class Logged:
    """A commit's short id and its message."""

    short: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


@dataclass
class FileChange:
    """The lines that went and came in one file. A path is empty on the side that has no such file."""

    old_path: bytes = b""
    path: bytes = b""
    removed: list[bytes] = field(default_factory=list)
    added: list[bytes] = field(default_factory=list)


@dataclass(frozen=True)
class FilePatch:
    """One file's part of a diff, after its `diff --git` line."""

    old_path: bytes
    path: bytes
    text: bytes

    @property
    def is_binary(self) -> bool:
        return b"\nBinary files " in b"\n" + self.text

    @property
    def changed_lines(self) -> int:
        _header, _, body = self.text.partition(b"\n@@")
        return len(re.findall(rb"\n[-+]", body))


def renames(repository: Repository, old: str, new: str) -> dict[bytes, bytes]:
    """The new path of each renamed file, by its old one."""
    fields = repository.run("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", old, new).split(b"\0")
    # Each rename is three fields, of which the first is its status.
    old_paths, new_paths = fields[1::3], fields[2::3]
    return dict(zip(old_paths, new_paths, strict=True))


def log(repository: Repository, tip: str, other: str, paths: Sequence[bytes], most: int) -> list[Logged]:
    """The newest commits of `tip`, and not of `other`, that touched the paths."""
    return _logged(repository.run("log", f"-{most}", "--no-merges", _DESCRIBED, f"{other}..{tip}", "--", *paths))


def blame(repository: Repository, tip: str, other: str, path: bytes, spans: Iterable[tuple[int, int]]) -> list[Logged]:
    """The commits of `tip`, and not of `other`, that touched the given lines of its file. Empty if git cannot say."""
    ranges = [b"-L%d,%d:%s" % (first, last, path) for first, last in spans]
    try:
        return _logged(repository.run("log", "-s", "--no-merges", _DESCRIBED, *ranges, f"{other}..{tip}", timeout=20))
    except GitError:
        return []


def versions(repository: Repository, tip: str, other: str, path: bytes, most: int) -> list[bytes]:
    """What a file held in the newest commits of `tip`, and not of `other`, that changed it."""
    raw = repository.run(
        "log", f"-{most}", "--raw", "--no-abbrev", "--no-renames", "--format=", f"{other}..{tip}", "--", path
    )
    oids = (oid.decode() for oid in _NEW_FILE_ID.findall(raw))
    return [repository.read(oid) for oid in oids if repository.size(oid) <= limits.MIB]


def _logged(output: bytes) -> list[Logged]:
    return [Logged(short.decode(), readable(message).strip()) for short, message in _DESCRIPTION.findall(output)]


def diff(repository: Repository, old: str, new: str, paths: Sequence[bytes] = (), *options: str) -> bytes:
    return repository.run("diff-tree", "-r", "-p", *_PLAIN_DIFF, *options, old, new, "--", *paths)


def patches(repository: Repository, old: str, new: str, paths: Sequence[bytes] = ()) -> list[FilePatch]:
    """A patch for each changed file. A file that is too large to read counts as binary."""
    common = ("-c", "core.bigFileThreshold=2m", "diff-tree", "-r", "-M", "-l1000", *_PLAIN_DIFF)
    # A patch quotes odd paths, so the paths come from a listing of the same files in the same order.
    listing = repository.run(*common, "-z", "--name-status", old, new, "--", *paths)
    patch = repository.run(*common, "-p", old, new, "--", *paths)
    fields = iter(listing.split(b"\0")[:-1])
    texts = iter(re.split(rb"(?m)^diff --git .*\n", patch)[1:])
    found = []
    for status in fields:
        old_path = next(fields)
        path = next(fields) if status.startswith(b"R") else old_path
        text = next(texts)
        if status == b"T":
            # Git shows a change of type as a deletion and an addition.
            text += next(texts)
        found.append(FilePatch(old_path, path, text))
    return found


def changed_paths(repository: Repository, old: str, new: str, *under: bytes) -> list[bytes]:
    return repository.run("diff-tree", "-r", "-z", "--name-only", old, new, "--", *under).split(b"\0")[:-1]


def unshared_paths(
    repository: Repository, one: str, other: str, globs: Iterable[str]
) -> tuple[list[bytes], list[bytes]]:
    """The files that fit a glob and that only the one commit has, and those that only the other has."""
    fields = repository.run(
        *("diff-tree", "-r", "-z", "--name-status", "--diff-filter=AD", one, other, "--", *globs),
        environment={"GIT_LITERAL_PATHSPECS": "0", "GIT_ICASE_PATHSPECS": "1"},
    ).split(b"\0")
    changes = list(zip(fields[::2], fields[1::2], strict=False))
    only_in_one = [path for status, path in changes if status == b"D"]
    only_in_other = [path for status, path in changes if status == b"A"]
    return only_in_one, only_in_other


def changed_lines(repository: Repository, old: str, new: str, suffixes: Iterable[str]) -> list[FileChange]:
    """The lines that went and came in each file with one of the suffixes."""
    output = repository.run(
        *("-c", "core.bigFileThreshold=1m", "diff-tree", "-r", "-U0", "-M", "-l200", "--no-prefix", *_PLAIN_DIFF),
        *(old, new, "--", *(f"*{suffix}" for suffix in suffixes)),
        environment={"GIT_LITERAL_PATHSPECS": "0"},
    )
    changes = []
    for section in re.split(rb"(?m)^diff --git ", output)[1:]:
        header, _, body = section.partition(b"\n@@")
        if names := re.search(rb"(?m)^--- (?P<old>.*)\n\+\+\+ (?P<new>.*)$", header):
            removed = re.findall(rb"\n-(.*)", body)
            added = re.findall(rb"\n\+(.*)", body)
            changes.append(FileChange(_unquote(names["old"]), _unquote(names["new"]), removed, added))
    return changes


def _unquote(name: bytes) -> bytes:
    """The path that a patch's header names, or nothing for `/dev/null`. Git quotes an odd one as C does."""
    name = name.removesuffix(b"\t")
    if name.startswith(b'"'):
        return codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return b"" if name == b"/dev/null" else name


def grep(repository: Repository, tree: str, needles: Sequence[bytes], *options: str) -> list[tuple[bytes, int, bytes]]:
    """The path, line number and line of each fixed-string match in the text files of a tree."""
    output = repository.run("grep", "-nzIF", *options, "-f", "-", tree, stdin=b"\n".join(needles), ok=(0, 1))
    found = re.findall(rb"%s:([^\0]*)\0(\d+)\0([^\n]*)\n" % tree.encode(), output)
    return [(path, int(number), line) for path, number, line in found]
