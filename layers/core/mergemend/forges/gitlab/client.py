"""One project on GitLab."""

import base64
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import quote

from mergemend.forges.context import Comment, Context, Review, Statistics
from mergemend.forges.gitlab.api import Api
from mergemend.forges.gitlab.discussion import Discussion
from mergemend.forges.models import Access, BranchRules, ForgeError, Issue, NewPullRequest, Project, PullRequest
from mergemend.git.fetch import Remote
from mergemend.git.repository import Commit

_DEVELOPER = 30
# Any other state counts as closed.
_STATES: dict[str, Literal["open", "merged"]] = {"opened": "open", "merged": "merged"}
_REBASE_COMMAND = "Tick the rebase box in the description"
_NO_COLLABORATION = (
    "The fork takes no commits from this project. Its author can tick"
    " **Allow commits from members who can merge to the target branch**"
)


def _segment(name: str) -> str:
    return quote(name, safe="")


def identify(access: Access) -> Access:
    """The access, with the name and the address under which the token's user commits."""
    user = Api(access.url, access.token).get("/user")
    email = user.get("commit_email") or user["email"]
    return replace(
        access, login=user["username"], name=user["name"], email=email, forks_take_workflows=True, takes_workflows=True
    )


class GitLab:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.api = Api(access.url, access.token)
        self.root = f"/projects/{_segment(access.repository)}"

    def _topic(self, number: int, on_issue: bool = False) -> str:
        return f"{self.root}/{'issues' if on_issue else 'merge_requests'}/{number}"

    def project(self) -> Project:
        found = self.api.get(self.root, statistics="true")
        return Project(
            id=f"gitlab-{found['id']}",
            name=found["path_with_namespace"],
            default_branch=found["default_branch"],
            megabytes=found.get("statistics", {}).get("repository_size", 0) // 2**20,
            archived=found.get("archived", False),
        )

    def current_user(self) -> str:
        return self.access.login or identify(self.access).login

    def can_write(self, login: str) -> bool:
        for user in self.api.get("/users", username=login):
            # `members/all` has the roles that are inherited from a group.
            member = self.api.find(f"{self.root}/members/all/{user['id']}")
            if member and member["access_level"] >= _DEVELOPER and member["state"] == "active":
                return True
        return False

    def file(self, path: str, branch: str) -> bytes | None:
        found = self.api.find(f"{self.root}/repository/files/{_segment(path)}", ref=f"refs/heads/{branch}")
        return base64.b64decode(found["content"]) if found else None

    def tip(self, branch: str) -> str | None:
        found = self.api.find(f"{self.root}/repository/branches/{_segment(branch)}")
        return str(found["commit"]["id"]) if found else None

    def branch_rules(self, repository: str, branch: str) -> BranchRules:
        root = f"/projects/{_segment(repository)}"
        found = self.api.find(f"{root}/repository/branches/{_segment(branch)}") or {}
        try:
            rule = self.api.find(f"{root}/push_rule") or {}
        except ForgeError as error:
            # Only a maintainer may read it. The setting `commit.sign` says the same.
            if error.status != 403:
                raise
            rule = {}
        return BranchRules(found.get("protected", False), bool(rule.get("reject_unsigned_commits")))

    def pull_request(self, number: int) -> PullRequest | None:
        found = self.api.find(self._topic(number))
        return self._pull_request(found) if found else None

    def _pull_request(self, found: Any) -> PullRequest:
        is_fork = found["source_project_id"] != found["target_project_id"]
        source: str | None = self.access.repository
        if is_fork:
            fork = self.api.find(f"/projects/{found['source_project_id']}") if found["source_project_id"] else None
            source = fork["path_with_namespace"] if fork else None
        return PullRequest(
            number=found["iid"],
            title=found["title"],
            body=found["description"] or "",
            author=found["author"]["username"],
            state=_STATES.get(found["state"], "closed"),
            base_branch=found["target_branch"],
            head_branch=found["source_branch"],
            head=found["sha"] or "",
            head_repository=source,
            url=found["web_url"],
            draft=found["draft"],
            is_fork=is_fork,
            fork_refusal=_NO_COLLABORATION if is_fork and not found.get("allow_collaboration") else "",
            auto_merge=found["merge_when_pipeline_succeeds"],
            rebase_command=_REBASE_COMMAND if "renovate" in found["author"]["username"] else "",
        )

    def pull_request_from(self, branch: str) -> PullRequest | None:
        found = self.api.pages(f"{self.root}/merge_requests", state="opened", source_branch=branch)
        own = (each for each in found if each["source_project_id"] == each["target_project_id"])
        return next(map(self._pull_request, own), None)

    def open_pull_request(self, new: NewPullRequest) -> PullRequest:
        branches = {"source_branch": new.head_branch, "target_branch": new.base_branch}
        return self._pull_request(self.api.send("POST", f"{self.root}/merge_requests", _texts(new) | branches))

    def update_pull_request(self, number: int, new: NewPullRequest) -> None:
        draft = new.draft or self.api.get(self._topic(number))["draft"]
        self.api.send("PUT", self._topic(number), _texts(replace(new, draft=draft)), repeatable=True)

    def issue(self, number: int) -> Issue | None:
        topic = self._topic(number, on_issue=True)
        found = self.api.find(topic)
        # What a confidential issue says must not find its way into a merge request.
        if not found or found.get("confidential"):
            return None
        return Issue(
            number=number,
            title=found["title"],
            body=found["description"] or "",
            author=found["author"]["username"],
            is_open=found["state"] == "opened",
            url=found["web_url"],
            editors=tuple(Discussion(self.api, topic).editors()),
        )

    def commits(self, number: int) -> list[Commit]:
        found = self.api.pages(f"{self._topic(number)}/commits")
        return [Commit(item["id"], "", tuple(item.get("parent_ids", ()))) for item in found]

    def context(self, number: int) -> Context:
        found = self.api.get(self._topic(number))
        discussion = Discussion(self.api, self._topic(number))
        comments = discussion.comments()
        files = found.get("changes_count") or ""
        statistics = Statistics(int(files)) if files.isdecimal() else None
        return Context(
            self._pull_request(found), statistics, comments, discussion.verdicts(), discussion.carriers(comments)
        )

    def comment_body(self, number: int, comment_id: str) -> str | None:
        return Discussion(self.api, self._topic(number)).body_of(comment_id)

    def conversation(self, number: int, on_issue: bool) -> list[Comment]:
        comments = Discussion(self.api, self._topic(number, on_issue)).comments()
        return [comment for comment in comments if not comment.path]

    def acknowledge(self, number: int, on_issue: bool, comment_id: int) -> None:
        self.api.send("POST", f"{self._topic(number, on_issue)}/notes/{comment_id}/award_emoji", {"name": "eyes"})

    def post_comment(self, number: int, on_issue: bool, body: str) -> None:
        self.api.send("POST", f"{self._topic(number, on_issue)}/notes", {"body": body})

    def post_review(self, number: int, review: Review) -> None:
        Discussion(self.api, self._topic(number)).post(review, self.current_user())

    def signed_copy(self, commit: Commit, message: str) -> Commit | None:
        """GitLab has no call that makes a commit from a tree."""
        return None

    def pull_ref(self, number: int) -> str:
        return f"refs/merge-requests/{number}/head"

    def remote(self, repository: str | None = None) -> Remote:
        return Remote(f"{self.access.url}/{repository or self.access.repository}.git", "oauth2", self.access.token)


def _texts(new: NewPullRequest) -> dict[str, str]:
    title = f"Draft: {new.title}" if new.draft else new.title
    return {"title": title, "description": new.body}
