"""Real repositories, described as dictionaries of files."""

import os
import subprocess
from dataclasses import dataclass
from itertools import count

from mergemend.git.repository import initialise

_clock = count(1_700_000_000)


@dataclass(frozen=True)
class Special:
    mode: str
    data: bytes


def executable(data):
    return Special("100755", as_bytes(data))


def symlink(target):
    return Special("120000", as_bytes(target))


def submodule(digit):
    return Special("160000", as_bytes(digit * 40))


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def numbered(total=30, **changes):
    """`line 1` to `line N`. `l5="x"` replaces one, and `l5=None` deletes it."""
    lines = (changes.get(f"l{n}", f"line {n}") for n in range(1, total + 1))
    return "".join(f"{line}\n" for line in lines if line is not None)


def one_file(path, ancestor, head, base):
    return {path: ancestor}, {path: head}, {path: base}


def framed(path, frame, *parts):
    """The path, and the frame filled with each part in turn."""
    return (path, *(frame.format(part) for part in parts))


BY_RULES = one_file(
    "app.py", "import os\n\nos.sep\n", "import os\nimport re\n\nos.sep\n", "import os\nimport sys\n\nos.sep\n"
)
RULES_RESULT = b"import os\nimport re\nimport sys\n\nos.sep\n"
FOR_AGENT = one_file("a.txt", numbered(), numbered(l5="head five"), numbered(l5="base five", l20="base twenty"))
AGENT_RESULT = numbered(l5="head five\nbase five", l20="base twenty").encode()


class Repo:
    def __init__(self, path, bare=False):
        self.path = path
        initialise(path if bare else path / ".git", bare=bare)
        with ((path if bare else path / ".git") / "config").open("a") as config:
            config.write("[user]\nname = tester\nemail = tester@example.com\n")

    def git(self, *arguments, stdin=b"", check=True):
        done = subprocess.run(["git", *arguments], cwd=self.path, input=stdin, capture_output=True, check=False)
        assert not (check and done.returncode), done.stderr.decode()
        return done.stdout

    def rev(self, name):
        return self.git("rev-parse", name).decode().strip()

    def show(self, revision, path):
        return self.git("cat-file", "blob", as_bytes(revision) + b":" + as_bytes(path))

    def paths(self, revision):
        return set(map(os.fsdecode, self.git("ls-tree", "-rz", "--name-only", revision).split(b"\0")[:-1]))

    def parents(self, revision):
        return self.git("rev-parse", f"{revision}^@").decode().split()

    def commit(self, branch, files, parents=None, message="change"):
        """On top of the branch, or of the given parents. A file of None is deleted."""
        self._import(self._stream(branch, files, [branch] if parents is None else parents, message))
        return self.rev(branch)

    def diverge(self, ancestor, head, base):
        """`pr` and `main`, each one commit after a shared one."""
        self._import(
            self._stream("start", {"README": "read me\n", **ancestor}, [], "start")
            + self._stream("pr", head, [":1"], "the head's change", 2)
            + self._stream("main", base, [":1"], "the base's change (#7)", 3)
        )
        self.head, self.base = self.git("rev-parse", "pr", "main").decode().split()
        return self

    def checkout(self, branch="pr"):
        self.git("checkout", "-qf", branch)
        return self

    def candidate(self, files):
        """Git's automatic merge with some files replaced, as a commit with the right parents."""
        tree = self.git("merge-tree", "--write-tree", self.head, self.base, check=False).split()[0].decode()
        automatic = self.git("commit-tree", tree, "-m", "automatic").decode().strip()
        return self.merge_commit(self.commit("candidate", files, [automatic]) + "^{tree}")

    def merge_commit(self, tree):
        return self.git("commit-tree", tree, "-p", self.head, "-p", self.base, "-m", "merge").decode().strip()

    def _import(self, stream):
        self.git("fast-import", "--quiet", "--force", stdin=stream)

    def _stream(self, branch, files, parents, message, mark=1):
        parts = [f"reset refs/heads/{branch}\n".encode()] if not parents else []
        parts.append(f"commit refs/heads/{branch}\nmark :{mark}\n".encode())
        parts.append(b"committer tester <tester@example.com> %d +0000\n" % next(_clock) + _data(message))
        for n, parent in enumerate(parents):
            parts.append(f"{'merge' if n else 'from'} {parent if parent[0] == ':' else self.rev(parent)}\n".encode())
        for path, value in sorted(files.items(), key=lambda item: item[1] is not None):
            quoted = b'"' + b"".join(b"\\%03o" % byte for byte in as_bytes(path)) + b'"'
            entry = value if value is None or isinstance(value, Special) else Special("100644", as_bytes(value))
            if not entry:
                parts.append(b"D %s\n" % quoted)
            elif entry.mode == "160000":
                parts.append(b"M 160000 %s %s\n" % (entry.data, quoted))
            else:
                parts.append(b"M %s inline %s\n" % (entry.mode.encode(), quoted) + _data(entry.data))
        return b"".join(parts) + b"\n"


def _data(data):
    return b"data %d\n%s\n" % (len(as_bytes(data)), as_bytes(data))
