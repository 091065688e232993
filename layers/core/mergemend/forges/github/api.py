"""Requests to GitHub's API, through PyGithub's requester.

Its objects are not used: they make hidden requests, and follow the addresses that replies contain.
"""

import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from github import Auth, Github, GithubException
from requests import RequestException

from mergemend.forges.patience import TIMEOUT_SECONDS, RateLimited
from mergemend.forges.rest import Rest


def api_url(url: str) -> str:
    host = urlsplit(url).netloc
    return f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{url}/api/v3"


class Api(Rest):
    name = "GitHub"

    def __init__(self, url: str, auth: Auth.Auth | None) -> None:
        # PyGithub's own retry repeats a POST after a 502, and by default it sleeps between requests.
        self._requester = Github(
            base_url=api_url(url),
            auth=auth,
            retry=None,
            timeout=TIMEOUT_SECONDS,
            seconds_between_requests=None,
            seconds_between_writes=None,
            user_agent="mergemend",
        ).requester
        self.graphql_url = self._requester.graphql_url

    def _send(self, verb: str, path: str, parameters: dict[str, Any] | None, body: Mapping[str, Any] | None) -> Any:
        try:
            self.headers, data = self._requester.requestJsonAndCheck(verb, path, parameters, input=body)
        except GithubException as error:
            data = error.data if isinstance(error.data, dict) else {}
            said = f"{data.get('message', '')} {data.get('errors', '')}".strip()
            if error.status in (403, 429):
                _raise_for_rate_limit(error.status, error.headers or {}, said)
            raise self._refused(f"{verb} {path}", error.status, said) from None
        except (RequestException, ValueError) as error:
            raise self._silent(f"{verb} {path}", error) from None
        return data


def _raise_for_rate_limit(status: int, headers: Mapping[str, Any], said: str) -> None:
    if "retry-after" in headers:
        raise RateLimited(int(headers["retry-after"]))
    if headers.get("x-ratelimit-remaining") == "0":
        raise RateLimited(int(headers["x-ratelimit-reset"]) - time.time())
    # With neither header, GitHub asks for at least a minute.
    if status == 429 or "secondary rate limit" in said.lower():
        raise RateLimited(60)
