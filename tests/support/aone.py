"""A scripted `a1`: a small program that passes its arguments to this stateful stand-in."""

import sys

from mergemend.local.forge.routing import Router
from mergemend.local.forge.state import Comment, ForgeState, Review
from mergemend.local.server import Server

PROGRAM = """#!{python} -IS
import json, sys, urllib.request
arguments = sys.argv[1:]
request = urllib.request.Request("{url}/" + "/".join(arguments[:4]), json.dumps(arguments).encode())
try:
    print(urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open(request).read().decode())
except OSError as error:
    print(json.dumps({{"schema": "a1.error/v1", "message": str(error)}}))
"""


class AoneServer(ForgeState):
    PULL_REF = "refs/merge-requests/{}/head"

    def __init__(self, folder):
        super().__init__()
        self.folder, self.agit_flow = folder, True
        self.server = Server(Router({"POST /<path:words>": self._run}))
        self.url = self.server.url
        folder.mkdir()
        (folder / "a1").write_text(PROGRAM.format(python=sys.executable, url=self.url))
        (folder / "a1").chmod(0o755)
        (folder / "gitconfig").write_text("[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n")

    def add_project(self, name, path):
        """Reached as a user's own git settings would reach it."""
        with (self.folder / "gitconfig").open("a") as config:
            config.write(f'[url "file://{path}"]\ninsteadOf = {self.url}/{name}.git\n')
        return super().add_project(name, path)

    def delivery(self, *_):
        raise AssertionError("Aone Code sends no webhooks")

    def _run(self, request, words):
        given, me = request.get_json(force=True), self.user("mergemend")
        if words.startswith("auth/whoami"):
            return {"account": me.login}

        def flag(name):
            return given[given.index(name) + 1] if name in given else None

        project = self.projects[flag("--repo")]
        pull = project.issues[int(flag("--mr") or given[3])]
        if words == "repo/mr/comment/list":
            closed = [each for each in pull.comments if each.resolved]
            return (
                list(
                    map(
                        _note,
                        closed if "--resolved" in given else [each for each in pull.comments if each not in closed],
                    )
                )
                or None
            )
        if words == "repo/mr/comment/create":
            pull.comments.append(Comment(me, flag("--message"), flag("--file"), flag("--line") and int(flag("--line"))))
        elif given[2] == "approve":
            pull.reviews.append(Review(me, "", state="APPROVED"))
        head = project.head(pull)
        return {
            "mergeRequest": {
                "title": pull.title,
                "description": pull.body,
                "state": "opened" if pull.state == "open" else pull.state,
                "sourceBranch": head if self.agit_flow else pull.head_branch,
                "targetBranch": pull.base_branch,
                "author": {"username": pull.author.login},
                "detailUrl": f"{self.url}/{project.name}/codereview/{pull.number}",
            }
        }


def _note(comment):
    return {
        "id": comment.id,
        "note": comment.body,
        "author": {"id": comment.author.id, "name": "A Name", "username": comment.author.login},
        "createdAt": comment.created.isoformat(),
        "path": comment.path,
        "line": comment.line,
        "parentNoteId": comment.parent or 0,
        "closed": int(comment.resolved),
        "isDraft": comment.hidden,
    }
