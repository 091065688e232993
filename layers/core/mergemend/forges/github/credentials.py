"""From the operator's secret to a token for one repository and one scope."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlsplit

import jwt
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github import Auth

from mergemend.forges.github.api import Api
from mergemend.forges.models import Access, ForgeError, Scope
from mergemend.forges.secret import GitHubSecret
from mergemend.text.plain import code

PERMISSIONS: dict[Scope, dict[str, str]] = {
    "read": {"metadata": "read", "contents": "read", "pull_requests": "read", "issues": "read"},
    "comment": {"metadata": "read", "pull_requests": "write", "issues": "write"},
    "write": {
        "metadata": "read",
        "contents": "write",
        "pull_requests": "write",
        "issues": "read",
        "workflows": "write",
    },
}
APP_PERMISSIONS = PERMISSIONS["write"] | PERMISSIONS["comment"]
APP_EVENTS = ["issue_comment"]

# Each App's bot user, by host and login, so that a warm function asks for it once.
_bots: dict[tuple[str, str], Any] = {}


def app_api(url: str, secret: GitHubSecret) -> Api:
    key = _private_key(secret.private_key)
    return Api(url, Auth.AppAuth(secret.app_id, sign_func=lambda claims: jwt.encode(claims, key, "RS256")))


@lru_cache(maxsize=2)
def _private_key(text: str) -> Any:
    """The App's key, loaded once.

    Given the text, PyGithub would load and check the key for each request, which is most of a token's time.
    """
    try:
        return load_pem_private_key(text.encode(), None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError):
        reason = "The App's `private_key` in the forge secret is not the PEM text that GitHub gave."
        raise ForgeError(reason, 401) from None


def issue(url: str, secret: GitHubSecret, repository: str, scope: Scope) -> Access:
    access = _for_app(url, secret, repository, scope) if secret.app_id else _for_user(url, secret.token, repository)
    if secret.fork_token and scope == "read":
        # An expired fork token must cost only the pushes to forks, which then say so.
        with suppress(ForgeError):
            _, takes_workflows = _user(url, secret.fork_token)
            access = replace(access, forks_take_workflows=takes_workflows)
    return replace(access, fork_token=secret.fork_token if scope == "write" else "")


def _for_app(url: str, secret: GitHubSecret, repository: str, scope: Scope) -> Access:
    api = app_api(url, secret)
    installation = api.find(f"/repos/{repository}/installation")
    if not installation:
        raise ForgeError(f"The GitHub App is not installed on {code(repository)}. Install it there.", 404)
    # Asking for more than was granted fails the whole request. With less, the push says what is missing.
    granted = installation["permissions"]
    wanted = {
        name: "read" if granted[name] == "read" else level
        for name, level in PERMISSIONS[scope].items()
        if name in granted
    }
    _, _, repository_name = repository.partition("/")
    body = {"repositories": [repository_name], "permissions": wanted}
    token = api.send("POST", f"/app/installations/{installation['id']}/access_tokens", body, repeatable=True)["token"]
    login = f"{installation['app_slug']}[bot]"
    if (url, login) not in _bots:
        _bots[url, login] = Api(url, Auth.Token(token)).get(f"/users/{quote(login)}")
    email = _address(url, _bots[url, login])
    access = Access("github", url, repository, token, login=login, name=login, email=email, is_app=True)
    return replace(access, takes_workflows=granted.get("workflows") == "write")


def _for_user(url: str, token: str, repository: str) -> Access:
    user, takes_workflows = _user(url, token)
    name = user.get("name") or user["login"]
    access = Access("github", url, repository, token, login=user["login"], name=name, email=_address(url, user))
    return replace(access, forks_take_workflows=takes_workflows, takes_workflows=takes_workflows)


@lru_cache(maxsize=8)
def _user(url: str, token: str) -> tuple[Any, bool]:
    """The token's user, and whether it is a classic token with the `workflow` scope."""
    api = Api(url, Auth.Token(token))
    user = api.get("/user")
    scopes = api.headers.get("x-oauth-scopes", "").replace(",", " ").split()
    return user, "workflow" in scopes


def _address(url: str, user: Any) -> str:
    return f"{user['id']}+{user['login']}@users.noreply.{urlsplit(url).hostname}"
