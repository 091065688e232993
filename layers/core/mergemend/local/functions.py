"""Lambda, for the embedded stack: the real handlers, each in processes of its own, with the template's environment."""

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
from queue import Empty, LifoQueue
from typing import IO, Any

from mergemend.local.application import ROOT


class FunctionError(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.payload = {"errorType": kind, "errorMessage": message}


class Runtime:
    """Nothing of this process's environment reaches a handler, but what is given here."""

    def __init__(self, folder: Path, environment: Mapping[str, str], log: IO[bytes]) -> None:
        self._address = folder / "functions"
        command = [sys.executable, "-P", "-m", "mergemend.local.worker", str(self._address)]
        self._process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        )
        self.workers: set[_Worker] = set()

    def connect(self) -> socket.socket:
        while True:
            connection = socket.socket(socket.AF_UNIX)
            try:
                connection.connect(str(self._address))
                return connection
            except (FileNotFoundError, ConnectionRefusedError):
                connection.close()
                if self._process.poll() is not None:
                    raise FunctionError("Runtime.ExitError", "The functions' runtime did not start.") from None
                time.sleep(0.05)

    def close(self) -> None:
        for worker in list(self.workers):
            worker.end()
        self._process.kill()
        self._process.communicate()


class _Worker:
    def __init__(self, runtime: Runtime, function: Mapping[str, Any]) -> None:
        self._runtime = runtime
        self.stage = Path(function["code"]).name
        self._connection = runtime.connect()
        self._replies = self._connection.makefile("rb")
        self.pid: int = self.ask(function, None)
        runtime.workers.add(self)

    def ask(self, message: Mapping[str, Any], seconds: float | None) -> Any:
        self._connection.settimeout(seconds)
        self._connection.sendall(json.dumps(message).encode() + b"\n")
        return json.loads(self._replies.readline())

    def end(self) -> None:
        self._runtime.workers.discard(self)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGTERM)
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        self._connection.close()


class Function:
    def __init__(self, runtime: Runtime, properties: Mapping[str, Any]) -> None:
        self._runtime = runtime
        self.seconds = properties["Timeout"]
        self._setup = {
            "code": str(ROOT / properties["CodeUri"]),
            "handler": properties["Handler"],
            "environment": {name: value for name, value in properties["Environment"].items() if name[:4] != "AWS_"},
        }
        self._idle: LifoQueue[_Worker] = LifoQueue()

    def invoke(self, event: Any, arn: str) -> Any:
        try:
            worker = self._idle.get_nowait()
        except Empty:
            worker = _Worker(self._runtime, self._setup)
        try:
            reply = worker.ask({"event": event, "context": {"invoked_function_arn": arn}}, self.seconds)
        except TimeoutError:
            worker.end()
            raise FunctionError("Sandbox.Timedout", f"Task timed out after {self.seconds} seconds") from None
        except (OSError, ValueError):
            worker.end()
            raise FunctionError("Runtime.ExitError", "Runtime exited without providing a reason") from None
        self._idle.put(worker)
        if "error" in reply:
            raise FunctionError(reply["error"]["errorType"], reply["error"]["errorMessage"])
        return reply["payload"]
