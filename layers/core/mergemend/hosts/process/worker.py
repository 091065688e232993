"""A process with no token, for the stages that parse a repository's files or run an agent.

It reads one job a line from its standard input, answers each with a line, and ends when that input closes.
"""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from typing import NoReturn, cast

from mergemend import signals
from mergemend.chain.command import Command
from mergemend.chain.run import Crash
from mergemend.chain.states import State
from mergemend.hosts.process.steps import Job, Stepped, take
from mergemend.stages import table
from mergemend.text.lines import readable

# How long a worker that is told to stop may take to end its agent's processes and to save the transcript.
_GRACE_SECONDS = 10


class Worker:
    def __init__(self, environment: Mapping[str, str], command: Command, state: State) -> None:
        """The process starts at once, and imports this state's stage while the host does other work."""
        # What a parser prints may quote the repository, so it does not go to the terminal.
        self._printed = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, command, state],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._printed,
            start_new_session=True,
        )
        self._is_busy = False

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def take(self, job: Job) -> Stepped:
        assert self._process.stdin
        assert self._process.stdout
        self._is_busy = True
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(job.model_dump_json().encode() + b"\n")
            self._process.stdin.flush()
        answer = self._process.stdout.readline()
        self._is_busy = False
        if answer.endswith(b"\n"):
            return Stepped.model_validate_json(answer)
        status = self._process.wait()
        self._printed.seek(0)
        last_line = readable(self._printed.read()).strip().rpartition("\n")[2]
        return Stepped(result=Crash(Error="WorkerEnded", Cause=f"Its status was {status}. {last_line}".strip()))

    def close(self) -> None:
        """End the process and its git processes. One that is at work is first asked to stop."""
        with signals.deferred():
            if self._is_busy:
                self._process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(_GRACE_SECONDS)
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.communicate()
            self._printed.close()


def _serve(command: Command, state: State) -> NoReturn:
    # Nothing that a stage prints can pass for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    with signals.as_exit():
        threading.Thread(target=_read_jobs, args=(jobs,), daemon=True).start()
        table.row(command, state)
        while True:
            stepped = take(Job.model_validate_json(jobs.get()))
            print(stepped.model_dump_json(), file=answers, flush=True)


def _read_jobs(jobs: queue.SimpleQueue[bytes]) -> None:
    """The input also closes when the host is killed, and then the job at hand must stop too."""
    with os.fdopen(os.dup(sys.stdin.fileno()), "rb") as lines:
        for line in lines:
            jobs.put(line)
    signal.pthread_kill(cast(int, threading.main_thread().ident), signal.SIGTERM)


if __name__ == "__main__":
    _serve(cast(Command, sys.argv[1]), State(sys.argv[2]))
