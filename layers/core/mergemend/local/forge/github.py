"""The part of GitHub that mergemend uses, laid out as an Enterprise Server is."""

import base64
import json
import time
import uuid
from functools import partial
from typing import Any

import jwt
from werkzeug import Request, Response

from mergemend.forges.github.webhook import signature
from mergemend.local.forge import github_pushes, hosting
from mergemend.local.forge.github_discussion import Discussions, connection, pull_of
from mergemend.local.forge.github_shapes import Shapes
from mergemend.local.forge.routing import Router, View, fail, paged, reply
from mergemend.local.forge.state import App, Comment, ForgeState, Issue, Project, Pull, Token
from mergemend.local.server import Server

_REPO = "/api/v3/repos/<owner>/<name>"
_LEVELS = {"admin": "admin", "maintain": "write", "write": "write", "triage": "read", "read": "read"}


class GitHubServer(ForgeState):
    PULL_REF = "refs/pull/{}/head"

    def __init__(self, port: int = 0) -> None:
        super().__init__()
        repository_routes: dict[str, tuple[str, View]] = {
            "GET ": ("metadata", lambda _request, project: self.shapes.repository(project)),
            "GET /collaborators/<login>/permission": ("metadata", self._permission),
            "GET /rules/branches/<path:branch>": ("metadata", self._rules),
            "GET /branches/<path:branch>": ("contents", self._branch),
            "GET /contents/<path:path>": ("contents", self._contents),
            "GET /git/ref/<path:ref>": ("contents", self._ref),
            "POST /git/commits": ("contents", self._create_commit),
            "GET /pulls/<int:number>": ("pull_requests", self._pull),
            "GET /pulls/<int:number>/commits": ("pull_requests", self._commits),
            "GET /pulls": ("pull_requests", self._pulls),
            "POST /pulls": ("pull_requests", self._open),
            "PATCH /pulls/<int:number>": ("pull_requests", self._update),
        }
        routes: dict[str, View] = {
            "GET /api/v3/app": lambda request: self.shapes.app(self._app(request)),
            "GET /api/v3/app/hook/config": lambda request: {"url": self._app(request).webhook_url},
            f"GET {_REPO}/installation": self._installation,
            "POST /api/v3/app/installations/<int:number>/access_tokens": self._create_token,
            "GET /api/v3/user": self._current_user,
            "GET /api/v3/users/<login>": lambda _request, login: self.shapes.profile(self.user(login)),
            "POST /api/graphql": self._graphql,
            **{f"{verb} /<owner>/<name>.git/<path:path>": self._git for verb in ("GET", "POST")},
        }
        self.router = Router(routes)
        self.server = Server(self.router, port)
        self.url = self.server.url
        self.shapes = Shapes(self.url)
        repository_routes |= Discussions(self.shapes, self.token_of).routes
        for route, (permission, view) in repository_routes.items():
            self.router.add({route.replace(" ", f" {_REPO}"): partial(self._in_repository, permission, view)})

    def delivery(self, project: Project, issue: Issue, comment: Comment, secret: str) -> tuple[bytes, dict[str, str]]:
        body = json.dumps(self.shapes.comment_event(project, issue, comment)).encode()
        return body, {
            "Content-Type": "application/json",
            "X-GitHub-Event": "issue_comment",
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": signature(secret, body),
        }

    def _app(self, request: Request) -> App:
        given = (request.authorization.token if request.authorization else None) or ""
        try:
            claims = jwt.decode(given, options={"verify_signature": False})
            app = self.apps[int(claims["iss"])]
            jwt.decode(given, app.public_key, ["RS256"])
        except (jwt.PyJWTError, KeyError, ValueError):
            fail(401, "A JSON web token could not be decoded")
        return app

    def _project(self, owner: str, name: str) -> Project:
        return self.projects.get(f"{owner}/{name}".lower()) or fail(404, "Not Found")

    def _in_repository(self, permission: str, view: View, request: Request, owner: str, name: str, **rest: Any) -> Any:
        token = self.token_of(request)
        project = self._project(owner, name)
        if not self.may(token, project, permission, "read" if request.method == "GET" else "write"):
            fail(403, "Resource not accessible by integration")
        return view(request, project, **rest)

    def _git(self, request: Request, owner: str, name: str, path: str) -> Response:
        if not request.authorization:
            return hosting.challenge()
        token = self.token_of(request)
        project = self._project(owner, name)
        if hosting.is_a_push(request, path):
            is_guest = bool(self.editable_branches(token, project))
            allowed = is_guest or self.may(token, project, "contents", "write")
        else:
            allowed = self.may(token, project, "contents", "read")
        if not allowed:
            return Response(f"Permission to {project.name}.git denied to {token.user.login}.", 403)
        return hosting.serve(project, request, path, partial(github_pushes.judge, self, token, project))

    def _installation(self, request: Request, owner: str, name: str) -> Any:
        app = self._app(request)
        project = self._project(owner, name)
        return self.shapes.installation(app, project) if project.installed else fail(404, "Not Found")

    def _create_token(self, request: Request, number: int) -> Response:
        app = self._app(request)
        wanted = request.get_json()
        project = next(each for each in list(self.projects.values()) if each.id == number)
        permissions = wanted.get("permissions") or app.permissions
        if any(app.permissions.get(name) not in ("write", level) for name, level in permissions.items()):
            fail(422, "The permissions requested are not granted to this installation.")
        token = self.grant(Token(app.bot, permissions, project.name))
        expires = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
        return reply({"token": token.value, "expires_at": expires, "permissions": permissions}, 201)

    def _current_user(self, request: Request) -> Response:
        token = self.token_of(request)
        if token.is_app:
            fail(403, "Resource not accessible by integration")
        return reply(self.shapes.profile(token.user), headers={"X-OAuth-Scopes": ", ".join(token.scopes)})

    def _permission(self, _request: Request, project: Project, login: str) -> Any:
        user = self.users.get(login.lower()) or fail(404, f"{login} is not a user")
        role = project.members.get(user.login, "read")
        return {"permission": _LEVELS[role], "role_name": role, "user": None}

    def _rules(self, request: Request, project: Project, branch: str) -> Response:
        rules = project.rules.get(branch, set())
        return paged(request, [] if "classic" in rules else sorted(rules), lambda kind: {"type": kind})

    def _branch(self, _request: Request, project: Project, branch: str) -> Any:
        tip = project.tip(branch) or fail(404, "Branch not found")
        rules = project.rules.get(branch, set())
        return {
            "name": branch,
            "commit": self.shapes.commit(tip, tip, []),
            "_links": {"html": self.url, "self": self.url},
            "protected": bool(rules),
            "protection": {"enabled": "classic" in rules},
            "protection_url": self.url,
        }

    def _graphql(self, request: Request) -> Any:
        self.token_of(request)
        query = request.get_json()["query"]
        asked = request.get_json()["variables"]
        if "convertPullRequestToDraft" in query:
            pulls = (pull for project in list(self.projects.values()) for pull in project.pulls)
            next(pull for pull in pulls if f"N{pull.id}" == asked["id"]).draft = True
            return {"data": {}}
        project = self._project(asked["owner"], asked["name"])
        if "number" in asked:
            return {"data": {"repository": connection(pull_of(project, asked["number"]), query, asked["after"])}}
        rules = project.rules.get(asked["ref"].removeprefix("refs/heads/"), set())
        rule = {
            "requiresSignatures": "required_signatures" in rules,
            "requiresLinearHistory": "required_linear_history" in rules,
        }
        return {"data": {"repository": {"ref": {"refUpdateRule": rule if "classic" in rules else None}}}}

    def _contents(self, request: Request, project: Project, path: str) -> Any:
        data = project.file(request.args["ref"], path)
        if data is None:
            fail(404, "Not Found")
        links = dict.fromkeys(("url", "git_url", "html_url", "download_url"), self.url)
        own = {"type": "file", "name": path, "path": path, "sha": "0" * 40, "size": len(data)}
        content = {"encoding": "base64", "content": base64.encodebytes(data).decode()}
        return own | content | links | {"_links": dict.fromkeys(("git", "html", "self"), self.url)}

    def _ref(self, _request: Request, project: Project, ref: str) -> Any:
        sha = project.refs().get(f"refs/{ref}") or fail(404, "Not Found")
        target = {"type": "commit", "sha": sha, "url": self.url}
        return {"ref": f"refs/{ref}", "node_id": "N1", "url": self.url, "object": target}

    def _create_commit(self, request: Request, project: Project) -> Response:
        asked = request.get_json()
        if not project.git.run("cat-file", "-t", asked["tree"], ok=(0, 128)):
            fail(422, "Tree SHA does not exist")
        sha = project.git.write_commit(asked["tree"], asked["parents"], asked["message"], when=int(time.time()))
        verified = self.token_of(request).is_app and not {"author", "committer"} & asked.keys()
        if verified:
            self.signed.add(sha)
        return reply(self.shapes.git_commit(sha, asked["tree"], asked["parents"], verified), 201)

    def _shaped(self, project: Project, pull: Pull) -> Any:
        """A pull request's JSON, with the statistics of its diff."""
        head = project.head(pull)
        statistics = {"additions": 0, "deletions": 0, "changed_files": 0}
        for line in project.changes(pull, head):
            added, _, rest = line.partition("\t")
            deleted, _, _path = rest.partition("\t")
            # A binary file has dashes for its counts.
            statistics["additions"] += int(added) if added.isdecimal() else 0
            statistics["deletions"] += int(deleted) if deleted.isdecimal() else 0
            statistics["changed_files"] += 1
        return self.shapes.pull(project, pull, head) | statistics

    def _pull(self, _request: Request, project: Project, number: int) -> Any:
        return self._shaped(project, pull_of(project, number))

    def _pulls(self, request: Request, project: Project) -> Response:
        project.sync()
        _owner, _, branch = request.args["head"].partition(":")
        return paged(request, project.pulls_from(branch), partial(self._shaped, project))

    def _open(self, request: Request, project: Project) -> Response:
        asked = request.get_json()
        if project.pulls_from(asked["head"]):
            fail(422, "A pull request already exists")
        pull = project.open_pull(self.token_of(request).user, asked["title"], asked["head"])
        pull.body = asked["body"]
        pull.draft = asked["draft"]
        return reply(self._shaped(project, pull), 201)

    def _update(self, request: Request, project: Project, number: int) -> Any:
        pull = pull_of(project, number)
        asked = request.get_json()
        pull.title = asked["title"]
        pull.body = asked["body"]
        return self._shaped(project, pull)

    def _commits(self, request: Request, project: Project, number: int) -> Response:
        commits = project.commits(pull_of(project, number))[:250]
        return paged(request, commits, lambda commit: self.shapes.commit(commit.oid, commit.tree, commit.parents))
