"""What passes between the stages of a fix."""

from pydantic import BaseModel, Field

from mergemend.chain.artifacts import BACKGROUND, Artifact


class FixBackground(Artifact):
    """What prepare found, besides the task."""

    FILE = BACKGROUND

    issue_url: str
    # Who wrote part of the input without write access.
    outsiders: list[str] = []
    # The tip of mergemend's branch, which the push takes as its lease.
    branch_tip: str | None = None


class Ran(BaseModel):
    command: str
    status: int


class Details(BaseModel):
    """What the agent hands in with its change. Verify cleans the texts, and checks `checks` against the settings."""

    summary: str = ""
    context: str = ""
    changes: str = ""
    description: str = ""  # an external evaluator's own Markdown, in place of the two above
    checks: list[Ran] = Field(default=[], max_length=100)


class Prepared(BaseModel):
    """What verify hands to publish."""

    title: str
    body: str
    draft: bool
    branch_tip: str | None
