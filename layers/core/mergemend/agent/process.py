"""Running a command that is not trusted to end, or to end alone."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from mergemend import signals
from mergemend.text.lines import readable

_OUTPUT_BYTES = 20_000


@dataclass(frozen=True)
class Ended:
    status: int | None  # None when it ran out of time
    output: str


def scrubbed_environment(home: Path, passed_names: Sequence[str] = ()) -> dict[str, str]:
    """An environment with only the PATH, the locale, a new HOME and the variables that are passed by name."""
    names = ["PATH", "LANG", "LANGUAGE", *(name for name in os.environ if name.startswith("LC_")), *passed_names]
    return {name: os.environ[name] for name in names if name in os.environ} | {"HOME": str(home)}


def run(command: Sequence[str], directory: Path, environment: Mapping[str, str], seconds: float) -> Ended:
    """Run a command for at most `seconds`. Raises OSError if it cannot start.

    Its whole process group is ended afterwards, however it went.
    """
    with signals.as_exit(), tempfile.TemporaryFile() as output:
        process = None
        try:
            # A signal between the start and the assignment would leave a process that nothing knows of.
            with signals.deferred():
                process = subprocess.Popen(
                    command,
                    cwd=directory,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            status: int | None = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            if process:
                _end_group(process)
        return Ended(status, readable(_shortened(output)))


def _shortened(output: IO[bytes]) -> bytes:
    """What a command printed, with the middle cut out if it is too long."""
    left_out = output.seek(0, os.SEEK_END) - _OUTPUT_BYTES
    output.seek(0)
    if left_out <= 0:
        return output.read()
    half = _OUTPUT_BYTES // 2
    start = output.read(half)
    output.seek(-half, os.SEEK_END)
    return start + b"\n[%d bytes left out]\n" % left_out + output.read()


def _end_group(process: subprocess.Popen[bytes]) -> None:
    with signals.deferred():
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        if process.returncode is None:
            # Not `process.wait()`: a signal that interrupted the last one can have left its lock held for good.
            with contextlib.suppress(ChildProcessError):
                os.waitpid(process.pid, 0)
            process.returncode = -signal.SIGKILL
