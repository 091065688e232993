"""A run's input. It is public: people type it into the Step Functions console."""

import re
from dataclasses import asdict, replace
from enum import StrEnum, auto
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from mergemend import limits
from mergemend.chain.command import Command, Typed
from mergemend.forges.event import Event
from mergemend.forges.models import ForgeKind
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import one_line, shorten

_AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_EXAMPLE = '{"command": "resolve", "repository": "OWNER/NAME", "number": 12, "dry_run": true}'


class Trigger(StrEnum):
    """What started a run. With the requester, it decides the run's rights."""

    COMMENT = auto()
    OPERATOR = auto()


class Request(BaseModel):
    # A mistyped `dry_run` must not become a push.
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, defer_build=True)

    trigger: Annotated[Trigger, _AnyCase]
    command: Annotated[Command, _AnyCase]
    repository: str
    number: int = Field(gt=0, lt=2**63)
    forge: Annotated[ForgeKind, _AnyCase] = "github"
    dry_run: bool = False
    force: bool = False
    guidance: str = Field("", max_length=limits.GUIDANCE_CHARACTERS)
    # A comment fills in the rest.
    requester: str | None = None
    comment_id: int | None = None
    on_issue: bool = False
    problem: str = ""
    issue: tuple[str, str] | None = None  # its title and text when the command was given

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: object) -> object:
        """An operator types no trigger, and a rerun of an earlier release's comment has none."""
        if not isinstance(given, dict):
            return given
        names_a_comment = given.get("requester") is not None and given.get("comment_id") is not None
        filled = {"trigger": Trigger.COMMENT if names_a_comment else Trigger.OPERATOR} | given
        if str(given.get("command")).strip().lower() == "fix":
            filled["on_issue"] = True
        return filled

    @model_validator(mode="after")
    def _a_comment_has_an_author(self) -> Self:
        if self.trigger is Trigger.COMMENT and self.requester is None:
            raise ValueError("a comment needs its requester")
        return self

    @field_validator("repository")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        parts = name.split("/")
        if len(parts) < 2 or not all(re.fullmatch(r"(?a)(?!\.\.?$)[\w.-]+", part) for part in parts):
            raise ValueError("write it as OWNER/NAME")
        return name

    @field_validator("number", mode="before")
    @classmethod
    def _is_not_a_flag(cls, number: object) -> object:
        if isinstance(number, bool):
            raise ValueError("it must be a number")
        return number


def from_comment(comment: Event, typed: Typed) -> Request:
    """The request in a comment. A command in the wrong place becomes `help`."""
    belongs_on_an_issue = typed.command == "fix"
    if typed.command != "help" and comment.on_issue != belongs_on_an_issue:
        where = "an issue" if belongs_on_an_issue else "a pull request"
        typed = replace(typed, command="help", problem=f"`/{typed.command}` works only on {where}.")
    # Its author could edit an issue after a maintainer has read it and asked.
    issue = (comment.title[:1_000], shorten(comment.description, limits.ISSUE_CHARACTERS))
    return Request(
        trigger=Trigger.COMMENT,
        forge=comment.forge,
        repository=comment.repository,
        number=comment.number,
        on_issue=comment.on_issue,
        requester=comment.author,
        comment_id=comment.comment_id,
        issue=issue if typed.command == "fix" else None,
        **asdict(typed),
    )


def parse(given: object) -> Request:
    try:
        return Request.model_validate(given)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:5]:
            field = one_line(".".join(map(str, problem["loc"]))[:60]) or "input"
            what = "there is no such field" if problem["type"] == "extra_forbidden" else problem["msg"]
            problems.append(f"{field}: {what.removeprefix('Value error, ')}")
        said = "; ".join(problems)
        raise Stop(Outcome.USAGE, f"The execution's input is not valid ({said}). An example: {_EXAMPLE}") from None
