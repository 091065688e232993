"""The embedded forge's objects as GitLab's JSON, with the fields that mergemend reads."""

from typing import Any

from mergemend.local.forge.state import Comment, Issue, Project, Pull, User

Json = dict[str, Any]


def user(found: User) -> Json:
    return {"id": found.id, "username": found.login, "name": found.login, "email": f"{found.login}@example.com"}


def project(found: Project) -> Json:
    return {
        "id": found.id,
        "path_with_namespace": found.name,
        "default_branch": found.default_branch,
        "archived": found.archived,
        "statistics": {"repository_size": found.kilobytes * 1024},
    }


def topic(url: str, owner: Project, issue: Issue) -> Json:
    shared = {
        "iid": issue.number,
        "title": issue.title,
        "description": issue.body or None,
        "author": user(issue.author),
        "state": "opened" if issue.state == "open" else issue.state,
        "web_url": f"{url}/{owner.name}/-/{'merge_requests' if isinstance(issue, Pull) else 'issues'}/{issue.number}",
    }
    if not isinstance(issue, Pull):
        return shared
    head = owner.head(issue)
    shaped = shared | {
        "sha": head,
        "source_branch": issue.head_branch,
        "target_branch": issue.base_branch,
        "source_project_id": issue.source.id if issue.source else None,
        "target_project_id": owner.id,
        "draft": issue.draft,
        "merge_when_pipeline_succeeds": issue.auto_merge,
        "changes_count": str(len(owner.changes(issue, head))),
        "diff_refs": {"base_sha": issue.stale_base, "start_sha": issue.stale_base, "head_sha": head},
    }
    if issue.source is not owner:
        shaped["allow_collaboration"] = issue.maintainer_can_modify
    return shaped


def note(comment: Comment) -> Json:
    shaped: Json = {
        "id": comment.id,
        "body": comment.body,
        "author": user(comment.author),
        "created_at": comment.created.isoformat(),
        "updated_at": (comment.updated or comment.created).isoformat(),
        "system": comment.system,
        "internal": comment.hidden,
    }
    if comment.path:
        shaped["position"] = {"new_path": comment.path, "old_path": comment.path, "new_line": comment.line}
        shaped["resolved"] = comment.resolved
    return shaped


def note_event(owner: Project, issue: Issue, comment: Comment) -> Json:
    kind = "merge_request" if isinstance(issue, Pull) else "issue"
    return {
        "object_kind": "note",
        "user": user(comment.author),
        "project": project(owner),
        "object_attributes": {"id": comment.id, "note": comment.body, "action": "create", "system": False},
        kind: {"iid": issue.number, "title": issue.title, "description": issue.body},
    }
