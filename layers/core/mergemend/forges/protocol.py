"""What mergemend asks of a forge. An instance is bound to one repository, and raises ForgeError."""

from typing import Protocol, runtime_checkable

from mergemend.forges.context import Comment, Context, Review
from mergemend.forges.models import Access, BranchRules, Issue, NewPullRequest, Project, PullRequest
from mergemend.git.fetch import Remote
from mergemend.git.repository import Commit


class Forge(Protocol):
    """A forge on which mergemend can read a pull request and review it.

    No write is ever repeated: after an error it may have landed.
    """

    access: Access

    def project(self) -> Project: ...

    def current_user(self) -> str: ...

    def file(self, path: str, branch: str) -> bytes | None: ...

    def pull_request(self, number: int) -> PullRequest | None: ...

    def context(self, number: int) -> Context: ...

    def comment_body(self, number: int, comment_id: str) -> str | None:
        """The whole text of any comment or verdict in the context, a resolved one included."""

    def conversation(self, number: int, on_issue: bool) -> list[Comment]:
        """The comments that are attached to no line, oldest first."""

    def post_comment(self, number: int, on_issue: bool, body: str) -> None: ...

    def post_review(self, number: int, review: Review) -> None:
        """Post a review. Raises VerdictRefused.

        The summary goes last, so that finding it shows that the rest landed.
        """

    def pull_ref(self, number: int) -> str: ...

    def remote(self, repository: str | None = None) -> Remote:
        """Where git reaches this repository, or the named fork of it."""


@runtime_checkable
class FullForge(Forge, Protocol):
    """A forge that also sends webhooks, has issues, and takes pushes."""

    def can_write(self, login: str) -> bool: ...

    def acknowledge(self, number: int, on_issue: bool, comment_id: int) -> None: ...

    def tip(self, branch: str) -> str | None: ...

    def branch_rules(self, repository: str, branch: str) -> BranchRules: ...

    def commits(self, number: int) -> list[Commit]:
        """The pull request's commits. A tree's id is empty where the platform does not give it."""

    def signed_copy(self, commit: Commit, message: str) -> Commit | None:
        """Have the forge make and sign the same commit. None if it does not come out as verified."""

    def issue(self, number: int) -> Issue | None: ...

    def pull_request_from(self, branch: str) -> PullRequest | None:
        """The open pull request whose head is this branch of this repository, and not a fork's of the same name."""

    def open_pull_request(self, new: NewPullRequest) -> PullRequest: ...

    def update_pull_request(self, number: int, new: NewPullRequest) -> None:
        """Set the title and the description. It may become a draft, but only a person makes a draft ready."""
