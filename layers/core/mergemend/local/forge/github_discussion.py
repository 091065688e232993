"""The embedded GitHub's issues, comments and reviews, and the GraphQL that tells the rest about them."""

from collections.abc import Callable
from typing import Any

from werkzeug import Request, Response

from mergemend.local.forge.github_shapes import Shapes
from mergemend.local.forge.routing import View, fail, paged, reply
from mergemend.local.forge.state import Comment, Project, Pull, Review, Token

_COMMENT_CHARACTERS = 65_536
_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


def pull_of(project: Project, number: int) -> Pull:
    pull = project.issues.get(number)
    return pull if isinstance(pull, Pull) else fail(404, "Not Found")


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
        return self.shapes.issue(project, project.issues.get(number) or fail(404, "Not Found"))

    def _comments(self, request: Request, project: Project, number: int) -> Response:
        comments = (project.issues.get(number) or fail(404, "Not Found")).comments
        return paged(
            request, [each for each in comments if not each.path], lambda each: self.shapes.comment(each, number)
        )

    def _inline_comments(self, request: Request, project: Project, number: int) -> Response:
        comments = [each for each in pull_of(project, number).comments if each.path]
        return paged(request, comments, lambda each: self.shapes.comment(each, number))

    def _find(self, project: Project, comment: int) -> tuple[Comment, int]:
        found = ((each, issue.number) for issue in list(project.issues.values()) for each in issue.comments)
        return next((pair for pair in found if pair[0].id == comment), None) or fail(404, "Not Found")

    def _comment(self, _request: Request, project: Project, kind: str, number: int) -> Any:
        comment, issue = self._find(project, number)
        return (
            self.shapes.comment(comment, issue) if bool(comment.path) == (kind == "pulls") else fail(404, "Not Found")
        )

    def _create_comment(self, request: Request, project: Project, number: int) -> Response:
        comment = Comment(self._token(request).user, _body(request))
        (project.issues.get(number) or fail(404, "Not Found")).comments.append(comment)
        return reply(self.shapes.comment(comment, number), 201)

    def _react(self, request: Request, project: Project, number: int) -> Response:
        comment, content = self._find(project, number)[0], request.get_json()["content"]
        is_new = content not in comment.reactions
        comment.reactions += [content] * is_new
        return reply(self.shapes.reaction(self._token(request).user, content), 201 if is_new else 200)

    def _reviews(self, request: Request, project: Project, number: int, review: int | None = None) -> Any:
        reviews = pull_of(project, number).reviews
        if review is None:
            return paged(request, reviews, lambda each: self.shapes.review(each, number))
        return next((self.shapes.review(each, number) for each in reviews if each.id == review), None) or fail(
            404, "Not Found"
        )

    def _create_review(self, request: Request, project: Project, number: int) -> Any:
        pull, asked, user = pull_of(project, number), request.get_json(), self._token(request).user
        if user == pull.author and asked["event"] != "COMMENT":
            fail(422, "Review Can not approve your own pull request")
        if not all(
            project.is_in_diff(pull, asked["commit_id"], each["path"], each["line"]) for each in asked["comments"]
        ):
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
    end = int(after or 0) + 100
    page = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
    return {"pullRequest": {"found": {"pageInfo": page, "nodes": nodes[end - 100 : end]}}}
