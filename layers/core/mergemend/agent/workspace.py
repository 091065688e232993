"""A throwaway work tree for an external command."""

import re
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mergemend import signals
from mergemend.git import bundle
from mergemend.git.checkout import Checkout
from mergemend.git.merge_tree import Stage
from mergemend.git.process import sealed_environment
from mergemend.git.repository import Identity, Repository, initialise

# What coding agents load from a project: settings, hooks, MCP servers, instructions and environment files.
_AGENT_SETTINGS = re.compile(
    rb"(?is)(.*/)?(\.(qwen|gemini|claude|codex|cursor|agents|opencode|windsurf|continue|cline|roo|kiro|goose|amazonq)(/.*)?"
    rb"|(qwen|gemini|claude|agents)(\.local|\.override)?\.md|\.(mcp\.json|env|cursorrules|clinerules|windsurfrules)"
    rb"|\.(qwen|gemini)ignore|\.aider[^/]*|opencode\.jsonc?|copilot-instructions\.md)"
)


def is_agent_setting(path: bytes) -> bool:
    return bool(_AGENT_SETTINGS.fullmatch(path))


class Workspace:
    def __init__(self, root: Path, source: Repository, start: str, tree: str | None = None) -> None:
        """The work tree is on the commit `start`, with `tree` staged on top of it."""
        self.root = root
        self.source = source
        self.work = root / "work"
        self.home = root / "home"
        self.output = root / "output"
        self.home.mkdir()
        self.output.mkdir()
        git_dir = self.work / ".git"
        who = Identity()
        initialise(git_dir, source.lend(), bare=False)
        with (git_dir / "config").open("a") as config:
            config.write(f"[user]\nname = {who.name}\nemail = {who.email}\n[checkout]\nworkers = 0\n")
        # The files are the repository's exact bytes, whatever its own attributes ask for.
        (git_dir / "info/attributes").write_text("* -text -ident !eol !filter !merge !working-tree-encoding\n")
        (git_dir / "refs/heads/main").write_text(start + "\n")
        self.checkout = Checkout(self.work, sealed_environment())
        self.stage(tree or start)

    @classmethod
    @contextmanager
    def at(cls, source: Repository, start: str, tree: str | None = None) -> Iterator["Workspace"]:
        root = tempfile.TemporaryDirectory(prefix="mergemend-", ignore_cleanup_errors=True)
        try:
            yield cls(Path(root.name), source, start, tree)
        except (SystemExit, KeyboardInterrupt):
            # The process is ending, and a second signal could end it before a thread is done.
            with signals.deferred():
                root.cleanup()
            raise
        finally:
            # Deleting a large tree takes as long as checking it out, and the next step need not wait for that.
            threading.Thread(target=root.cleanup).start()

    def stage(self, tree: str) -> None:
        self.checkout.run("read-tree", "--reset", "-u", tree)

    def record_merge(self, base: str, unmerged: Sequence[Stage] = ()) -> None:
        self.checkout.record_merge(unmerged, base, "Merge\n")

    def save(self) -> None:
        """Keep a copy of the work tree and of HOME, for `restore`."""
        for folder in (self.work, self.home):
            shutil.copytree(folder, self.root / "saved" / folder.name, symlinks=True)

    def restore(self) -> None:
        """Put back what `save` kept, and discard what is there now.

        It goes to the same paths, which a virtual environment has written into itself.
        """
        used = Path(tempfile.mkdtemp(prefix="used-", dir=self.root))
        for folder in (self.work, self.home):
            if folder.exists() or folder.is_symlink():
                folder.rename(used / folder.name)
            shutil.copytree(self.root / "saved" / folder.name, folder, symlinks=True)
        shutil.rmtree(used, ignore_errors=True)

    def renew_output(self) -> None:
        self.output = Path(tempfile.mkdtemp(prefix="output-", dir=self.root))

    def hide_agent_settings(self) -> None:
        """Take the branch's agent settings off the disk, so that they take no effect.

        They are kept in the index, so that they do not show as a change.
        """
        hidden = [path for path in self.checkout.run("ls-files", "-z").split(b"\0") if is_agent_setting(path)]
        if hidden:
            self.checkout.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=b"\0".join(hidden) + b"\0")
        for path in map(self.checkout.file, hidden):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)

    def staged_tree(self, parents: list[str]) -> str:
        """Bring what is staged into the source repository, as untrusted objects. Raises BadBundle."""
        own = Repository(self.work / ".git")
        tree = own.words("write-tree")[0]
        path = self.root / "candidate.bundle"
        bundle.write_candidate(own, tree, parents, path)
        return bundle.read_candidate(self.source, path, parents).tree
