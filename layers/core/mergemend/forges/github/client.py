"""One repository on GitHub."""

import base64
from typing import Any
from urllib.parse import quote

from github import Auth

from mergemend.forges.context import Comment, Context, Review, Statistics
from mergemend.forges.github.api import Api
from mergemend.forges.github.discussion import Discussion, login_of
from mergemend.forges.models import Access, BranchRules, ForgeError, Issue, NewPullRequest, Project, PullRequest
from mergemend.git.fetch import Remote
from mergemend.git.repository import Commit

# The rules that mark a long-lived branch. Others, such as signatures, are often put on every branch.
_GUARDING_RULES = {
    "update",
    "deletion",
    "pull_request",
    "merge_queue",
    "required_status_checks",
    "required_deployments",
}
_CLASSIC_RULES = """query($owner: String!, $name: String!, $ref: String!) { repository(owner: $owner, name: $name) {
  ref(qualifiedName: $ref) { refUpdateRule { requiresSignatures requiresLinearHistory } } } }"""
_MAKE_DRAFT = "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }"
_REBASE_COMMANDS = {
    "dependabot[bot]": "Comment `@dependabot rebase`",
    "renovate[bot]": "Tick the rebase box in the description, or add the `rebase` label",
}


class GitHub:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.api = Api(access.url, Auth.Token(access.token) if access.token else None)
        self.root = f"/repos/{access.repository}"

    def project(self) -> Project:
        found = self.api.get(self.root)
        return Project(
            id=str(found["id"]),
            name=found["full_name"],
            default_branch=found["default_branch"],
            megabytes=found["size"] // 1024,
            archived=found["archived"],
        )

    def can_write(self, login: str) -> bool:
        # `maintain` shows as `write`, and `triage` as `read`.
        found = self.api.find(f"{self.root}/collaborators/{quote(login, safe='')}/permission")
        return bool(found) and found["permission"] in ("admin", "maintain", "write")

    def file(self, path: str, branch: str) -> bytes | None:
        found = self.api.find(f"{self.root}/contents/{quote(path)}", ref=f"refs/heads/{branch}")
        if found is None:
            return None
        if not isinstance(found, dict) or found.get("encoding") != "base64":
            raise ForgeError(f"GitHub gives no content for `{path}`: it is over 1 MB, or is not a file.", 422)
        return base64.b64decode(found["content"])

    def tip(self, branch: str) -> str | None:
        found = self.api.find(f"{self.root}/git/ref/heads/{quote(branch)}")
        return str(found["object"]["sha"]) if found else None

    def branch_rules(self, repository: str, branch: str) -> BranchRules:
        """What guards a branch, by its rulesets and by the classic kind of protection."""
        found = self.api.find(f"/repos/{repository}/branches/{quote(branch)}")
        if not found:
            return BranchRules()
        rules = self._ruleset_rules(repository, branch)
        has_classic = found["protection"].get("enabled", False)
        classic = self._classic_rules(repository, branch) if has_classic else {}
        return BranchRules(
            protected=has_classic or bool(rules & _GUARDING_RULES) or (found["protected"] and not rules),
            signatures="required_signatures" in rules or classic.get("requiresSignatures", False),
            linear_history="required_linear_history" in rules or classic.get("requiresLinearHistory", False),
        )

    def _classic_rules(self, repository: str, branch: str) -> dict[str, bool]:
        owner, name = repository.split("/")
        found = self.api.query(_CLASSIC_RULES, owner=owner, name=name, ref=f"refs/heads/{branch}")
        ref = found["repository"]["ref"] or {}
        return ref.get("refUpdateRule") or {}

    def _ruleset_rules(self, repository: str, branch: str) -> set[str]:
        try:
            return {rule["type"] for rule in self.api.pages(f"/repos/{repository}/rules/branches/{quote(branch)}")}
        except ForgeError as error:
            # A plan or a server without rulesets.
            if error.status not in (403, 404):
                raise
            return set()

    def current_user(self) -> str:
        return self.access.login or str(self.api.get("/user")["login"])

    def pull_request(self, number: int) -> PullRequest | None:
        found = self.api.find(f"{self.root}/pulls/{number}")
        return _pull_request(found) if found else None

    def pull_request_from(self, branch: str) -> PullRequest | None:
        owner, _, _ = self.access.repository.partition("/")
        for found in self.api.get(f"{self.root}/pulls", state="open", head=f"{owner}:{branch}"):
            pull = _pull_request(found)
            if not pull.is_fork and pull.head_branch == branch:
                return pull
        return None

    def open_pull_request(self, new: NewPullRequest) -> PullRequest:
        body = {"title": new.title, "body": new.body, "head": new.head_branch, "base": new.base_branch}
        return _pull_request(self.api.send("POST", f"{self.root}/pulls", {**body, "draft": new.draft}))

    def update_pull_request(self, number: int, new: NewPullRequest) -> None:
        body = {"title": new.title, "body": new.body}
        found = self.api.send("PATCH", f"{self.root}/pulls/{number}", body, repeatable=True)
        if new.draft and not found.get("draft"):
            self.api.query(_MAKE_DRAFT, id=found["node_id"])

    def issue(self, number: int) -> Issue | None:
        found = self.api.find(f"{self.root}/issues/{number}")
        if not found or "pull_request" in found:
            return None
        is_open = found["state"] == "open"
        return Issue(number, found["title"], found.get("body") or "", login_of(found), is_open, found["html_url"])

    def context(self, number: int) -> Context:
        found = self.api.get(f"{self.root}/pulls/{number}")
        statistics = Statistics(found["changed_files"], found["additions"], found["deletions"])
        pull = _pull_request(found)
        comments, verdicts, carriers = Discussion(self.api, self.access, number).whole()
        return Context(pull, statistics, comments, verdicts, carriers)

    def comment_body(self, number: int, comment_id: str) -> str | None:
        return Discussion(self.api, self.access, number).body_of(comment_id)

    def post_review(self, number: int, review: Review) -> None:
        Discussion(self.api, self.access, number).post(review)

    def commits(self, number: int) -> list[Commit]:
        return [
            Commit(item["sha"], item["commit"]["tree"]["sha"], tuple(parent["sha"] for parent in item["parents"]))
            for item in self.api.pages(f"{self.root}/pulls/{number}/commits")
        ]

    def conversation(self, number: int, on_issue: bool) -> list[Comment]:
        return Discussion(self.api, self.access, number).conversation()

    def acknowledge(self, number: int, on_issue: bool, comment_id: int) -> None:
        self.api.send("POST", f"{self.root}/issues/comments/{comment_id}/reactions", {"content": "eyes"})

    def post_comment(self, number: int, on_issue: bool, body: str) -> None:
        self.api.send("POST", f"{self.root}/issues/{number}/comments", {"body": body})

    def signed_copy(self, commit: Commit, message: str) -> Commit | None:
        # GitHub signs for an App only when no author and no committer is given. A repeat leaves an unused object.
        body = {"message": message, "tree": commit.tree, "parents": list(commit.parents)}
        made = self.api.send("POST", f"{self.root}/git/commits", body, repeatable=True)
        if not made["verification"]["verified"]:
            return None
        return Commit(made["sha"], made["tree"]["sha"], tuple(parent["sha"] for parent in made["parents"]))

    def pull_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    def remote(self, repository: str | None = None) -> Remote:
        access = self.access
        is_fork = repository is not None and repository.lower() != access.repository.lower()
        token = access.fork_token if is_fork and access.fork_token else access.token
        return Remote(f"{access.url}/{repository or access.repository}.git", "x-access-token", token)


def _pull_request(found: Any) -> PullRequest:
    source = found["head"]["repo"]
    is_fork = not source or source["id"] != found["base"]["repo"]["id"]
    return PullRequest(
        number=found["number"],
        title=found["title"],
        body=found["body"] or "",
        author=login_of(found),
        state="merged" if found.get("merged") else found["state"],
        base_branch=found["base"]["ref"],
        head_branch=found["head"]["ref"],
        head=found["head"]["sha"],
        head_repository=source["full_name"] if source else None,
        url=found["html_url"],
        draft=found.get("draft", False),
        is_fork=is_fork,
        fork_refusal=_fork_refusal(found) if source and is_fork else "",
        auto_merge=found.get("auto_merge") is not None,
        rebase_command=_REBASE_COMMANDS.get(login_of(found).lower(), ""),
    )


def _fork_refusal(pull: Any) -> str:
    # The flag can be set on an organisation's fork, where a push never works.
    if pull["head"]["repo"]["owner"]["type"] == "Organization":
        return "GitHub lets no maintainer push to an organisation's fork. Its author has to merge the base"
    if not pull.get("maintainer_can_modify"):
        return "The fork does not allow edits by maintainers. Its author can tick **Allow edits by maintainers**"
    return ""
