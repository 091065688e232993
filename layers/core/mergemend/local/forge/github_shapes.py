"""The embedded forge's objects as GitHub's JSON, with every field that its OpenAPI description requires."""

from datetime import datetime
from typing import Any

from mergemend.local.forge.state import App, Comment, Issue, Project, Pull, Review, User

Json = dict[str, Any]

_EPOCH = "2020-01-01T00:00:00Z"
_USER_LINKS = "avatar events followers following gists html organizations received_events repos starred subscriptions"
_REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents contributors deployments"
    " downloads events forks git_commits git_refs git_tags hooks html issue_comment issue_events issues keys labels"
    " languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams"
    " trees clone git ssh svn mirror"
)
_REPOSITORY_COUNTS = (
    "forks forks_count open_issues open_issues_count stargazers_count watchers watchers_count network_count"
    " subscribers_count"
)
_FEATURES = "has_issues has_projects has_wiki has_pages has_discussions has_downloads disabled private"


def _all(names: str, value: Any) -> Json:
    """The same value under each of the names, which spaces separate."""
    return dict.fromkeys(names.split(), value)


def _time(when: datetime) -> str:
    return when.strftime("%Y-%m-%dT%H:%M:%SZ")


class Shapes:
    def __init__(self, url: str) -> None:
        self.url = url

    def thing(self, number: int, links: str = "html") -> Json:
        """The ids and the links that every object has. mergemend follows no link, so all lead to the front page."""
        addresses = {f"{name}_url": self.url for name in links.split()}
        return {"id": number, "node_id": f"N{number}", "url": self.url, **addresses}

    def user(self, user: User) -> Json:
        own = {"login": user.login, "type": user.type, "gravatar_id": "", "site_admin": False}
        return self.thing(user.id, _USER_LINKS) | own

    def profile(self, user: User) -> Json:
        blank = _all("bio blog company email hireable location name", None)
        counts = _all("followers following public_gists public_repos", 0)
        return self.user(user) | {"user_view_type": "public"} | blank | counts | _all("created_at updated_at", _EPOCH)

    def repository(self, project: Project) -> Json:
        return {
            **self.thing(project.id, _REPOSITORY_LINKS),
            **_all(_REPOSITORY_COUNTS, 0),
            **_all(_FEATURES + " fork", False),
            **_all("description homepage language license", None),
            **_all("created_at updated_at pushed_at", _EPOCH),
            "name": project.name.partition("/")[2],
            "full_name": project.name,
            "owner": self.user(project.owner),
            "default_branch": project.default_branch,
            "archived": project.archived,
            "size": project.kilobytes,
        }

    def _topic(self, project: Project, issue: Issue, links: str) -> Json:
        return {
            **self.thing(issue.id, links),
            "html_url": f"{self.url}/{project.name}/{'pull' if isinstance(issue, Pull) else 'issues'}/{issue.number}",
            **_all("assignee milestone closed_at active_lock_reason", None),
            **_all("created_at updated_at", _time(issue.created)),
            **_all("labels assignees", []),
            "number": issue.number,
            "title": issue.title,
            "body": issue.body or None,
            "state": "open" if issue.state == "open" else "closed",
            "locked": False,
            "user": self.user(issue.author),
            "author_association": "NONE",
            "comments": len(issue.comments),
        }

    def issue(self, project: Project, issue: Issue) -> Json:
        shaped = self._topic(project, issue, "html comments events labels repository")
        if isinstance(issue, Pull):
            shaped["pull_request"] = _all("url html_url diff_url patch_url", self.url)
        return shaped | {"reactions": self._reactions()}

    def pull(self, project: Project, pull: Pull, head: str) -> Json:
        def side(source: Project | None, branch: str, sha: str) -> Json:
            owner = source.owner if source else pull.author
            repository = self.repository(source) if source else None
            return {"label": branch, "ref": branch, "sha": sha, "repo": repository, "user": self.user(owner)}

        links = "html comments commits diff issue patch review_comment review_comments statuses"
        auto_merge = {
            "enabled_by": self.user(pull.author),
            "merge_method": "merge",
            "commit_title": "",
            "commit_message": "",
        }
        return {
            **self._topic(project, pull, links),
            **_all("additions deletions changed_files commits review_comments", 0),
            **_all("merge_commit_sha merged_at merged_by", None),
            "_links": _all(
                "comments commits statuses html issue review_comments review_comment self", {"href": self.url}
            ),
            "head": side(pull.source, pull.head_branch, head),
            "base": side(project, pull.base_branch, pull.stale_base),
            "draft": pull.draft,
            "merged": pull.state == "merged",
            "mergeable": pull.mergeable,
            "mergeable_state": "unknown",
            "maintainer_can_modify": pull.maintainer_can_modify and pull.source is not project,
            "auto_merge": auto_merge if pull.auto_merge else None,
        }

    def _reactions(self) -> Json:
        return {"url": self.url, **_all("total_count +1 -1 laugh confused heart hooray eyes rocket", 0)}

    def _post(self, comment: Comment, number: int) -> Json:
        link = {"href": self.url}
        return {
            **self.thing(comment.id),
            **_all("issue_url pull_request_url", f"{self.url}/{number}"),
            "user": self.user(comment.author),
            "body": comment.body,
            "author_association": "NONE",
            "_links": {"self": link, "html": link, "pull_request": link},
        }

    def comment(self, comment: Comment, number: int) -> Json:
        times = {"created_at": _time(comment.created), "updated_at": _time(comment.updated or comment.created)}
        shared = (
            self._post(comment, number) | times | {"performed_via_github_app": None, "reactions": self._reactions()}
        )
        if not comment.path:
            return shared
        place = {"path": comment.path, "line": comment.line, "pull_request_review_id": comment.review}
        reply = {"in_reply_to_id": comment.parent} if comment.parent else {}
        return shared | place | reply | _all("diff_hunk commit_id original_commit_id", "")

    def review(self, review: Review, number: int) -> Json:
        own = {"state": review.state, "commit_id": None, "submitted_at": _time(review.created)}
        return self._post(review, number) | own

    def reaction(self, user: User, content: str) -> Json:
        return {"id": 1, "node_id": "N1", "user": self.user(user), "content": content, "created_at": _EPOCH}

    def git_commit(self, sha: str, tree: str, parents: list[str], verified: bool = False) -> Json:
        who = {"name": "", "email": "", "date": _EPOCH}
        checked = {"verified": verified, "reason": "valid" if verified else "unsigned"}
        return {
            **self.thing(1),
            "sha": sha,
            "author": who,
            "committer": who,
            "message": "",
            "comment_count": 0,
            "tree": {"sha": tree, "url": self.url},
            "parents": [{"sha": parent, "url": self.url, "html_url": self.url} for parent in parents],
            "verification": checked | _all("signature payload verified_at", None),
        }

    def commit(self, sha: str, tree: str, parents: list[str]) -> Json:
        inner = self.git_commit(sha, tree, parents)
        outer = {"sha": sha, "commit": inner, "author": {}, "committer": {}, "parents": inner["parents"]}
        return self.thing(1, "html comments") | outer

    def app(self, app: App) -> Json:
        own = {"slug": app.slug, "name": app.slug, "owner": self.user(app.bot), "description": None}
        granted = {"permissions": app.permissions, "events": app.events}
        return self.thing(app.id, "html external") | own | granted | _all("created_at updated_at", _EPOCH)

    def installation(self, app: App, project: Project) -> Json:
        return {
            **self.thing(project.id, "html access_tokens repositories"),
            **_all("created_at updated_at", _EPOCH),
            **_all("single_file_name suspended_by suspended_at", None),
            "app_id": app.id,
            "app_slug": app.slug,
            "account": self.profile(project.owner) | _all("name slug", project.owner.login),
            "target_id": project.owner.id,
            "target_type": project.owner.type,
            "repository_selection": "selected",
            "permissions": app.permissions,
            "events": app.events,
        }

    def comment_event(self, project: Project, issue: Issue, comment: Comment) -> Json:
        return {
            "action": "created",
            "issue": self.issue(project, issue),
            "comment": self.comment(comment, issue.number),
            "repository": self.repository(project),
            "sender": self.user(comment.author),
        }
