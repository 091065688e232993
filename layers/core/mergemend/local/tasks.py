"""Fargate, for the embedded stack: the task's own entry point, as a subprocess."""

import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import IO, Any

from mergemend.local.application import ROOT
from mergemend.local.functions import FunctionError


class Tasks:
    """moto cannot run `ecs:runTask.sync`, so this stands in its place as a function that gets the same parameters."""

    def __init__(self, environment: Callable[[], Mapping[str, str]], seconds: float, log: IO[bytes]) -> None:
        self._environment = environment
        self.seconds = seconds
        self._log = log
        self.running: dict[subprocess.Popen[bytes], str] = {}

    def invoke(self, parameters: Any, _arn: str) -> Any:
        (container,) = parameters["Overrides"]["ContainerOverrides"]
        overrides = {each["Name"]: each["Value"] for each in container["Environment"]}
        process = subprocess.Popen(
            [sys.executable, "-P", ROOT / "functions/agent/main.py"],
            env={**self._environment(), **overrides},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
        )
        self.running[process] = " ".join(overrides.values())
        try:
            status = process.wait(self.seconds)
        except subprocess.TimeoutExpired:
            _stop(process)
            raise FunctionError("TaskFailed", "The task timed out.") from None
        finally:
            del self.running[process]
        if status:
            raise FunctionError("TaskFailed", f"The task exited with status {status}.")
        return {}

    def stop(self, run: str | None = None) -> None:
        for process, overrides in list(self.running.items()):
            if run is None or f"/{run}/" in overrides:
                _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """As ECS does: a request first, on which the task ends its agent's process group."""
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
