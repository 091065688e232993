"""A pull request's discussion, and a review to add to it, in the same shape on every platform."""

from dataclasses import dataclass
from typing import Literal

from mergemend.forges.models import ForgeError, PullRequest

ReviewState = Literal["approved", "changes_requested", "commented"]


@dataclass(frozen=True)
class Comment:
    """A comment, which is inline exactly when it has a path. A reply has its thread's first comment as its parent."""

    id: str
    author: str
    body: str
    created: float = 0
    updated: float = 0
    path: str | None = None
    line: int | None = None
    parent: str | None = None
    resolved: bool = False
    outdated: bool = False


@dataclass(frozen=True)
class PostedReview:
    author: str
    state: ReviewState
    id: str = ""
    body: str = ""
    created: float | None = None


@dataclass(frozen=True)
class Carrier:
    """A post of the kind that holds a review's summary on this platform, and so may hold a ledger."""

    author: str
    body: str
    edited_by_another: bool = False


@dataclass(frozen=True)
class Statistics:
    files: int
    additions: int | None = None
    deletions: int | None = None


@dataclass(frozen=True)
class Context:
    """A pull request with its whole discussion. Each list is oldest first."""

    pull: PullRequest
    statistics: Statistics | None
    comments: list[Comment]
    verdicts: list[PostedReview]
    carriers: list[Carrier]


@dataclass(frozen=True)
class Inline:
    """A comment to post on a line of the head. `old_line` is set when that line is unchanged."""

    path: str
    line: int
    body: str
    old_path: str
    old_line: int | None = None


@dataclass(frozen=True)
class Review:
    head: str
    state: ReviewState
    summary: str
    inline: list[Inline]


class VerdictRefused(ForgeError):
    """The forge would take the review as a comment, but not with this verdict. The summary was not posted."""
