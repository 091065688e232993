"""The embedded GitHub's issues, comments and reviews, and the GraphQL that tells the rest about them."""

from collections.abc import Callable
from typing import Any

from werkzeug import Request, Response

from mergemend.local.forge.github_shapes import Shapes
from mergemend.local.forge.routing import View, fail, paged, reply
from mergemend.local.forge.state import Comment, Issue, Project, Pull, Review, Token

_COMMENT_CHARACTERS = 65_536
_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def pull_of(project: Project, number: int) -> Pull:
    pull = project.issues.get(number)
    return pull if isinstance(pull, Pull) else fail(404, "Not Found")


def _issue_of(project: Project, number: int) -> Issue:
    return project.issues.get(number) or fail(404, "Not Found")


class Discussions:
    def __init__(self, shapes: Shapes, token: Callable[[Request], Token]) -> None:
        self.shapes = shapes
        self._token = token
        self.routes: dict[str, tuple[str, View]] = {
            "GET /issues/<int:number>": ("issues", self._issue),
            "GET /issues/<int:number>/comments": ("issues", self._comments),
            "POST /issues/<int:number>/comments": ("issues", self._create_comment),
            "GET /<any(issues,pulls):kind>/comments/<int:number>": ("issues", self._comment),
            "POST /issues/comments/<int:number>/reactions": ("issues", self._react),
            "GET /pulls/<int:number>/comments": ("pull_requests", self._inline_comments),
            "GET /pulls/<int:number>/reviews": ("pull_requests", self._reviews),
            "GET /pulls/<int:number>/reviews/<int:review>": ("pull_requests", self._reviews),
            "POST /pulls/<int:number>/reviews": ("pull_requests", self._create_review),
        }

    def _issue(self, _request: Request, project: Project, number: int) -> Any:
        return self.shapes.issue(project, _issue_of(project, number))

    def _comments(self, request: Request, project: Project, number: int) -> Response:
        comments = [each for each in _issue_of(project, number).comments if not each.path]
        return paged(request, comments, lambda each: self.shapes.comment(each, number))

    def _inline_comments(self, request: Request, project: Project, number: int) -> Response:
        comments = [each for each in pull_of(project, number).comments if each.path]
        return paged(request, comments, lambda each: self.shapes.comment(each, number))

    def _find(self, project: Project, comment_id: int) -> tuple[Comment, int]:
        """A comment, and the number of the issue that it is on."""
        for issue in list(project.issues.values()):
            for comment in issue.comments:
                if comment.id == comment_id:
                    return comment, issue.number
        return fail(404, "Not Found")

    def _comment(self, _request: Request, project: Project, kind: str, number: int) -> Any:
        comment, issue = self._find(project, number)
        own_kind = "pulls" if comment.path else "issues"
        if kind != own_kind:
            fail(404, "Not Found")
        return self.shapes.comment(comment, issue)

    def _create_comment(self, request: Request, project: Project, number: int) -> Response:
        comment = Comment(self._token(request).user, _body(request))
        _issue_of(project, number).comments.append(comment)
        return reply(self.shapes.comment(comment, number), 201)

    def _react(self, request: Request, project: Project, number: int) -> Response:
        comment, _ = self._find(project, number)
        content = request.get_json()["content"]
        is_new = content not in comment.reactions
        if is_new:
            comment.reactions.append(content)
        return reply(self.shapes.reaction(self._token(request).user, content), 201 if is_new else 200)

    def _reviews(self, request: Request, project: Project, number: int, review: int | None = None) -> Any:
        reviews = pull_of(project, number).reviews
        if review is None:
            return paged(request, reviews, lambda each: self.shapes.review(each, number))
        found = next((each for each in reviews if each.id == review), None) or fail(404, "Not Found")
        return self.shapes.review(found, number)

    def _create_review(self, request: Request, project: Project, number: int) -> Any:
        pull = pull_of(project, number)
        asked = request.get_json()
        user = self._token(request).user
        if user == pull.author and asked["event"] != "COMMENT":
            fail(422, "Review Can not approve your own pull request")
        for each in asked["comments"]:
            if not project.is_in_diff(pull, asked["commit_id"], each["path"], each["line"]):
                fail(422, "Line could not be resolved")
        review = Review(user, _body(request), state=_STATES[asked["event"]])
        pull.reviews.append(review)
        pull.comments += [
            Comment(user, each["body"], each["path"], each["line"], review=review.id) for each in asked["comments"]
        ]
        return self.shapes.review(review, number)


def _body(request: Request) -> str:
    body: str = request.get_json()["body"]
    return body if len(body) <= _COMMENT_CHARACTERS else fail(422, "Body is too long (maximum is 65536 characters)")


def connection(pull: Pull, query: str, after: str | None) -> Any:
    """A page of `reviewThreads` or `reviews`."""
    nodes: list[Any]
    if "reviewThreads" in query:
        roots = (each for each in pull.comments if each.path and not each.parent)
        nodes = [{"isResolved": each.resolved, "comments": {"nodes": [{"id": f"N{each.id}"}]}} for each in roots]
    else:
        nodes = [{"id": f"N{each.id}", "editor": each.editor and {"login": each.editor.login}} for each in pull.reviews]
    start = int(after or 0)
    end = start + 100
    page = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
    return {"pullRequest": {"found": {"pageInfo": page, "nodes": nodes[start:end]}}}
