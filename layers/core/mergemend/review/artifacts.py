"""What passes between the stages of a review."""

from functools import cached_property
from typing import Literal

from pydantic import BaseModel, Field

from mergemend.chain.artifacts import BACKGROUND, Artifact
from mergemend.discussion.rendering import Document
from mergemend.discussion.threads import peoples_blockers
from mergemend.forges.context import Comment, Context, Inline, ReviewState
from mergemend.forges.models import Issue
from mergemend.review.ledger import Finding, Ledger
from mergemend.review.scope import Compared

Status = Literal["fixed", "open", "cannot_tell"]


class ReviewBackground(Artifact):
    """What prepare read. With no context, `doubt` says why."""

    FILE = BACKGROUND

    link: str
    now: Compared
    before: Compared | None = None
    round: int = 1
    context: Context | None = None
    issues: list[Issue] = []
    earlier: list[Finding] = []
    doubt: str = ""
    is_blind: bool = False  # the earlier rounds could not be seen

    @cached_property
    def document(self) -> Document | None:
        return Document(self.context, self.link) if self.context else None

    @cached_property
    def blockers(self) -> list[Comment]:
        return peoples_blockers(self.document.threads) if self.document else []


class Reading(BaseModel):
    """What the agent hands in. Nothing in it is trusted to decide the verdict."""

    findings: list[Finding] = Field(default=[], max_length=2_000)
    rulings: dict[str, Status] = {}
    read: list[str] = []
    saw_discussion: bool = False


class Placed(BaseModel):
    id: str
    inline: Inline
    listed: str  # its line in the summary, if the forge will not take it inline


class Judged(BaseModel):
    """What verify decided. Publish may still lower the verdict."""

    state: ReviewState
    held_back: list[str]  # why it is not an approval, although it found nothing
    ledger: Ledger
    placed: list[Placed]
    known_blockers: list[str]
