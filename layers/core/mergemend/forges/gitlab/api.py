"""Requests to GitLab's API, through python-gitlab, with its own waiting and retrying turned off."""

from collections.abc import Mapping
from typing import Any

import gitlab
from requests import RequestException, Response

from mergemend.forges.patience import TIMEOUT_SECONDS, RateLimited
from mergemend.forges.rest import Rest


class Api(Rest):
    name = "GitLab"

    def __init__(self, url: str, token: str) -> None:
        # As a bearer token, which `requests` drops on a redirect to another host. A PRIVATE-TOKEN would follow it.
        self._gitlab = gitlab.Gitlab(url, oauth_token=token or None, timeout=TIMEOUT_SECONDS, user_agent="mergemend")
        # python-gitlab's errors have no headers.
        self._gitlab.session.hooks["response"].append(self._note_headers)
        self.graphql_url = f"{url}/api/graphql"

    def _note_headers(self, response: Response, **_: Any) -> None:
        self.headers = response.headers

    def _send(self, verb: str, path: str, parameters: dict[str, Any] | None, body: Mapping[str, Any] | None) -> Any:
        sent = None if body is None else dict(body)
        try:
            reply = self._gitlab.http_request(verb.lower(), path, parameters, sent, obey_rate_limit=False)
            return reply.json() if reply.content else None
        except gitlab.GitlabError as error:
            if error.response_code == 429:
                raise RateLimited(int(self.headers.get("retry-after", 60))) from None
            raise self._refused(f"{verb} {path}", error.response_code or 400, str(error.error_message)) from None
        except (RequestException, ValueError) as error:
            raise self._silent(f"{verb} {path}", error) from None
