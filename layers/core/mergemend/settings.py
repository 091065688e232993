"""A repository's `.mergemend.toml`."""

import re
import tomllib
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from mergemend import limits
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code

FILE = ".mergemend.toml"
_MOST_PROBLEMS = 5


class _Table:
    """A table of the file, which refuses a name that it does not know.

    Tables are plain dataclasses, so that a run in a repository with no settings file never waits for pydantic to
    import.
    """

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}


def _require_template(subject: str, *names: str) -> None:
    if not subject.strip() or not subject.isprintable():
        raise ValueError("subject must be one line")
    allowed = ["{" + name + "}" for name in names]
    used = re.findall(r"\{(\w*)\}", subject)
    if unknown := set(used) - set(names):
        first = "{" + min(unknown) + "}"
        raise ValueError(f"subject has {first}, and may have only {', '.join(allowed)}")


@dataclass(frozen=True)
class Rules(_Table):
    reuse: bool = True
    squash: bool = True
    union: bool = True
    lockfile: bool = True
    changelog: bool = True
    version: bool = True
    whitespace: bool = True
    contains: bool = True
    imports: bool = True
    superseded: bool = True
    keyed: bool = True
    neighbours: bool = True


@dataclass(frozen=True)
class Paths(_Table):
    protected: tuple[str, ...] = ()
    generated: tuple[str, ...] = ()


@dataclass(frozen=True)
class Budget(_Table):
    requests: int = 40
    tokens: int = 1_000_000
    seconds: int = 1_800

    def __post_init__(self) -> None:
        if min(self.requests, self.tokens, self.seconds) < 1:
            raise ValueError("every budget must be at least 1")

    def capped_by(self, cap: "Budget") -> "Budget":
        return Budget(min(self.requests, cap.requests), min(self.tokens, cap.tokens), min(self.seconds, cap.seconds))


@dataclass(frozen=True)
class AgentSettings(_Table):
    instructions: str = ""
    evaluator: bool = True
    rounds: int = 3
    second_language: str = ""

    def __post_init__(self) -> None:
        if not 1 <= self.rounds <= 10:
            raise ValueError("rounds must be from 1 to 10")
        if not re.fullmatch(r"[\w ()-]{0,40}", self.second_language):
            raise ValueError('second_language must be the name of a language, such as "Chinese"')


@dataclass(frozen=True)
class ResolveSettings(_Table):
    lockfiles: Literal["stop", "take-base"] = "stop"
    authors: Literal["no", "rules", "model"] = "no"
    subject: str = "chore: merge {base} into {head}"

    def __post_init__(self) -> None:
        _require_template(self.subject, "base", "head", "number")


@dataclass(frozen=True)
class ReviewSettings(_Table):
    approve: bool = False


@dataclass(frozen=True)
class FixSettings(_Table):
    setup: str = ""
    checks: tuple[str, ...] = ()
    check_seconds: int = 600
    rounds: int = 5
    max_lines: int = 500
    subject: str = "fix: {summary} (#{number})"

    def __post_init__(self) -> None:
        _require_template(self.subject, "summary", "number")
        if not 1 <= self.rounds <= 10:
            raise ValueError("rounds must be from 1 to 10")
        if min(self.check_seconds, self.max_lines) < 1:
            raise ValueError("check_seconds and max_lines must be at least 1")
        if not all(check.strip() for check in self.checks):
            raise ValueError("a check is empty")


@dataclass(frozen=True)
class CommitSettings(_Table):
    sign: bool = False
    sign_off: bool = False
    name_requester: bool = False


@dataclass(frozen=True)
class Settings(_Table):
    version: Literal[1] = 1
    rules: Rules = field(default_factory=Rules)
    paths: Paths = field(default_factory=Paths)
    resolve: ResolveSettings = field(default_factory=ResolveSettings)
    review: ReviewSettings = field(default_factory=ReviewSettings)
    fix: FixSettings = field(default_factory=FixSettings)
    agent: AgentSettings = field(default_factory=AgentSettings)
    commit: CommitSettings = field(default_factory=CommitSettings)
    budget: Budget | None = None


def parse(data: bytes | None) -> Settings:
    """The settings in a file's content, or the defaults if it has none. Raises Stop with what is wrong."""
    if not data:
        return Settings()
    from pydantic import TypeAdapter, ValidationError

    if len(data) > limits.SETTINGS_BYTES:
        raise _unusable(f"it is larger than the limit of {limits.SETTINGS_BYTES // 1024} KiB")
    try:
        return TypeAdapter(Settings).validate_python(tomllib.loads(data.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise _unusable("it is not saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise _unusable(f"it is not valid TOML: {error}") from None
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:_MOST_PROBLEMS]:
            setting = ".".join(map(str, problem["loc"]))
            if problem["type"] == "unexpected_keyword_argument":
                said = "there is no such setting (names are in lower case)"
            else:
                said = problem["msg"].removeprefix("Value error, ")
            problems.append(f"{code(setting)}: {said}")
        raise _unusable("; ".join(problems)) from None


def _unusable(cause: str) -> Stop:
    return Stop(Outcome.UNSUPPORTED, f"`{FILE}` cannot be used: {cause}. Correct it, then ask again.")
