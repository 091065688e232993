"""The processes that run the functions' handlers: `python -m mergemend.local.worker SOCKET`.

This one imports what is slow to import. Each connection then gets a fork of it, which serves one function until the
connection closes, as a warm Lambda environment does.
"""

import importlib
import json
import os
import runpy
import signal
import socketserver
import sys
import threading
from types import SimpleNamespace
from typing import Any

from mergemend.chain import aws

_PRELOADED = ("resolve.stages.prepare", "resolve.stages.rules", "resolve.stages.verify", "resolve.stages.publish")


class _Environment(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        # In a group of its own, so that a timeout can end its git processes with it.
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        function = json.loads(self.rfile.readline())
        os.environ.update(function["environment"])
        self._reply(os.getpid())
        module, name = function["handler"].split(".")
        handler = runpy.run_path(f"{function['code']}/{module}.py")[name]
        for line in self.rfile:
            invocation = json.loads(line)
            try:
                self._reply({"payload": handler(invocation["event"], SimpleNamespace(**invocation["context"]))})
            except Exception as error:
                self._reply({"error": {"errorType": type(error).__name__, "errorMessage": str(error)}})

    def _reply(self, value: Any) -> None:
        sys.stdout.flush()
        self.wfile.write(json.dumps(value).encode() + b"\n")


class _Forker(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = 1_000
    request_queue_size = 512
    block_on_close = False


def _exit_with_the_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main() -> None:
    threading.Thread(target=_exit_with_the_parent, daemon=True).start()
    server = _Forker(sys.argv[1], _Environment)
    for name in (*_PRELOADED, "stages.report", "stages.tokens", "stages.webhook", "resolve.stages.report"):
        importlib.import_module(f"mergemend.{name}")
    importlib.import_module("mergemend.forges.github.client")
    for service in ("s3", "dynamodb", "lambda", "stepfunctions", "secretsmanager"):
        aws.client(service)
    server.serve_forever()


if __name__ == "__main__":
    main()
