"""Starting the embedded stack's processes, as forks of one that has done the slow imports."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, Literal

RuntimeKind = Literal["functions", "command", "model"]


class FunctionError(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.payload = {"errorType": kind, "errorMessage": message}


class Runtime:
    """Nothing of this process's environment reaches a fork, but what is given here."""

    def __init__(self, kind: RuntimeKind, folder: Path, environment: Mapping[str, str], log: IO[bytes]) -> None:
        self._address = folder / kind
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "mergemend.local.worker", kind, str(self._address)],
            env={**environment, "TMPDIR": str(folder)},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        self.forks: set[Fork] = set()

    def connect(self) -> socket.socket:
        """Wait until the imports are done, and return a connection to a new fork."""
        while True:
            connection = socket.socket(socket.AF_UNIX)
            try:
                connection.connect(str(self._address))
                return connection
            except (FileNotFoundError, ConnectionRefusedError):
                connection.close()
                if self._process.poll() is not None:
                    raise FunctionError("Runtime.ExitError", "The runtime did not start.") from None
                time.sleep(0.02)

    def close(self) -> None:
        for fork in list(self.forks):
            fork.end()
        self._process.kill()
        self._process.communicate()


class Fork:
    """A process that runs the code in one folder of `functions/`. Messages are lines of JSON."""

    def __init__(self, runtime: Runtime, setup: Mapping[str, Any]) -> None:
        self._runtime = runtime
        self.stage = Path(setup["code"]).name
        self._connection = runtime.connect()
        self._replies = self._connection.makefile("rb")
        self.pid: int = self.ask(setup, None)
        runtime.forks.add(self)

    def ask(self, message: Mapping[str, Any], seconds: float | None) -> Any:
        self._connection.settimeout(seconds)
        self._connection.sendall(json.dumps(message).encode() + b"\n")
        return json.loads(self._replies.readline())

    def send(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def end(self) -> None:
        self.send(signal.SIGTERM)
        self.forget()

    def forget(self) -> None:
        self._runtime.forks.discard(self)
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        self._connection.close()
