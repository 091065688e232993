"""What the embedded forge knows. Whoever started it sets it up, and reads it, through these objects."""

import re
import secrets
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import urllib3
from dulwich.refs import DiskRefsContainer
from werkzeug import Request

from mergemend.git.repository import Repository, initialise
from mergemend.local.forge.routing import fail

_ids = count(1_000)
_HUNK_HEADER = re.compile(r"@@ \S+ \+(?P<start>\d+)(?:,(?P<length>\d+))?")


def _now() -> datetime:
    return datetime.now(UTC)


@lru_cache(maxsize=64)
def _diff(repository: Repository, *arguments: str) -> list[str]:
    """The lines of a `git diff`. A forge works this out once for two commits, and not for every request."""
    return repository.run("diff", *arguments, ok=(0, 128)).decode(errors="replace").splitlines()


@dataclass(frozen=True)
class User:
    login: str
    type: str = "User"
    id: int = field(default_factory=lambda: next(_ids))


@dataclass
class Token:
    """An App's token has permissions and one repository. A person's has scopes, and whatever that person has."""

    user: User
    permissions: dict[str, str] | None = None
    repository: str | None = None
    scopes: tuple[str, ...] = ("repo",)
    value: str = field(default_factory=lambda: f"ghs_{secrets.token_hex(18)}")

    @property
    def is_app(self) -> bool:
        return self.permissions is not None


@dataclass
class App:
    slug: str
    public_key: bytes
    permissions: dict[str, str]
    bot: User
    events: list[str] = field(default_factory=lambda: ["issue_comment"])
    webhook_url: str = ""
    id: int = field(default_factory=lambda: next(_ids))


@dataclass
class Comment:
    author: User
    body: str
    path: str | None = None
    line: int | None = None
    parent: int | None = None
    review: int | None = None
    resolved: bool = False
    hidden: bool = False  # a draft, or an internal note
    system: bool = False
    editor: User | None = None
    updated: datetime | None = None
    reactions: list[str] = field(default_factory=list)
    id: int = field(default_factory=lambda: next(_ids))
    created: datetime = field(default_factory=_now)


@dataclass
class Review(Comment):
    state: str = "COMMENTED"


@dataclass
class Issue:
    number: int
    author: User
    title: str
    body: str = ""
    state: str = "open"
    comments: list[Comment] = field(default_factory=list)
    id: int = field(default_factory=lambda: next(_ids))
    created: datetime = field(default_factory=_now)


@dataclass
class Pull(Issue):
    source: "Project | None" = None
    head_branch: str = ""
    base_branch: str = "main"
    # GitHub reports the base as it was when the pull request was opened.
    stale_base: str = ""
    mergeable: bool | None = None
    draft: bool = False
    maintainer_can_modify: bool = False
    auto_merge: bool = False
    reviews: list[Review] = field(default_factory=list)


class ListedCommit(NamedTuple):
    oid: str
    tree: str
    parents: list[str]


@dataclass
class Project:
    name: str
    owner: User
    git: Repository
    pull_ref: str
    default_branch: str = "main"
    members: dict[str, str] = field(default_factory=dict)
    # By branch: the types of its ruleset rules, and `classic` for the older kind of protection.
    rules: dict[str, set[str]] = field(default_factory=dict)
    issues: dict[int, Issue] = field(default_factory=dict)
    kilobytes: int = 0
    archived: bool = False
    installed: bool = True
    pushes: list[tuple[str, str]] = field(default_factory=list)
    bytes_sent: int = 0
    id: int = field(default_factory=lambda: next(_ids))
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def pulls(self) -> list[Pull]:
        return [issue for issue in list(self.issues.values()) if isinstance(issue, Pull)]

    def refs(self) -> dict[str, str]:
        found = DiskRefsContainer(self.git.path).as_dict()
        return {name.decode(): oid.decode() for name, oid in found.items() if name != b"HEAD"}

    def tip(self, branch: str) -> str | None:
        return self.refs().get(f"refs/heads/{branch}")

    def sync(self) -> dict[str, str]:
        """Bring the pull refs up to date with the branches, which a plain `git push` may have moved."""
        with self.lock:
            refs = self.refs()
            for pull in self.pulls:
                if pull.state != "open" or not pull.source:
                    continue
                name = self.pull_ref.format(pull.number)
                source_refs = refs if pull.source is self else pull.source.refs()
                tip = source_refs.get(f"refs/heads/{pull.head_branch}")
                if not tip:
                    pull.state = "closed"
                elif tip != refs.get(name):
                    if pull.source is not self:
                        self.git.run("fetch", "-q", "--no-tags", "--no-write-fetch-head", pull.source.git.path, tip)
                    self.git.run("update-ref", name, tip)
                    refs[name] = tip
            return refs

    def file(self, ref: str, path: str) -> bytes | None:
        header, _, data = self.git.run("cat-file", "--batch", stdin=f"{ref}:{path}\n".encode()).partition(b"\n")
        return data[:-1] if b" blob " in header else None

    def head(self, pull: Pull) -> str:
        return self.sync()[self.pull_ref.format(pull.number)]

    def commits(self, pull: Pull) -> list[ListedCommit]:
        """The pull request's commits, oldest first."""
        span = f"refs/heads/{pull.base_branch}..{self.head(pull)}"
        found = []
        for line in self.git.run("log", "--reverse", "--format=%H %T %P", span).decode().splitlines():
            oid, tree, *parents = line.split()
            found.append(ListedCommit(oid, tree, parents))
        return found

    def pulls_from(self, branch: str) -> list[Pull]:
        """The open pull requests whose head is this branch of this repository."""
        return [
            pull for pull in self.pulls if pull.state == "open" and pull.source is self and pull.head_branch == branch
        ]

    def changes(self, pull: Pull, head: str, *options: str) -> list[str]:
        """The lines of a `git diff` of the pull request. By default there is one for each file."""
        options = options or ("--numstat",)
        return _diff(self.git, f"{self.tip(pull.base_branch)}...{head}", *options)

    def is_in_diff(self, pull: Pull, head: str, path: str, line: int, old_line: int | None = None) -> bool:
        """Whether the diff shows a line of the head. With an `old_line` of 0 it has to be added, as GitLab has it."""
        context = "-U0" if old_line == 0 else "-U3"
        for text in self.changes(pull, head, context, "--", path):
            if hunk := _HUNK_HEADER.match(text):
                start = int(hunk["start"])
                length = int(hunk["length"] or 1)
                if start <= line < start + length:
                    return True
        return False

    def open_pull(self, author: User, title: str, head_branch: str, source: "Project | None" = None) -> Pull:
        with self.lock:
            number = len(self.issues) + 1
            base = self.default_branch
            pull = Pull(number, author, title, source=source or self, head_branch=head_branch, base_branch=base)
            pull.stale_base = self.tip(base) or ""
            self.issues[number] = pull
            self.sync()
            return pull

    def open_issue(self, author: User, title: str, body: str = "") -> Issue:
        with self.lock:
            number = len(self.issues) + 1
            self.issues[number] = Issue(number, author, title, body)
            return self.issues[number]


class ForgeState(ABC):
    """One forge's users, tokens, Apps and repositories. Each platform's server adds its HTTP interface."""

    PULL_REF: str

    def __init__(self) -> None:
        self.url = ""
        self.users: dict[str, User] = {}
        self.tokens: dict[str, Token] = {}
        self.apps: dict[int, App] = {}
        self.projects: dict[str, Project] = {}
        self.signed: set[str] = set()

    def user(self, login: str, kind: str = "User") -> User:
        return self.users.setdefault(login.lower(), User(login, kind))

    def grant(self, token: Token) -> Token:
        self.tokens[token.value] = token
        return token

    def add_app(self, slug: str, public_key: bytes, permissions: dict[str, str]) -> App:
        app = App(slug, public_key, permissions, self.user(f"{slug}[bot]", "Bot"))
        self.apps[app.id] = app
        return app

    def add_project(self, name: str, path: Path) -> Project:
        """Serve a bare repository, which is made if it does not exist."""
        if not path.exists():
            initialise(path)
        project = Project(name, self.user(name.partition("/")[0]), Repository(path), self.PULL_REF)
        self.projects[name.lower()] = project
        return project

    @abstractmethod
    def delivery(self, project: Project, issue: Issue, comment: Comment, secret: str) -> tuple[bytes, dict[str, str]]:
        """The body and the headers of a new comment's webhook."""

    def deliver(self, project: Project, issue: Issue, comment: Comment, url: str, secret: str) -> Any:
        body, headers = self.delivery(project, issue, comment, secret)
        return urllib3.request("POST", url, body=body, headers=headers, retries=False, timeout=60).json()

    def token_of(self, request: Request) -> Token:
        """The token that a request carries, as a bearer or as a password. An unknown one is answered with 401."""
        given = request.authorization
        value = (given.token or given.password) if given else None
        return self.tokens.get(value or "") or fail(401, "Bad credentials")

    def editable_branches(self, token: Token, fork: Project) -> set[str]:
        """The branches of a personal fork that their author has opened to the maintainers of another repository."""
        if fork.owner.type != "User":
            return set()
        branches = set()
        for project in list(self.projects.values()):
            if project is fork or not self.may(token, project, "contents", "write"):
                continue
            for pull in project.pulls:
                if pull.source is fork and pull.state == "open" and pull.maintainer_can_modify:
                    branches.add(f"refs/heads/{pull.head_branch}")
        return branches

    def may(self, token: Token, project: Project, permission: str, level: str) -> bool:
        if token.permissions is not None:
            has = token.permissions.get(permission) if token.repository == project.name else "read"
            return has in ("write", level)
        if level == "read":
            return True
        is_writer = project.members.get(token.user.login) in ("admin", "maintain", "write")
        is_open_to_all = permission in ("issues", "pull_requests")
        return "repo" in token.scopes and (is_writer or is_open_to_all)
