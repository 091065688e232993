"""Fargate, for the embedded stack: the task's own entry point, in a new process for each run."""

import signal
import threading
from collections.abc import Callable, Mapping
from typing import Any

from mergemend.local.application import ROOT
from mergemend.local.cloud import Cloud
from mergemend.local.runtime import Fork, FunctionError, Runtime

_GRACE_SECONDS = 10


class _Task(Fork):
    def __init__(self, runtime: Runtime, environment: Mapping[str, str]) -> None:
        super().__init__(runtime, {"code": str(ROOT / "functions/agent"), "environment": environment})
        self.ended = threading.Event()

    def end(self) -> None:
        """As ECS does: a request first, on which the task ends its agent's process group."""
        self.send(signal.SIGTERM)
        if not self.ended.wait(_GRACE_SECONDS):
            self.send(signal.SIGKILL)


class Tasks:
    """moto cannot run `ecs:runTask.sync`, so this stands in its place as a function that gets the same parameters."""

    def __init__(self, cloud: Cloud, environment: Callable[[], Mapping[str, str]], seconds: float) -> None:
        self._cloud = cloud
        self._environment = environment
        self.seconds = seconds
        self._running: dict[_Task, str] = {}

    def runtime(self) -> Runtime | None:
        """Started on first use. A stack with no agent has none."""
        given = self._environment().keys()
        if given & {"MERGEMEND_MODEL", "MERGEMEND_EVALUATOR_MODEL"}:
            return self._cloud.runtime("model")
        return self._cloud.runtime("command") if "MERGEMEND_AGENT_COMMAND" in given else None

    def invoke(self, parameters: Any, _arn: str) -> Any:
        (container,) = parameters["Overrides"]["ContainerOverrides"]
        overrides = {each["Name"]: each["Value"] for each in container["Environment"]}
        task = _Task(self.runtime() or self._cloud.runtime("command"), {**self._environment(), **overrides})
        self._running[task] = " ".join(overrides.values())
        timeout = threading.Timer(self.seconds, task.end)
        timeout.daemon = True
        timeout.start()
        try:
            status = task.ask({}, None)
        finally:
            timeout.cancel()
            task.ended.set()
            task.forget()
            del self._running[task]
        if status:
            raise FunctionError("TaskFailed", f"The task exited with status {status}.")
        return {}

    def stop(self, run: str | None = None) -> None:
        for task, overrides in list(self._running.items()):
            if run is None or f"/{run}/" in overrides:
                task.end()
