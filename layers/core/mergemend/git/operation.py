"""Where a checkout stands: its branch, its commit, and the git command that has stopped in it."""

from dataclasses import dataclass
from pathlib import Path

from mergemend.git.checkout import Checkout


@dataclass(frozen=True)
class Operation:
    """A git command that has stopped, and waits to be continued."""

    command: str  # the one that takes `--continue`
    commits: tuple[str, ...]  # what the stopped step merges or picks
    is_merge: bool = False
    onto: str | None = None  # what a rebase, or a sequence of picks, started from


@dataclass(frozen=True)
class Position:
    """Where a checkout stood at one moment, so that a later write can tell whether it has moved."""

    branch: str | None
    head: str | None
    operation: Operation | None

    @classmethod
    def of(cls, checkout: Checkout) -> "Position":
        return cls(checkout.branch(), checkout.find("HEAD"), _operation(checkout))

    def change(self, checkout: Checkout) -> str | None:
        """What has happened to the checkout since it stood here, as the start of a sentence."""
        now = Position.of(checkout)
        if self.operation and now.operation != self.operation:
            return f"The {self.operation.command} was ended or moved on"
        if now.operation and not self.operation:
            return f"`git {now.operation.command}` was started"
        if now.branch != self.branch:
            return "The branch was switched"
        return "HEAD moved" if now.head != self.head else None


def _operation(checkout: Checkout) -> Operation | None:
    """The command that has stopped in the checkout, read from the files that git leaves in its own folder."""
    folder = checkout.git_dir
    rebase = _rebase_folder(folder)
    onto_file = rebase / "onto" if rebase else folder / "sequencer/head"
    onto = _read(onto_file) or None
    if merged := tuple(_read(folder / "MERGE_HEAD").split()):
        # `git rebase --rebase-merges` stops on a merge too.
        last_step = _read(folder / "rebase-merge/done").split("\n")[-1]
        command = "rebase" if last_step.startswith(("merge ", "m ")) else "merge"
        return Operation(command, merged, is_merge=True, onto=onto if rebase else None)
    replayed = checkout.find("REBASE_HEAD") if rebase else None
    # A person can pick or revert a commit of their own while a rebase waits.
    picked = checkout.find("CHERRY_PICK_HEAD")
    if picked and picked != replayed:
        return Operation("cherry-pick", (picked,), onto=onto)
    if reverted := checkout.find("REVERT_HEAD"):
        return Operation("revert", (reverted,), onto=onto)
    if not rebase:
        return None
    if (rebase / "applying").exists():
        return Operation("am", ())
    return Operation("rebase", (replayed,) if replayed else (), onto=onto)


def _rebase_folder(git_dir: Path) -> Path | None:
    """Where a rebase, or `git am`, keeps its state while it is in progress."""
    for name in ("rebase-merge", "rebase-apply"):
        if (git_dir / name).is_dir():
            return git_dir / name
    return None


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return ""
