"""Where a checkout stands: its branch, its commit, and the git command that has stopped in it."""

from dataclasses import dataclass
from pathlib import Path

from mergemend.git.checkout import Checkout


@dataclass(frozen=True)
class Operation:
    command: str  # the one that takes `--continue`
    commits: tuple[str, ...]  # what the stopped step merges or picks
    is_merge: bool = False
    onto: str | None = None  # what a rebase, or a sequence of picks, started from


@dataclass(frozen=True)
class Position:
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
    folder = checkout.git_dir
    rebase = next((folder / name for name in ("rebase-merge", "rebase-apply") if (folder / name).is_dir()), None)
    onto = _read(rebase / "onto" if rebase else folder / "sequencer/head") or None
    if merged := tuple(_read(folder / "MERGE_HEAD").split()):
        last_step = _read(folder / "rebase-merge/done").rpartition("\n")[2]
        command = "rebase" if last_step.startswith(("merge ", "m ")) else "merge"
        return Operation(command, merged, is_merge=True, onto=onto if rebase else None)
    replayed = checkout.find("REBASE_HEAD") if rebase else None
    # A person can pick or revert a commit of their own while a rebase waits.
    for command, name in (("cherry-pick", "CHERRY_PICK_HEAD"), ("revert", "REVERT_HEAD")):
        commit = checkout.find(name)
        if commit and (command == "revert" or commit != replayed):
            return Operation(command, (commit,), onto=onto)
    if not rebase:
        return None
    if (rebase / "applying").exists():
        return Operation("am", ())
    return Operation("rebase", (replayed,) if replayed else (), onto=onto)


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return ""
