"""An execution's input. It is public: people type it into the Step Functions console."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from mergemend import limits
from mergemend.chain.command import Command
from mergemend.forges.models import Kind
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import one_line

_AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_EXAMPLE = '{"command": "resolve", "repository": "OWNER/NAME", "number": 12, "dry_run": true}'


class Request(BaseModel):
    # A mistyped `dry_run` must not become a push.
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, defer_build=True)

    command: Annotated[Command, _AnyCase]
    repository: str
    number: int = Field(gt=0, lt=2**63)
    forge: Annotated[Kind, _AnyCase] = "github"
    dry_run: bool = False
    force: bool = False
    guidance: str = Field("", max_length=limits.GUIDANCE_CHARACTERS)
    # The webhook fills in the rest. With no requester, IAM has authorised the execution.
    requester: str | None = None
    comment_id: int | None = None
    on_issue: bool = False
    problem: str = ""
    issue: tuple[str, str] | None = None  # its title and text when the command was given

    @model_validator(mode="before")
    @classmethod
    def _fix_is_on_an_issue(cls, given: object) -> object:
        is_fix = isinstance(given, dict) and str(given.get("command")).strip().lower() == "fix"
        return given | {"on_issue": True} if is_fix and isinstance(given, dict) else given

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


def parse(given: object) -> Request:
    try:
        return Request.model_validate(given)
    except ValidationError as error:
        problems = (
            f"{one_line('.'.join(map(str, problem['loc']))[:60]) or 'input'}: "
            + ("there is no such field" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()[:5]
        )
        said = "; ".join(problems).replace("Value error, ", "")
        raise Stop(Outcome.USAGE, f"The execution's input is not valid ({said}). An example: {_EXAMPLE}") from None
