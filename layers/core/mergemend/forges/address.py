"""The URL of a pull request, an issue or a repository, as people paste it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from mergemend.forges.models import Access, Kind
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code

_NAME = r"(?!\.\.?/)[\w.-]+"
# The pattern of each platform's paths. The second group says whether it is an issue.
_NESTED = rf"{_NAME}(?:/(?!-/){_NAME})+?"
_PATHS: dict[Kind, str] = {
    "github": rf"/({_NAME}/{_NAME})/(?:pulls?|(issues))/(\d+)",
    "gitlab": rf"/({_NESTED})(?:/-)?/(?:merge_requests|(issues|work_items))/(\d+)",
    "aone": rf"/({_NESTED})/codereview()/(\d+)",
}
_LINKS: dict[Kind, str] = {"github": "pull", "gitlab": "-/merge_requests", "aone": "codereview"}
_TOKENS: dict[Kind, tuple[str, ...]] = {"github": ("GITHUB_TOKEN", "GH_TOKEN"), "gitlab": ("GITLAB_TOKEN",), "aone": ()}
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Address:
    forge: Kind
    url: str
    repository: str
    number: int = 0
    on_issue: bool = False
    is_named: bool = field(default=False, compare=False)  # the user said which platform this host is

    def token(self) -> str:
        return next((value for name in self._variables() if (value := os.environ.get(name, "").strip())), "")

    def _variables(self) -> tuple[str, ...]:
        """Other platforms have paths like GitHub's, so a host does not get `GITHUB_TOKEN` for that alone."""
        if self.forge != "github" or self.url == "https://github.com":
            return _TOKENS[self.forge]
        host = urlsplit(self.url)
        declared = os.environ.get("GH_HOST") == host.netloc or os.environ.get("GITHUB_SERVER_URL") == self.url
        is_known = self.is_named or declared or host.hostname in _LOOPBACK
        return ("GH_ENTERPRISE_TOKEN", *(_TOKENS["github"] if is_known else ()))

    @property
    def link(self) -> str:
        return link(self, self.number)

    @property
    def token_hint(self) -> str:
        return "".join(f", and `{name}`" for name in self._variables()[:1])

    def require_token(self) -> str:
        if (token := self.token()) or not _TOKENS[self.forge]:
            return token
        raise Stop(Outcome.USAGE, f"Set {' or '.join(map(code, self._variables()))} to a token for {code(self.url)}.")


def link(where: Address | Access, number: int) -> str:
    """A pull request's URL, which names its own host and platform."""
    return f"{where.url}/{where.repository}/{_LINKS[where.forge]}/{number}"


def _split(text: str) -> tuple[str, str]:
    text = text.strip().strip("<>")
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        host = parts.hostname
    except ValueError:
        host = None
    if not host or parts.username or parts.scheme not in ("https", "http"):
        raise Stop(Outcome.USAGE, "That is not an https URL, or it has a user name or a token in it.")
    if parts.scheme == "http" and host not in _LOOPBACK:
        raise Stop(Outcome.USAGE, "A token is never sent over http. Use the https URL.")
    return f"{parts.scheme}://{parts.netloc.lower().replace('www.github.com', 'github.com')}", parts.path


def parse(text: str, kind: str | None = None) -> Address:
    """The path's shape tells the platform, unless `kind` does."""
    url, path = _split(text)
    kind = kind.strip().lower() if kind else "gitlab" if url == "https://gitlab.com" else None
    if kind and kind not in _PATHS:
        raise Stop(Outcome.USAGE, f"`--forge` takes one of: {', '.join(_PATHS)}.")
    for forge, pattern in _PATHS.items():
        if kind in (None, forge) and (found := re.fullmatch(rf"(?ai){pattern}(?:/.*)?", path)):
            return Address(forge, url, found[1], int(found[3]), bool(found[2]), kind is not None)
    raise Stop(Outcome.USAGE, f"{code(url + path)} is not the URL of a pull request or an issue.")


def parse_repository(text: str, github_url: str, gitlab_url: str) -> Address:
    """`OWNER/NAME` on GitHub, or a URL."""
    url, path = _split(text) if text.count("/") > 1 else (github_url, f"/{text.strip()}")
    forge: Kind = "gitlab" if url == gitlab_url else "github"
    if found := re.match(rf"(?a)/({_NAME}/{_NAME})" if forge == "github" else rf"(?a)/({_NESTED})(?:/-/|/?$)", path):
        return Address(forge, url, found[1].removesuffix(".git"))
    raise Stop(Outcome.USAGE, f"{code(text)} is not a repository. Write it as OWNER/NAME, or give its URL.")
