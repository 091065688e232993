"""A WSGI application on a loopback port."""

import threading
from collections.abc import Iterable
from ssl import SSLContext
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.serving import ThreadedWSGIServer, WSGIRequestHandler


class _Quiet(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, type: str, message: str, *args: Any) -> None:
        pass


class _Server(ThreadedWSGIServer):
    request_queue_size = 512
    block_on_close = False


class Server:
    def __init__(self, application: WSGIApplication, port: int = 0, tls: SSLContext | None = None) -> None:
        self.application = application
        self._server = _Server("127.0.0.1", port, self._serve, _Quiet, ssl_context=tls)
        self.port = self._server.server_port
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def _serve(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return self.application(environ, start_response)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
