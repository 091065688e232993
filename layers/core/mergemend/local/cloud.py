"""AWS on loopback: moto, behind a router that answers for Lambda and for the HTTP API."""

import base64
import json
import os
import re
import tempfile
import threading
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Protocol
from wsgiref.types import StartResponse, WSGIEnvironment

import boto3
from werkzeug import Request, Response

from mergemend.hosts.process.environment import inherited
from mergemend.local import engine
from mergemend.local.application import REGION, function_arn
from mergemend.local.runtime import Fork, FunctionError, Runtime, RuntimeKind
from mergemend.local.server import Server

_INVOCATION = re.compile(r"/2015-03-31/functions/(?:arn:.*:function:)?([\w-]+)(:[\w$]+)?/invocations")


class Invocable(Protocol):
    def invoke(self, event: Any, arn: str, /) -> Any: ...


class Cloud:
    """A process can have only one, because moto's state and settings are global. It can hold many deployments."""

    def __init__(self, log: Path, port: int = 0) -> None:
        self.user_environment = dict(os.environ)
        self.functions: dict[str, Invocable] = {}
        self.log = log.open("ab", buffering=0)
        self._folder = tempfile.TemporaryDirectory(prefix="mergemend-")
        self._atomic = threading.Lock()
        self.server = Server(self._route, port)
        direct = "127.0.0.1,localhost"
        if users_own := os.environ.get("no_proxy") or os.environ.get("NO_PROXY"):
            direct += f",{users_own}"
        self.inherited = inherited(os.environ)
        self.inherited |= {"NO_PROXY": direct, "no_proxy": direct, "AWS_EC2_METADATA_DISABLED": "true"}
        self.variables = self.inherited | {
            "AWS_ACCESS_KEY_ID": "embedded",
            "AWS_SECRET_ACCESS_KEY": "embedded",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ENDPOINT_URL": self.server.url,
        }
        # The user's own AWS settings must not lead this process, or moto's engine in it, to a real account.
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(self.variables, MOTO_PORT=str(self.server.port))
        self._runtimes: dict[RuntimeKind, Runtime] = {}
        self._starting = threading.Lock()
        # Its imports run beside moto's.
        self.runtime("functions")
        self.client = cache(boto3.Session().client)
        self._moto = engine.start()

    def runtime(self, kind: RuntimeKind) -> Runtime:
        """A task gets none of the functions' AWS settings."""
        with self._starting:
            if kind not in self._runtimes:
                environment = self.variables if kind == "functions" else self.inherited
                self._runtimes[kind] = Runtime(kind, Path(self._folder.name), environment, self.log)
            return self._runtimes[kind]

    @property
    def forks(self) -> list[Fork]:
        return [fork for runtime in list(self._runtimes.values()) for fork in list(runtime.forks)]

    def close(self) -> None:
        for runtime in self._runtimes.values():
            runtime.close()
        self.server.close()
        self.log.close()
        self._folder.cleanup()
        os.environ.clear()
        os.environ.update(self.user_environment)

    def _route(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        if found := _INVOCATION.fullmatch(request.path):
            name, qualifier = found.groups("")
            reply = self._invoke(name, qualifier, json.loads(request.get_data() or "{}"))
            return reply(environ, start_response)
        if found := re.fullmatch(r"/_api/([\w-]+)(/.*)", request.path):
            return self._gateway(found[1], found[2], request)(environ, start_response)
        if request.headers.get("X-Amz-Target", "").startswith(("DynamoDB", "AWSStepFunctions.StartExecution")):
            # A conditional write, and the claim of an execution's name, are atomic on AWS and not in moto.
            with self._atomic:
                return list(self._moto(environ, start_response))
        return self._moto(environ, start_response)

    def _invoke(self, name: str, qualifier: str, event: Any) -> Response:
        try:
            return Response(json.dumps(self.functions[name].invoke(event, function_arn(name) + qualifier)))
        except FunctionError as error:
            return Response(json.dumps(error.payload), headers={"X-Amz-Function-Error": "Unhandled"})

    def _gateway(self, function: str, path: str, request: Request) -> Response:
        """Call a function as an HTTP API does, in payload format 2.0."""
        event = {
            "version": "2.0",
            "rawPath": path,
            "headers": {name.lower(): value for name, value in request.headers},
            "body": base64.b64encode(request.get_data()).decode(),
            "isBase64Encoded": True,
        }
        try:
            reply = self.functions[function].invoke(event, function_arn(function))
        except FunctionError:
            return Response('{"message":"Internal Server Error"}', 500)
        return Response(reply["body"], reply["statusCode"], reply["headers"])
