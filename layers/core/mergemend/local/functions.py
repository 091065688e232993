"""Lambda, for the embedded stack: the real handlers, each in processes of its own, with the template's environment."""

from collections.abc import Mapping
from queue import Empty, LifoQueue
from typing import Any

from mergemend.local.application import ROOT
from mergemend.local.runtime import Fork, FunctionError, Runtime


class Function:
    def __init__(self, runtime: Runtime, properties: Mapping[str, Any]) -> None:
        self._runtime = runtime
        self.seconds = properties["Timeout"]
        self._setup = {
            "code": str(ROOT / properties["CodeUri"]),
            "handler": properties["Handler"],
            "environment": {name: value for name, value in properties["Environment"].items() if name[:4] != "AWS_"},
        }
        self._idle: LifoQueue[Fork] = LifoQueue()

    def invoke(self, event: Any, arn: str) -> Any:
        try:
            fork = self._idle.get_nowait()
        except Empty:
            fork = Fork(self._runtime, self._setup)
        try:
            reply = fork.ask({"event": event, "context": {"invoked_function_arn": arn}}, self.seconds)
        except TimeoutError:
            fork.end()
            raise FunctionError("Sandbox.Timedout", f"Task timed out after {self.seconds} seconds") from None
        except (OSError, ValueError):
            fork.end()
            raise FunctionError("Runtime.ExitError", "Runtime exited without providing a reason") from None
        self._idle.put(fork)
        if "error" in reply:
            raise FunctionError(reply["error"]["errorType"], reply["error"]["errorMessage"])
        return reply["payload"]
