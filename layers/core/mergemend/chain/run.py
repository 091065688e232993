"""The record that passes from stage to stage. It is small, and holds no token.

A part is replaced whole, and only by the states that `states.TERMS` allows to write it.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from mergemend.chain.command import Command
from mergemend.chain.request import Request, Trigger, parse
from mergemend.outcomes import Outcome, Stop
from mergemend.results import Usage
from mergemend.text.plain import shorten

Signing = Literal["", "key", "forge"]

_REASON_CHARACTERS = 4_000


@dataclass(frozen=True)
class Admission:
    """What Authorize found out."""

    repository_id: str = ""
    is_writer: bool = False


@dataclass(frozen=True)
class Turn:
    """How the run has waited, for its locks and for a free task."""

    wait: int = 0  # the seconds to wait now
    waited: int = 0
    last_push: float = 0  # when an earlier holder of the lock last pushed


@dataclass(frozen=True)
class Pinned:
    """What Prepare found. Every later stage works from these commits, whatever the branches do meanwhile."""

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
    model_allowed: bool = True
    may_push_workflows: bool = True
    push_refusal: str = ""  # why a dry run's result could not be pushed
    warning: str = ""  # what to tell the requester before a model is paid


@dataclass(frozen=True)
class Verification:
    """The attempt that Verify last judged, and its commit if it passed. Signing gives the commit another id."""

    attempt: int
    commit: str | None = None
    signature: str = ""
    base_was_checked: bool = False


@dataclass(frozen=True)
class Delivery:
    """What publishing left on the forge, or what the forge said against it."""

    kept_at: str = ""  # the ref that holds a commit which reached no branch
    server_said: str = ""
    verdict: str = ""  # of a review
    pull_request: str = ""  # the URL of the one that `/fix` opened


@dataclass(frozen=True)
class Ending:
    """How the run ended. Only Conclude may correct it, when it finds work whose reply was lost."""

    outcome: Outcome
    reason: str
    # What the answer says in place of "Nothing was pushed", when that is not certain.
    doubt: str = ""


class Crash(BaseModel):
    """What a host records of a state that failed on every try. The names are those of an ASL catcher."""

    model_config = ConfigDict(serialize_by_alias=True)

    error: str | None = Field(None, alias="Error")
    cause: str | None = Field(None, alias="Cause")


# The key in `Run.crash` for a run that timed out or was stopped, of which only the input is left.
WHOLE_RUN = "execution"


class Run(BaseModel):
    # The host writes these.
    version: Literal[2] = 2
    id: str
    started: datetime
    input: Any
    crash: dict[str, Crash] = {}

    # The stages write these, in about this order.
    admission: Admission = Admission()
    turn: Turn = Turn()
    further_locks: tuple[str, ...] = ()
    attempt: int = 1
    pinned: Pinned | None = None
    manifest_url: str = ""
    verification: Verification | None = None
    usage: Usage | None = None
    delivery: Delivery = Delivery()
    notes: tuple[str, ...] = ()  # for the answer
    comments: tuple[str, ...] = ()  # as they were posted
    ending: Ending | None = None

    @cached_property
    def request(self) -> Request:
        """The parsed input. It raises Stop when the input is not valid."""
        return parse(self.input)

    @property
    def valid_request(self) -> Request | None:
        try:
            return self.request
        except Stop:
            return None

    @property
    def command(self) -> Command:
        """The command whose stages serve the run. An input that is not valid takes the short way of `help`."""
        request = self.valid_request
        return request.command if request else "help"

    @property
    def is_operators_mistake(self) -> bool:
        """Whether the run ended on a mistake in an operator's input. A comment always makes a valid input."""
        request = self.valid_request
        by_operator = not request or request.trigger is Trigger.OPERATOR
        return by_operator and self.outcome is Outcome.USAGE

    @property
    def commits(self) -> Pinned:
        assert self.pinned, "no stage before Prepare has commits"
        return self.pinned

    @property
    def commit(self) -> str | None:
        """The verified commit, unless the conflict has gone and left it with no use."""
        if not self.verification or self.outcome is Outcome.NO_CONFLICT:
            return None
        return self.verification.commit

    @property
    def outcome(self) -> Outcome | None:
        return self.ending.outcome if self.ending else None

    @property
    def reason(self) -> str:
        return self.ending.reason if self.ending else ""

    def end(self, outcome: Outcome, reason: str) -> None:
        self.ending = Ending(outcome, shorten(reason, _REASON_CHARACTERS))
