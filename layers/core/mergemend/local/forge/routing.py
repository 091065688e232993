"""What the embedded forges' HTTP interfaces share."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException, abort
from werkzeug.routing import Map, Rule

View = Callable[..., Any]


def reply(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(value), status, headers, content_type="application/json")


def fail(status: int, message: str) -> NoReturn:
    abort(reply({"message": message}, status))


def paged(request: Request, items: Sequence[Any], shape: Callable[[Any], Any]) -> Response:
    """The page of the items that a request asks for, with a Link header if there is another."""
    size = min(request.args.get("per_page", 30, int), 100)
    page = request.args.get("page", 1, int)
    headers = {}
    if page * size < len(items):
        others = "".join(f"&{key}={value}" for key, value in request.args.items() if key != "page")
        headers = {"Link": f'<{request.base_url}?page={page + 1}{others}>; rel="next"'}
    return reply([shape(item) for item in items[(page - 1) * size : page * size]], headers=headers)


class Router:
    """Routes are written as `VERB /path`. A view returns a Response, or a value to send as JSON."""

    def __init__(self, routes: dict[str, View]) -> None:
        self._map = Map(merge_slashes=False)
        self.add(routes)

    def add(self, routes: dict[str, View]) -> None:
        for route, view in routes.items():
            verb, path = route.split()
            self._map.add(Rule(path, methods=[verb], endpoint=view))

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            view, values = self._map.bind_to_environ(environ).match()
            answer = view(Request(environ), **values)
        except HTTPException as error:
            answer = error.response or reply({"message": error.name}, error.code or 500)
        response = answer if isinstance(answer, Response) else reply(answer)
        return response(environ, start_response)
