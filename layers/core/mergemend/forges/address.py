"""The URL of a pull request, an issue or a repository, as people paste it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from mergemend.forges.models import Access, ForgeKind
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code

_NAME = r"(?!\.\.?/)[\w.-]+"
_NESTED = rf"{_NAME}(?:/(?!-/){_NAME})+?"
# The pattern of each platform's paths. Its groups are the repository, a word that only an issue has, and the number.
_PATHS: dict[ForgeKind, str] = {
    "github": rf"/({_NAME}/{_NAME})/(?:pulls?|(issues))/(\d+)",
    "gitlab": rf"/({_NESTED})(?:/-)?/(?:merge_requests|(issues|work_items))/(\d+)",
    "aone": rf"/({_NESTED})/codereview()/(\d+)",
}
_LINKS: dict[ForgeKind, str] = {"github": "pull", "gitlab": "-/merge_requests", "aone": "codereview"}
_TOKENS: dict[ForgeKind, tuple[str, ...]] = {
    "github": ("GITHUB_TOKEN", "GH_TOKEN"),
    "gitlab": ("GITLAB_TOKEN",),
    "aone": (),
}
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Address:
    forge: ForgeKind
    url: str
    repository: str
    number: int = 0
    on_issue: bool = False
    is_named: bool = field(default=False, compare=False)  # the user said which platform this host is

    def token(self) -> str:
        """The user's token for this host, from the environment. It is empty if there is none."""
        for name in self._variables():
            if value := os.environ.get(name, "").strip():
                return value
        return ""

    def _variables(self) -> tuple[str, ...]:
        """The variables that may hold a token for this host.

        Other platforms have paths like GitHub's, so a host does not get `GITHUB_TOKEN` for that alone.
        """
        if self.forge != "github" or self.url == "https://github.com":
            return _TOKENS[self.forge]
        host = urlsplit(self.url)
        declared = os.environ.get("GH_HOST") == host.netloc or os.environ.get("GITHUB_SERVER_URL") == self.url
        if self.is_named or declared or host.hostname in _LOOPBACK:
            return ("GH_ENTERPRISE_TOKEN", *_TOKENS["github"])
        return ("GH_ENTERPRISE_TOKEN",)

    @property
    def link(self) -> str:
        return link(self, self.number)

    @property
    def token_hint(self) -> str:
        """The end of a sentence that says what to check. It names the token's variable, if the platform has one."""
        variables = self._variables()
        return f", and `{variables[0]}`" if variables else ""

    def require_token(self) -> str:
        token = self.token()
        if token or not _TOKENS[self.forge]:
            return token
        raise Stop(Outcome.USAGE, f"Set {' or '.join(map(code, self._variables()))} to a token for {code(self.url)}.")


def link(where: Address | Access, number: int) -> str:
    """A pull request's URL, which names its own host and platform."""
    return f"{where.url}/{where.repository}/{_LINKS[where.forge]}/{number}"


def _split(text: str) -> tuple[str, str]:
    """A pasted URL's origin and its path. Raises Stop for one to which no token may be sent."""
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
    netloc = parts.netloc.lower().replace("www.github.com", "github.com")
    return f"{parts.scheme}://{netloc}", parts.path


def parse(text: str, kind: str | None = None) -> Address:
    """The address of a pull request or an issue. The path's shape tells the platform, unless `kind` does."""
    url, path = _split(text)
    if kind:
        kind = kind.strip().lower()
    elif url == "https://gitlab.com":
        kind = "gitlab"
    else:
        kind = None
    if kind and kind not in _PATHS:
        raise Stop(Outcome.USAGE, f"`--forge` takes one of: {', '.join(_PATHS)}.")
    for forge, pattern in _PATHS.items():
        if kind not in (None, forge):
            continue
        if found := re.fullmatch(rf"(?ai){pattern}(?:/.*)?", path):
            repository, issue_word, number = found.groups()
            return Address(forge, url, repository, int(number), on_issue=bool(issue_word), is_named=kind is not None)
    raise Stop(Outcome.USAGE, f"{code(url + path)} is not the URL of a pull request or an issue.")


def parse_repository(text: str, github_url: str, gitlab_url: str) -> Address:
    """The address of a repository, given as `OWNER/NAME` on GitHub or as a URL."""
    url, path = _split(text) if text.count("/") > 1 else (github_url, f"/{text.strip()}")
    forge: ForgeKind = "gitlab" if url == gitlab_url else "github"
    pattern = rf"(?a)/({_NAME}/{_NAME})" if forge == "github" else rf"(?a)/({_NESTED})(?:/-/|/?$)"
    if found := re.match(pattern, path):
        return Address(forge, url, found[1].removesuffix(".git"))
    raise Stop(Outcome.USAGE, f"{code(text)} is not a repository. Write it as OWNER/NAME, or give its URL.")
