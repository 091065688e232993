"""The part of GitLab that mergemend uses."""

import base64
import json
from collections.abc import Iterable
from functools import partial
from typing import Any
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug import Request, Response

from mergemend.local.forge import gitlab_shapes as shapes
from mergemend.local.forge import hosting
from mergemend.local.forge.gitlab_notes import Notes, topic_of
from mergemend.local.forge.routing import Router, View, fail, paged, reply
from mergemend.local.forge.state import Comment, ForgeState, Issue, Project, Pull
from mergemend.local.server import Server

_LEVELS = {"read": 20, "triage": 20, "write": 30, "maintain": 40, "admin": 50}
_PROTECTED = "GitLab: You are not allowed to push code to protected branches on this project."


class GitLabServer(ForgeState):
    PULL_REF = "refs/merge-requests/{}/head"

    def __init__(self, port: int = 0) -> None:
        super().__init__()
        notes = Notes(self)
        in_project: dict[str, View] = {
            "GET ": lambda _request, project: shapes.project(project),
            "GET /members/all/<int:user>": self._member,
            "GET /push_rule": self._push_rule,
            "GET /repository/files/<path>": self._file,
            "GET /repository/branches/<branch>": self._branch,
            "GET /merge_requests": self._merge_requests,
            "POST /merge_requests": self._open,
            "GET /<any(merge_requests,issues):kind>/<int:number>": self._topic,
            "PUT /merge_requests/<int:number>": self._update,
            "GET /merge_requests/<int:number>/commits": self._commits,
            **notes.routes,
        }
        routes: dict[str, View] = {
            "GET /api/v4/user": lambda request: shapes.user(self.token_of(request).user),
            "GET /api/v4/users": self._users,
            "POST /api/graphql": notes.graphql,
            **{f"{verb} /<path:name>.git/<path:path>": self._git for verb in ("GET", "POST")},
        }
        for route, view in in_project.items():
            routes[route.replace(" ", " /api/v4/projects/<name>")] = partial(self._in_project, view)
        self.router = Router(routes)
        self.server = Server(self._route, port)
        self.url = self.server.url

    def _route(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Route by the path as it was sent: a project's or a branch's slashes are encoded, and separate nothing."""
        path, _, _query = environ["RAW_URI"].partition("?")
        return self.router(environ | {"PATH_INFO": path}, start_response)

    def delivery(self, project: Project, issue: Issue, comment: Comment, secret: str) -> tuple[bytes, dict[str, str]]:
        headers = {"Content-Type": "application/json", "X-Gitlab-Event": "Note Hook", "X-Gitlab-Token": secret}
        return json.dumps(shapes.note_event(project, issue, comment)).encode(), headers

    def _project(self, name: str) -> Project:
        by_id = (each for each in list(self.projects.values()) if str(each.id) == name)
        return self.projects.get(name.lower()) or next(by_id, None) or fail(404, "404 Project Not Found")

    def _in_project(self, view: View, request: Request, name: str, **rest: Any) -> Any:
        self.token_of(request)
        decoded = {key: unquote(value) if isinstance(value, str) else value for key, value in rest.items()}
        return view(request, self._project(unquote(name)), **decoded)

    def _git(self, request: Request, name: str, path: str) -> Response:
        if not request.authorization:
            return hosting.challenge()
        token = self.token_of(request)
        project = self._project(name)
        is_member = self.may(token, project, "contents", "write")
        editable = self.editable_branches(token, project)
        if hosting.is_a_push(request, path) and not (is_member or editable):
            return Response("You are not allowed to push code to this project.", 403)

        def judge(update: hosting.Update) -> tuple[str, str] | None:
            if not is_member and update.ref not in editable:
                return "pre-receive hook declined", "GitLab: You are not allowed to push code to this project."
            rules = project.rules.get(update.ref.removeprefix("refs/heads/"), set())
            return ("pre-receive hook declined", _PROTECTED) if "classic" in rules else None

        return hosting.serve(project, request, path, judge)

    def _users(self, request: Request) -> Any:
        found = self.users.get(request.args["username"].lower())
        return [shapes.user(found)] if found else []

    def _member(self, _request: Request, project: Project, user: int) -> Any:
        role = next((role for login, role in project.members.items() if self.user(login).id == user), None)
        return {"access_level": _LEVELS[role], "state": "active"} if role else fail(404, "404 Not found")

    def _push_rule(self, _request: Request, project: Project) -> Any:
        signed = any("required_signatures" in rules for rules in project.rules.values())
        return {"reject_unsigned_commits": True} if signed else None

    def _file(self, request: Request, project: Project, path: str) -> Any:
        data = project.file(request.args["ref"], path)
        return fail(404, "404 File Not Found") if data is None else {"content": base64.b64encode(data).decode()}

    def _branch(self, _request: Request, project: Project, branch: str) -> Any:
        tip = project.tip(branch) or fail(404, "404 Branch Not Found")
        return {"name": branch, "commit": {"id": tip}, "protected": "classic" in project.rules.get(branch, ())}

    def _topic(self, _request: Request, project: Project, kind: str, number: int) -> Any:
        return shapes.topic(self.url, project, topic_of(project, kind, number))

    def _merge_requests(self, request: Request, project: Project) -> Response:
        project.sync()
        branch = request.args["source_branch"]
        found = [pull for pull in project.pulls if pull.state == "open" and pull.head_branch == branch]
        return paged(request, found, partial(shapes.topic, self.url, project))

    def _open(self, request: Request, project: Project) -> Response:
        branch = request.get_json()["source_branch"]
        if project.pulls_from(branch):
            fail(409, "Another open merge request already exists for this source branch")
        pull = project.open_pull(self.token_of(request).user, "", branch)
        return reply(self._update(request, project, pull.number), 201)

    def _update(self, request: Request, project: Project, number: int) -> Any:
        pull = topic_of(project, "merge_requests", number)
        assert isinstance(pull, Pull)
        asked = request.get_json()
        pull.title = asked["title"]
        pull.body = asked["description"]
        pull.draft = pull.title.startswith("Draft:")
        return shapes.topic(self.url, project, pull)

    def _commits(self, request: Request, project: Project, number: int) -> Response:
        pull = topic_of(project, "merge_requests", number)
        assert isinstance(pull, Pull)
        return paged(request, project.commits(pull), lambda commit: {"id": commit.oid, "parent_ids": commit.parents})
