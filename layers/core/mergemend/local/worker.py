"""The processes that run the functions and the agent's task: `python -m mergemend.local.worker KIND SOCKET`.

This one imports what is slow to import, and each connection then gets a fork of it.
"""

import gc
import importlib
import json
import multiprocessing
import os
import runpy
import signal
import socketserver
import sys
import threading
from types import SimpleNamespace
from typing import Any

from mergemend.chain.artifacts import Artifact

_AGENT = ["mergemend.hosts.aws.task", "mergemend.resolve.stages.propose", "mergemend.resolve.resolver"]
PRELOADED = {
    "functions": [
        *(f"mergemend.resolve.stages.{name}" for name in ("prepare", "rules", "verify", "publish", "report")),
        *(f"mergemend.hosts.aws.{name}" for name in ("handlers", "tokens", "webhook")),
        "mergemend.forges.github.client",
    ],
    "command": _AGENT,
    "model": [
        *_AGENT,
        *("mergemend.resolve.resolver.builtin", "mergemend.resolve.resolver.judge"),
        *("pydantic_ai.models.bedrock", "pydantic_ai.models.openai", "openai.resources.chat"),
    ],
}


class _Connection(socketserver.StreamRequestHandler):
    def receive(self) -> Any:
        return json.loads(self.rfile.readline() or "null")

    def reply(self, value: Any) -> None:
        sys.stdout.flush()
        self.wfile.write(json.dumps(value).encode() + b"\n")


class _Function(_Connection):
    """Serves one function until the connection closes, as a warm Lambda environment does."""

    def handle(self) -> None:
        # In a group of its own, so that a timeout can end its git processes with it.
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        if not (function := self.receive()):
            return
        os.environ.update(function["environment"])
        self.reply(os.getpid())
        module, name = function["handler"].split(".")
        handler = runpy.run_path(f"{function['code']}/{module}.py")[name]
        while invocation := self.receive():
            try:
                self.reply({"payload": handler(invocation["event"], SimpleNamespace(**invocation["context"]))})
            except Exception as error:
                self.reply({"error": {"errorType": type(error).__name__, "errorMessage": str(error)}})


class _Task(_Connection):
    """Runs the task once. That is one process further down, so that this one can tell how it ended."""

    def handle(self) -> None:
        if not (task := self.receive()):
            return
        os.environ.update(task["environment"])
        process = multiprocessing.get_context("fork").Process(
            target=runpy.run_path, args=[f"{task['code']}/main.py"], kwargs={"run_name": "__main__"}
        )
        process.start()
        assert process.pid
        os.setpgid(process.pid, 0)
        self.reply(process.pid)
        self.receive()
        process.join()
        self.reply(process.exitcode)


class _Forker(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = 1_000
    request_queue_size = 512
    block_on_close = False


def _exit_with_the_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main(kind: str, address: str) -> None:
    threading.Thread(target=_exit_with_the_parent, daemon=True).start()
    for name in PRELOADED[kind]:
        importlib.import_module(name)
    for model in Artifact.__subclasses__():
        model.model_rebuild()
    if kind == "functions":
        from mergemend.hosts.aws import clients

        for service in ("s3", "dynamodb", "lambda", "stepfunctions", "secretsmanager"):
            clients.client(service)
    # A collection in a fork would touch, and so copy, every page of what was imported.
    gc.freeze()
    _Forker(address, _Function if kind == "functions" else _Task).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
