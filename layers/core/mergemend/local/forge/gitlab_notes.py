"""The embedded GitLab's notes, discussions and approvals."""

from typing import Any

from werkzeug import Request, Response

from mergemend.local.forge import gitlab_shapes as shapes
from mergemend.local.forge.routing import View, fail, paged, reply
from mergemend.local.forge.state import Comment, ForgeState, Issue, Project, Pull, Review

_TOPIC = "/<any(merge_requests,issues):kind>/<int:number>"


def topic_of(project: Project, kind: str, number: int) -> Issue:
    found = project.issues.get(number)
    if not found or isinstance(found, Pull) != (kind == "merge_requests"):
        fail(404, "404 Not found")
    return found


class Notes:
    def __init__(self, state: ForgeState) -> None:
        self.state = state
        views: dict[str, View] = {
            "GET /discussions": self._discussions,
            "POST /discussions": self._create,
            "POST /notes": self._create,
            "GET /notes/<int:note>": lambda _request, _project, topic, note: shapes.note(_note(topic, note)),
            "POST /notes/<int:note>/award_emoji": self._award,
            "GET /approvals": self._approvals,
            "GET /reviewers": self._reviewers,
            "POST /approve": self._approve,
            "POST /unapprove": self._unapprove,
        }
        self.routes = {route.replace(" ", f" {_TOPIC}"): self._on_a_topic(view) for route, view in views.items()}

    def _on_a_topic(self, view: View) -> View:
        """The view, given the merge request or the issue in place of its kind and its number."""

        def with_topic(request: Request, project: Project, kind: str, number: int, **rest: Any) -> Any:
            return view(request, project, topic_of(project, kind, number), **rest)

        return with_topic

    def _discussions(self, request: Request, _project: Project, topic: Issue) -> Response:
        threads: dict[int, list[Comment]] = {}
        for comment in topic.comments:
            threads.setdefault(comment.parent or comment.id, []).append(comment)
        return paged(request, list(threads.values()), lambda notes: {"notes": list(map(shapes.note, notes))})

    def _create(self, request: Request, project: Project, topic: Pull) -> Response:
        asked = request.get_json()
        at = asked.get("position", {})
        if at and not project.is_in_diff(topic, at["head_sha"], at["new_path"], at["new_line"], at.get("old_line", 0)):
            fail(400, '400 Bad request - Note {:line_code=>["must be a valid line code"]}')
        comment = Comment(self.state.token_of(request).user, asked["body"], at.get("new_path"), at.get("new_line"))
        topic.comments.append(comment)
        return reply(shapes.note(comment), 201)

    def _award(self, request: Request, _project: Project, topic: Issue, note: int) -> Response:
        _note(topic, note).reactions.append(request.get_json()["name"])
        return reply({}, 201)

    def _approvals(self, _request: Request, _project: Project, pull: Pull) -> Any:
        return {
            "approved_by": [{"user": shapes.user(each.author)} for each in pull.reviews if each.state == "APPROVED"]
        }

    def _reviewers(self, _request: Request, _project: Project, pull: Pull) -> Any:
        objecting = (each for each in pull.reviews if each.state == "CHANGES_REQUESTED")
        return [{"user": shapes.user(each.author), "state": "requested_changes"} for each in objecting]

    def _approve(self, request: Request, project: Project, pull: Pull) -> Response:
        user = self.state.token_of(request).user
        if request.get_json()["sha"] != project.head(pull):
            fail(409, "SHA does not match HEAD of source branch")
        if any(each.author == user for each in pull.reviews):
            fail(401, "401 Unauthorized")
        pull.reviews.append(Review(user, "", state="APPROVED"))
        return reply({}, 201)

    def _unapprove(self, request: Request, _project: Project, pull: Pull) -> Response:
        user = self.state.token_of(request).user
        own = next((each for each in pull.reviews if each.author == user), None) or fail(404, "404 Not Found")
        pull.reviews.remove(own)
        return reply({}, 201)

    def graphql(self, request: Request) -> Any:
        wanted = int(request.get_json()["variables"]["id"].rpartition("/")[2])
        issues = (issue for project in list(self.state.projects.values()) for issue in project.issues.values())
        editor = next(each for issue in issues for each in issue.comments if each.id == wanted).editor
        return {"data": {"note": {"lastEditedBy": editor and {"username": editor.login}}}}


def _note(topic: Issue, note: int) -> Comment:
    return next((each for each in topic.comments if each.id == note), None) or fail(404, "404 Note Not Found")
