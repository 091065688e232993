"""The state that passes from stage to stage. It is small, and holds no token."""

from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from mergemend.chain.request import Request, parse
from mergemend.outcomes import Outcome
from mergemend.results import Usage
from mergemend.text.plain import shorten

Step = Literal[
    "lock", "prepare", "rules", "warn", "reserve", "dispatch", "verify", "sign", "publish", "keep", "recheck", "report"
]
Signing = Literal["", "key", "forge"]


class Pinned(BaseModel):
    """What prepare found. Every later stage works from these commits, whatever the branches do meanwhile."""

    head: str
    base: str
    head_repository: str
    head_branch: str
    base_branch: str
    is_fork: bool = False
    head_url: str = ""
    base_url: str = ""
    author_name: str = ""
    author_email: str = ""
    signing: Signing = ""
    may_push_workflows: bool = True
    push_refusal: str = ""  # why a dry run's result could not be pushed


class Crash(BaseModel):
    """What a state's catcher records."""

    model_config = ConfigDict(serialize_by_alias=True)

    error: str | None = Field(None, alias="Error")
    cause: str | None = Field(None, alias="Cause")


class Run(BaseModel):
    version: Literal[1] = 1
    id: str
    started: datetime
    input: Any
    outcome: Outcome | None = None
    reason: str = ""
    commit: str | None = None
    verdict: str = ""  # of a review
    pull_request: str = ""  # the URL of the one that `/fix` opened

    # The state machine's choices read these three.
    next: Step = "report"
    wait: int = 0
    failure: str = ""

    repository_id: str = ""
    is_writer: bool = False
    locks: list[str] = []
    waited: int = 0
    last_push: float = 0
    attempt: int = 1
    pinned: Pinned | None = None
    model_allowed: bool = True
    warning: str = ""
    manifest_url: str = ""
    verified_attempt: int | None = None
    usage: Usage | None = None
    signature: str = ""
    base_was_checked: bool = False
    kept_at: str = ""
    server_said: str = ""
    notes: list[str] = []
    comments: list[str] = []
    crash: dict[str, Crash] = {}

    @cached_property
    def request(self) -> Request:
        """Raises Stop when the input is not valid."""
        return parse(self.input)

    @property
    def commits(self) -> Pinned:
        assert self.pinned, "no stage before prepare has commits"
        return self.pinned

    def end(self, outcome: Outcome, reason: str, *, then: Step = "report") -> None:
        if outcome is Outcome.NO_CONFLICT:
            self.commit = None
        self.outcome, self.reason, self.next, self.wait = outcome, shorten(reason, 4_000), then, 0
