"""A pull request's comments and reviews. GitHub keeps three kinds, each with ids of its own."""

from collections.abc import Iterator
from typing import Any

from mergemend.forges.context import Carrier, Comment, PostedReview, Review, ReviewState, VerdictRefused
from mergemend.forges.github.api import Api
from mergemend.forges.models import Access, ForgeError
from mergemend.forges.rest import timestamp

# The prefix of each kind's ids, as in the anchors of GitHub's own links.
_GENERAL = "issuecomment-"
_INLINE = "discussion_r"
_REVIEW = "pullrequestreview-"
_STATES: dict[str, ReviewState] = {"APPROVED": "approved", "CHANGES_REQUESTED": "changes_requested"}
_EVENTS: dict[ReviewState, str] = {
    "approved": "APPROVE",
    "changes_requested": "REQUEST_CHANGES",
    "commented": "COMMENT",
}
_CONNECTION = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    found: %s(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { %s } } } } }"""


def login_of(item: Any) -> str:
    """The login of an item's author. A deleted account has no user, and is "ghost"."""
    return str((item.get("user") or {}).get("login", "ghost"))


class Discussion:
    def __init__(self, api: Api, access: Access, number: int) -> None:
        self.api = api
        self.access = access
        self.number = number
        self.root = f"/repos/{access.repository}"

    def conversation(self) -> list[Comment]:
        found = self.api.pages(f"{self.root}/issues/{self.number}/comments")
        return [Comment(f"{_GENERAL}{item['id']}", *_written(item)) for item in found]

    def whole(self) -> tuple[list[Comment], list[PostedReview], list[Carrier]]:
        every = list(self.api.pages(f"{self.root}/pulls/{self.number}/reviews"))
        reviews = [review for review in every if review["state"] != "PENDING"]
        inline = self._inline({review["id"] for review in every if review["state"] == "PENDING"})
        verdicts = [
            PostedReview(
                login_of(review),
                _STATES.get(review["state"], "commented"),
                f"{_REVIEW}{review['id']}",
                review["body"] or "",
                timestamp(review.get("submitted_at")),
            )
            for review in reviews
        ]
        carrying = [review for review in reviews if review["body"]]
        editors = {node["id"]: node["editor"] for node in self._nodes("reviews", "id editor { login }", carrying)}
        carriers = [Carrier(login_of(each), each["body"], _is_tampered(each, editors)) for each in carrying]
        comments = sorted([*self.conversation(), *inline], key=lambda comment: comment.created)
        return comments, verdicts, carriers

    def _inline(self, pending: set[int]) -> list[Comment]:
        """The inline comments, without those of the reviews that are still `pending`."""
        found = self.api.pages(f"{self.root}/pulls/{self.number}/comments")
        items = [item for item in found if item["pull_request_review_id"] not in pending]
        threads = self._nodes("reviewThreads", "isResolved comments(first: 1) { nodes { id } }", items)
        closed = {first["id"] for thread in threads if thread["isResolved"] for first in thread["comments"]["nodes"]}
        resolved = {item["id"] for item in items if item["node_id"] in closed}
        return [
            Comment(
                f"{_INLINE}{item['id']}",
                *_written(item),
                path=item["path"],
                line=item.get("line") or item.get("original_line"),
                parent=f"{_INLINE}{item['in_reply_to_id']}" if item.get("in_reply_to_id") else None,
                resolved=(item.get("in_reply_to_id") or item["id"]) in resolved,
                outdated=not item.get("line") and item.get("subject_type") != "file",
            )
            for item in items
        ]

    def _nodes(self, connection: str, fields: str, needed_for: list[Any]) -> Iterator[Any]:
        """The nodes of one of the pull request's GraphQL connections, which tell what REST does not.

        Nothing is asked if `needed_for` is empty, or with no token, since GraphQL answers nobody who has none.
        """
        owner, name = self.access.repository.split("/")
        query = _CONNECTION % (connection, fields)
        has_more = bool(needed_for and self.access.token)
        after = None
        while has_more:
            reply = self.api.query(query, owner=owner, name=name, number=self.number, after=after)
            found = reply["repository"]["pullRequest"]["found"]
            yield from found["nodes"]
            has_more = found["pageInfo"]["hasNextPage"]
            after = found["pageInfo"].get("endCursor")

    def body_of(self, comment_id: str) -> str | None:
        paths = {_GENERAL: "issues/comments", _INLINE: "pulls/comments", _REVIEW: f"pulls/{self.number}/reviews"}
        for prefix, path in paths.items():
            digits = comment_id.removeprefix(prefix)
            if not digits.isdecimal():
                continue
            found = self.api.find(f"{self.root}/{path}/{digits}") or {}
            # An id can be that of a comment on another pull request.
            belongs_to = found.get("issue_url") or found.get("pull_request_url", "")
            if belongs_to.endswith(f"/{self.number}"):
                return str(found["body"] or "")
        return None

    def post(self, review: Review) -> None:
        """Post a review in one request, so that it lands whole or not at all."""
        inline = [{"path": each.path, "line": each.line, "side": "RIGHT", "body": each.body} for each in review.inline]
        body = {"commit_id": review.head, "event": _EVENTS[review.state], "body": review.summary, "comments": inline}
        try:
            self.api.send("POST", f"{self.root}/pulls/{self.number}/reviews", body)
        except ForgeError as error:
            about_the_verdict = not inline or "own pull request" in error.reason
            if error.status == 422 and review.state != "commented" and about_the_verdict:
                raise VerdictRefused(error.reason, 422) from None
            raise


def _written(item: Any) -> tuple[str, str, float, float]:
    """A comment's author and body, and when it was created and updated."""
    return login_of(item), item.get("body") or "", timestamp(item["created_at"]), timestamp(item["updated_at"])


def _is_tampered(review: Any, editors: dict[str, Any]) -> bool:
    """Whether someone other than its author has edited a review. If that is unknown, assume so."""
    if review["node_id"] not in editors:
        return True
    editor = editors[review["node_id"]]
    return editor is not None and editor["login"] != login_of(review)
