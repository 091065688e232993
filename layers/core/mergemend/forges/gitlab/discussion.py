"""The notes, approvals and reviews of a merge request."""

import re
from collections.abc import Iterator
from typing import Any

from mergemend.forges.context import Carrier, Comment, PostedReview, Review, VerdictRefused
from mergemend.forges.gitlab.api import Api
from mergemend.forges.models import ForgeError
from mergemend.forges.rest import timestamp

_EDITED = re.compile("changed (the description|title)")
_EDITOR = "query($id: NoteID!) { note(id: $id) { lastEditedBy { username } } }"


class Discussion:
    def __init__(self, api: Api, path: str) -> None:
        self.api = api
        self.path = path

    def comments(self) -> list[Comment]:
        return sorted(self._comments(), key=lambda comment: (comment.created, int(comment.id)))

    def _comments(self) -> Iterator[Comment]:
        for thread in self.api.pages(f"{self.path}/discussions"):
            notes = [note for note in thread["notes"] if _is_public_prose(note)]
            for note in notes:
                first = notes[0]
                at = first.get("position") or {}
                yield Comment(
                    str(note["id"]),
                    note["author"]["username"],
                    note["body"],
                    timestamp(note["created_at"]),
                    timestamp(note["updated_at"]),
                    path=at.get("new_path") or at.get("old_path"),
                    line=at.get("new_line") or at.get("old_line"),
                    parent=None if note is first else str(first["id"]),
                    resolved=bool(first.get("resolved")),
                )

    def verdicts(self) -> list[PostedReview]:
        reviewers = self.api.find(f"{self.path}/reviewers") or []
        objecting = (each["user"]["username"] for each in reviewers if each["state"] == "requested_changes")
        return [
            *self._approvals(),
            *(PostedReview(name, "changes_requested") for name in objecting),
        ]

    def _approvals(self) -> list[PostedReview]:
        """The approvals that stand. An older GitLab does not say when each was given."""
        found = self.api.get(f"{self.path}/approvals")["approved_by"]
        return [
            PostedReview(each["user"]["username"], "approved", created=timestamp(each.get("approved_at")) or None)
            for each in found
        ]

    def editors(self) -> list[str]:
        """Who changed the title or the description. A Reporter can, on anyone's issue."""
        notes = (note for thread in self.api.pages(f"{self.path}/discussions") for note in thread["notes"])
        return [note["author"]["username"] for note in notes if note["system"] and _EDITED.search(note["body"])]

    def carriers(self, comments: list[Comment]) -> list[Carrier]:
        carrying = (comment for comment in comments if not comment.path and not comment.parent)
        return [Carrier(comment.author, comment.body, self._is_tampered(comment)) for comment in carrying]

    def _is_tampered(self, comment: Comment) -> bool:
        """Whether someone other than its author has edited a note.

        A reaction changes `updated_at` too, and only GraphQL names the editor. If it will not, assume so.
        """
        if comment.updated == comment.created:
            return False
        if "<!--" not in comment.body:
            return True
        try:
            note = self.api.query(_EDITOR, id=f"gid://gitlab/Note/{comment.id}")["note"]
        except ForgeError:
            return True
        if not note:
            return True
        editor: dict[str, str] = note["lastEditedBy"] or {}
        return editor.get("username", comment.author) != comment.author

    def body_of(self, comment_id: str) -> str | None:
        digits = comment_id.removeprefix("note_")
        note = self.api.find(f"{self.path}/notes/{digits}") if digits.isdecimal() else None
        return str(note["body"]) if note else None

    def post(self, review: Review, user: str) -> None:
        commits = self.api.get(self.path)["diff_refs"] if review.inline else {}
        if review.inline and (commits or {}).get("head_sha") != review.head:
            raise ForgeError("The diff has moved on, so a comment on one of its lines would be misplaced.", 409)
        for each in review.inline:
            lines = {"new_line": each.line}
            if each.old_line:
                lines["old_line"] = each.old_line
            at = {"position_type": "text", "new_path": each.path, "old_path": each.old_path, **commits, **lines}
            self.api.send("POST", f"{self.path}/discussions", {"body": each.body, "position": at})
        self._set_approval(review, user)
        self.api.send("POST", f"{self.path}/notes", {"body": review.summary})

    def _set_approval(self, review: Review, user: str) -> None:
        stands = any(each.author == user for each in self._approvals())
        if stands and review.state != "approved":
            self.api.send("POST", f"{self.path}/unapprove", {})
        elif not stands and review.state == "approved":
            try:
                self.api.send("POST", f"{self.path}/approve", {"sha": review.head})
            except ForgeError as error:
                if error.may_pass:
                    raise
                raise VerdictRefused(error.reason, error.status) from None


def _is_public_prose(note: Any) -> bool:
    """Whether a person wrote a note for all to see. What an internal one says must not get into a public reply."""
    return not (note["system"] or note.get("internal") or note.get("confidential"))
