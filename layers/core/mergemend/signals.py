"""Ending on a signal with no process or folder left behind, and no write left halfway."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

_ENDINGS = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
# A shell reports a process that a signal ended with this status plus the signal's number.
_SIGNALLED = 128
_received: list[int] = []


@contextmanager
def as_exit() -> Iterator[None]:
    """A signal that would kill the process raises SystemExit, so that every `finally` runs.

    A signal that is ignored, as SIGHUP is under `nohup`, stays ignored.
    """
    if _received:
        # A pool's worker catches the exit and takes its next job.
        sys.exit(_SIGNALLED + _received[0])
    fatal = [number for number in _ENDINGS if signal.getsignal(number) is signal.SIG_DFL]
    with _handled(fatal, _exit):
        yield


@contextmanager
def deferred() -> Iterator[None]:
    """A signal that arrives during the block takes effect after it. Child processes still get theirs at once."""
    numbers = [number for number in (signal.SIGINT, *_ENDINGS) if signal.getsignal(number) is not signal.SIG_IGN]
    waiting: list[int] = []
    try:
        with _handled(numbers, lambda number, _frame: waiting.append(number)):
            yield
    finally:
        if waiting:
            signal.raise_signal(waiting[0])


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        # Python runs handlers in the main thread alone, so no other is ever interrupted.
        yield
        return
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


def _exit(number: int, _frame: FrameType | None) -> None:
    # A closed terminal sends SIGHUP twice, and the second must not cut the cleaning up short.
    if _is_exiting():
        return
    _received.append(number)
    # multiprocessing is slow to import, and a process that has not loaded it has no workers.
    if multiprocessing := sys.modules.get("multiprocessing"):
        for worker in multiprocessing.active_children():
            worker.terminate()
    sys.exit(_SIGNALLED + number)


def _is_exiting() -> bool:
    """Whether a SystemExit is being handled, perhaps behind an error that its cleaning up raised."""
    error = sys.exception()
    while error and not isinstance(error, SystemExit):
        error = error.__context__
    return error is not None
