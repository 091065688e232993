"""Comments and verdicts, gathered into threads and sorted by how much they matter."""

from dataclasses import dataclass, field

from mergemend.discussion.blockers import blocks
from mergemend.forges.context import Comment, Context, PostedReview
from mergemend.text import markers


@dataclass
class Thread:
    first: Comment
    replies: list[Comment] = field(default_factory=list)
    blocking: list[Comment] = field(default_factory=list)

    @property
    def is_blocker(self) -> bool:
        return bool(self.blocking)

    @property
    def comments(self) -> list[Comment]:
        return [self.first, *self.replies]

    @property
    def is_open_inline(self) -> bool:
        return bool(self.first.path) and not self.first.resolved


def standing(verdicts: list[PostedReview]) -> dict[str, PostedReview]:
    """Each person's last word. A mere comment leaves an earlier verdict as it is."""
    return {verdict.author: verdict for verdict in verdicts if verdict.state != "commented"}


def threads(context: Context) -> list[Thread]:
    """A discussion's threads: open blockers, then open inline threads, then the rest, each newest first."""
    last = standing(context.verdicts)
    found: dict[str, Thread] = {}
    for comment in context.comments:
        if comment.parent in found:
            found[comment.parent].replies.append(comment)
        else:
            found[comment.id] = Thread(comment)
    for thread in found.values():
        if not thread.first.resolved:
            thread.blocking = [each for each in thread.comments if _still_blocks(each, last)]
    for verdict in context.verdicts:
        objects = verdict.state == "changes_requested" and last[verdict.author] is verdict
        if verdict.body.strip() or objects:
            body = verdict.body.strip() or "Requested changes."
            first = Comment(verdict.id or f"verdict-{verdict.author}", verdict.author, body, verdict.created or 0)
            is_blocker = objects or _still_blocks(first, last)
            found[first.id] = Thread(first, blocking=[first] if is_blocker else [])
    return sorted(found.values(), key=lambda each: (not each.is_blocker, not each.is_open_inline, -each.first.created))


def peoples_blockers(found: list[Thread]) -> list[Comment]:
    """The blocking comments that people wrote. mergemend's own findings have a marker, and are in its ledger."""
    return [each for thread in found for each in thread.blocking if not markers.read(each.body)]


def _still_blocks(comment: Comment, last: dict[str, PostedReview]) -> bool:
    """Whether a comment blocks, and its author is not known to have approved later.

    Our own summary never blocks: its ledger says what is open.
    """
    verdict = last.get(comment.author)
    if verdict and verdict.state == "approved" and verdict.created and verdict.created > comment.created:
        return False
    return "outcome" not in markers.read(comment.body) and blocks(comment.body)
