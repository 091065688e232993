"""A change to a person's index and work tree that happens whole or not at all.

It holds git's own lock on the index, so no git command comes between the last check and the write. Git works on a copy
of the index, which takes the real one's place at the end.
"""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mergemend import signals
from mergemend.git import disk
from mergemend.git.backup import Backup
from mergemend.git.checkout import Checkout
from mergemend.git.operation import Position
from mergemend.git.process import GitError
from mergemend.git.trees import Changes
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code, one_line

# An editor's own `git status` holds the lock for a moment.
_LOCK_SECONDS = 1.0
_MOST_NAMED = 5


class NotWritten(Stop):
    """The checkout could not take a change. The reason says what state it is in, and the caller adds how to go on."""


def refusal(cause: str, remedy: str = "", outcome: Outcome = Outcome.USAGE) -> NotWritten:
    """The error for a change that left the checkout as it was."""
    return NotWritten(outcome, f"{cause}, so nothing was changed. {remedy}".strip())


def named(paths: Sequence[bytes]) -> str:
    """The first few paths as code spans, and how many more there are."""
    names = ", ".join(map(code, paths[:_MOST_NAMED]))
    return f"{names} and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else names


class Transaction:
    """A change in progress. Its `checkout` has the real work tree, and a copy of the index that lies in `folder`."""

    def __init__(self, real: Checkout, position: Position, folder: Path) -> None:
        self.folder = folder
        self.index = folder / "index"
        self.checkout = real.with_index(self.index)
        self._position = position
        self._work_tree = Backup(real.directory, folder / "work-tree")
        self._git_dir = Backup(real.git_dir, folder / "git-dir")

    def copy_index(self, real: Path) -> None:
        # The copy keeps the index's date, by which git knows which entries are too new to trust.
        shutil.copy2(real, self.index)
        self.checkout.refresh()

    def require_unmoved(self) -> None:
        if change := self._position.change(self.checkout):
            raise refusal(f"{change} during the run", outcome=Outcome.UNRESOLVED)

    def will_touch(self, paths: Iterable[bytes], git_files: Iterable[bytes] = ()) -> None:
        """Save files of the work tree and of git's own folder. Only what has been named here can be put back."""
        self._work_tree.save(paths)
        self._git_dir.save(git_files)

    def require_removed(self, paths: Iterable[bytes]) -> None:
        """Raise GitError if any of the files is still there. Git only warns of a file that it cannot delete."""
        root = self.checkout.directory
        left = [path for path in paths if disk.holds_a_file(root, path) and self._work_tree.is_untouched(path)]
        if left:
            raise GitError(f"unable to delete {named(left)}")

    def write(self, changes: Changes) -> None:
        """Stage the entries and write their files, also outside a sparse cone, over whatever is there."""
        checkout = self.checkout
        self.will_touch(changes)
        checkout.set_index(changes)
        for path, entry in changes.items():
            if not entry and disk.holds_a_file(checkout.directory, path):
                checkout.file(path).unlink()
                # Its folders go too, up to the first that is not empty.
                with contextlib.suppress(OSError):
                    for parent in reversed(disk.parents(path)):
                        checkout.file(parent).rmdir()
        written = b"".join(path + b"\0" for path, entry in changes.items() if entry)
        checkout.run("checkout-index", "-f", "-u", "-z", "--stdin", stdin=written)

    def has_written(self) -> bool:
        return bool(self._work_tree.touched())

    def roll_back(self) -> list[bytes]:
        """Put the files back, and return the paths at which that failed."""
        return self._work_tree.restore() + self._git_dir.restore()


@contextlib.contextmanager
def transaction(checkout: Checkout, position: Position) -> Iterator[Transaction]:
    """A change that is kept if the block ends well, and undone if it does not.

    Raises NotWritten if the checkout has left the position, or if the block fails to write.
    """
    index = checkout.index_file()
    with signals.deferred(), _locked(index):
        folder = Path(tempfile.mkdtemp(prefix="mergemend-", dir=index.parent))
        change = Transaction(checkout, position, folder)
        try:
            change.require_unmoved()
            change.copy_index(index)
            yield change
            change.index.replace(index)
        except BaseException as error:
            _undo(change, index, error)
            if isinstance(error, GitError | OSError):
                raise refusal(f"The work tree could not be updated ({one_line(str(error))})") from None
            raise
        shutil.rmtree(change.folder, ignore_errors=True)


def _undo(change: Transaction, index: Path, error: BaseException) -> None:
    had_written = change.has_written()
    if failed := change.roll_back():
        raise NotWritten(
            Outcome.INFRA,
            f"The work tree was updated only in part ({one_line(str(error))}), and {named(failed)} could not be put"
            f" back. HEAD and the index are unchanged. Take the earlier files from {code(str(change.folder))}.",
        ) from None
    if had_written:
        # The index has to learn the restored files' new inodes, or `git merge --abort` takes them for edited.
        with contextlib.suppress(GitError, OSError):
            change.copy_index(index)
            change.index.replace(index)
    shutil.rmtree(change.folder, ignore_errors=True)


@contextlib.contextmanager
def _locked(index: Path) -> Iterator[None]:
    """Hold git's own lock on the index for the block."""
    lock = index.with_name(index.name + ".lock")
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                remedy = "Let it end, or delete that file if none is running."
                raise refusal(f"Another git command holds {code(str(lock))}", remedy) from None
            time.sleep(0.05)
        except OSError as error:
            raise refusal(f"The index could not be locked ({one_line(str(error))})") from None
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)
