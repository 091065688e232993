"""One repository on Aone Code, through the user's own `a1` command and git credentials."""

import hashlib
import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal
from urllib.parse import urlsplit

from mergemend.forges.address import link
from mergemend.forges.context import Carrier, Comment, Context, Review, VerdictRefused
from mergemend.forges.models import Access, ForgeError, Project, PullRequest
from mergemend.forges.patience import patiently
from mergemend.forges.rest import timestamp
from mergemend.git import fetch
from mergemend.git.fetch import Remote
from mergemend.git.process import GitError
from mergemend.git.repository import Repository
from mergemend.text.plain import code, redact

_TIMEOUT_SECONDS = 60
# Any other state counts as open.
_STATES: dict[str, Literal["merged", "closed"]] = {"merged": "merged", "closed": "closed"}
# How `a1` words a failure that may pass.
_PASSING = re.compile(r"(?i)\b5\d\d\b|\b429\b|time(d )?out|connection|temporar|unavailable|\bEOF\b")


def _a1(*arguments: str) -> Any:
    """Run `a1` once, and return what it printed if that is JSON. Raises ForgeError."""
    what = code(" ".join(["a1", *arguments[:4]]))
    try:
        done = subprocess.run(
            ["a1", *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise ForgeError(f"{what} did not finish within {_TIMEOUT_SECONDS} seconds.") from None
    except OSError as error:
        raise ForgeError(f"`a1` could not start: {error.strerror}. Install it, and run `a1 auth login`.", 400) from None
    said = (done.stderr or done.stdout).decode(errors="replace").strip()
    try:
        answer, is_json = json.loads(done.stdout), True
    except ValueError:
        answer, is_json = None, False
    # An error can come with exit status 0.
    is_error = isinstance(answer, dict) and "a1.error/v1" in answer.values()
    wants_json = arguments[-1] == "json"
    if done.returncode or is_error or (wants_json and not is_json):
        if is_error:
            said = str(answer.get("message"))
        status = None if _PASSING.search(said) else 400
        raise ForgeError(f"{what} failed: {code(redact(said)[:300])}", status)
    return answer


def _read(*arguments: str) -> Any:
    return patiently(lambda: _a1(*arguments, "-f", "json"), repeatable=True)


def _name(author: Any) -> str:
    if isinstance(author, dict):
        return str(author.get("username") or author.get("name"))
    return str(author or "unknown")


def _root(item: Any, by_id: dict[int, Any]) -> Any:
    """The first comment of an item's thread, as far as it is listed. Parents that form a loop end the search."""
    root = item
    seen = {item["id"]}
    while True:
        parent = by_id.get(root.get("parentNoteId"))
        if not parent or parent["id"] in seen:
            return root
        root = parent
        seen.add(root["id"])


def _comment(item: Any, by_id: dict[int, Any], resolved: set[int]) -> Comment:
    root = _root(item, by_id)
    # A reply whose parent is not listed is its own root, and still names that parent.
    parent = str(item.get("parentNoteId") or "") if root is item else str(root["id"])
    created = 0.0
    with suppress(ValueError, TypeError):
        created = timestamp(item.get("createdAt"))
    return Comment(
        str(item["id"]),
        _name(item.get("author")),
        item.get("note") or "",
        created,
        created,
        path=item.get("path") or root.get("path") or None,
        line=item.get("line") or root.get("line") or None,
        parent=parent or None,
        resolved=root["id"] in resolved or bool(root.get("closed")),
        outdated=bool(root.get("outdated")),
    )


class Aone:
    def __init__(self, access: Access) -> None:
        self.access = access
        self._repo = ("--repo", access.repository)

    @contextmanager
    def _git(self) -> Iterator[Repository]:
        with Repository.scratch() as repository:
            fetch.connect(repository, self.remote())
            try:
                yield repository
            except GitError as error:
                raise ForgeError(f"git could not read {code(self.remote().url)}: {code(str(error))}", 400) from None

    def project(self) -> Project:
        with self._git() as repository:
            branch = fetch.default_branch(repository)
        name = self.access.repository
        return Project(f"aone-{hashlib.sha256(name.encode()).hexdigest()[:12]}", name, branch)

    def current_user(self) -> str:
        account = (_read("auth", "whoami") or {}).get("account")
        if not account:
            raise ForgeError("`a1 auth whoami` names no account.", 401)
        return str(account)

    def file(self, path: str, branch: str) -> bytes | None:
        with self._git() as repository:
            return fetch.fetch_file(repository, branch, path)

    def pull_request(self, number: int) -> PullRequest:
        found = (_read("repo", "mr", "view", str(number), *self._repo) or {}).get("mergeRequest")
        if not found:
            raise ForgeError(f"`a1` knows no merge request {number} in {code(self.access.repository)}.", 404)
        url = found.get("detailUrl") or link(self.access, number)
        if urlsplit(url).hostname != urlsplit(self.access.url).hostname:
            raise ForgeError(f"`a1` is logged in to {code(urlsplit(url).netloc)}, which is not this URL's host.", 400)
        # Under AGit-Flow the source is the head's id. Otherwise it is a branch, which may be in a fork.
        head = source = found["sourceBranch"]
        if not re.fullmatch(r"[0-9a-f]{40}", source):
            with self._git() as repository:
                head = fetch.remote_tip(repository, self.pull_ref(number))
        return PullRequest(
            number=number,
            title=found["title"],
            body=found.get("description") or "",
            author=_name(found.get("author")),
            state=_STATES.get(str(found["state"]).lower(), "open"),
            base_branch=found["targetBranch"],
            head_branch=source,
            head=head,
            head_repository=self.access.repository,
            url=url,
        )

    def _comments(self, number: int) -> list[Comment]:
        """All comments. The default list leaves out resolved ones, and `--resolved` has only their roots."""
        listing = ("repo", "mr", "comment", "list", "--mr", str(number), *self._repo, "--sort", "asc")
        usual = _read(*listing) or []
        resolved = _read(*listing, "--resolved") or []
        by_id = {item["id"]: item for item in [*usual, *resolved] if not item.get("isDraft")}
        closed = {item["id"] for item in resolved}
        return [_comment(by_id[key], by_id, closed) for key in sorted(by_id)]

    def context(self, number: int) -> Context:
        comments = self._comments(number)
        carriers = [Carrier(comment.author, comment.body) for comment in comments if not comment.path]
        return Context(self.pull_request(number), None, comments, [], carriers)

    def comment_body(self, number: int, comment_id: str) -> str | None:
        return next((comment.body for comment in self._comments(number) if comment.id == comment_id), None)

    def conversation(self, number: int, on_issue: bool) -> list[Comment]:
        return [comment for comment in self._comments(number) if not comment.path]

    def _create(self, number: int, *arguments: str) -> None:
        _a1("repo", "mr", "comment", "create", "--mr", str(number), *self._repo, *arguments)

    def post_comment(self, number: int, on_issue: bool, body: str) -> None:
        self._create(number, "--message", body)

    def post_review(self, number: int, review: Review) -> None:
        """Post a review as comments. Aone Code cannot request changes, so the summary says the verdict."""
        for each in review.inline:
            self._create(number, "--file", each.path, "--line", str(each.line), "--message", each.body)
        if review.state == "approved":
            # `a1` cannot tie an approval to a commit, so the gap after this look is kept short.
            if self.pull_request(number).head != review.head:
                raise VerdictRefused("The head moved.", 409)
            try:
                _a1("repo", "mr", "approve", str(number), *self._repo)
            except ForgeError as error:
                if error.may_pass:
                    raise
                raise VerdictRefused(error.reason, error.status) from None
        self._create(number, "--message", review.summary)

    def pull_ref(self, number: int) -> str:
        return f"refs/merge-requests/{number}/head"

    def remote(self, repository: str | None = None) -> Remote:
        return Remote(f"{self.access.url}/{self.access.repository}.git")
