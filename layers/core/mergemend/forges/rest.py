"""What GitHub's and GitLab's APIs have in common: JSON, 404 for nothing, and pages that a Link header announces."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import count
from typing import Any

from mergemend.forges.models import ForgeError
from mergemend.forges.patience import patiently
from mergemend.text.plain import code, redact

_PAGE = 100


def timestamp(text: str | None) -> float:
    return datetime.fromisoformat(text).timestamp() if text else 0


class Rest(ABC):
    name: str
    graphql_url: str
    headers: Mapping[str, Any] = {}  # of the last reply

    @abstractmethod
    def _send(self, verb: str, path: str, parameters: dict[str, Any] | None, body: Mapping[str, Any] | None) -> Any:
        """Send a request once. Raises ForgeError or RateLimited."""

    def get(self, path: str, **parameters: Any) -> Any:
        return patiently(lambda: self._send("GET", path, parameters, None), repeatable=True)

    def find(self, path: str, **parameters: Any) -> Any:
        """The reply to a GET, or None for what does not exist or was deleted."""
        try:
            return self.get(path, **parameters)
        except ForgeError as error:
            if error.status not in (404, 410):
                raise
            return None

    def pages(self, path: str, **parameters: Any) -> Iterator[Any]:
        for page in count(1):
            items = self.get(path, per_page=_PAGE, page=page, **parameters)
            more = 'rel="next"' in self.headers.get("link", "")
            yield from items
            if not more:
                return

    def send(self, verb: str, path: str, body: Mapping[str, Any], *, repeatable: bool = False) -> Any:
        return patiently(lambda: self._send(verb, path, None, body), repeatable=repeatable)

    def query(self, query: str, **variables: Any) -> Any:
        reply = self.send("POST", self.graphql_url, {"query": query, "variables": variables}, repeatable=True)
        if errors := reply.get("errors"):
            raise ForgeError(f"{self.name} refused a query: {code(str(errors[0].get('message'))[:200])}", 400)
        return reply["data"]

    def _refused(self, request: str, status: int, said: str) -> ForgeError:
        return ForgeError(f"{self.name} answered {status} to {code(request)}: {code(redact(said)[:300])}", status)

    def _silent(self, request: str, error: Exception) -> ForgeError:
        return ForgeError(f"{self.name} did not answer {code(request)} ({type(error).__name__}).")
