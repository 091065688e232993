"""Which agent runs, and what it may spend. The operator or the user chooses this, and a repository never does."""

import os
import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

from mergemend.outcomes import Outcome, Stop
from mergemend.settings import Budget
from mergemend.text.plain import code

_CREDENTIALS = (
    "OPENAI_API_KEY",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITLAB_TOKEN",
)
_SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential|auth")
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class AgentConfig:
    model: str = ""
    evaluator_model: str = ""
    command: tuple[str, ...] = ()
    evaluator_command: tuple[str, ...] = ()
    passed_names: tuple[str, ...] = ()
    allows_checks: bool = False
    context_tokens: int = 64_000
    budget: Budget = field(default_factory=Budget)

    def __post_init__(self) -> None:
        for name in filter(None, (self.model, self.evaluator_model)):
            if not re.fullmatch(r"(?i)(bedrock|openai):\S+", name):
                raise Stop(Outcome.USAGE, f"{code(name)} is not a model. Write `bedrock:ID` or `openai:NAME`.")
        for name in self.passed_names:
            if not re.fullmatch(r"[A-Za-z_]\w*", name):
                raise Stop(Outcome.USAGE, "`--agent-env` takes the name of a variable, and not its value.")

    @property
    def enabled(self) -> bool:
        return bool(self.model or self.command)

    @property
    def judge_model(self) -> str:
        """The model that evaluates: the evaluator's own, or else the agent's, unless the agent is a command."""
        if self.evaluator_model:
            return self.evaluator_model
        return "" if self.command else self.model

    @property
    def has_evaluator(self) -> bool:
        return bool(self.evaluator_command or self.judge_model)

    @property
    def request_bytes(self) -> int:
        """The largest first request. At three bytes a token it fills half of the window, and leaves half for work."""
        return self.context_tokens * 3 // 2

    def secrets(self) -> list[str]:
        """The values that an agent could have seen, and must not pass on."""
        names = [*_CREDENTIALS, *filter(_SECRET_NAME.search, self.passed_names)]
        values = [_text(name) for name in names]
        return [value for value in values if len(value) >= _SHORTEST_SECRET]


def from_environment() -> AgentConfig:
    """The task's settings. The CLI reads the same variables, and takes its commands from flags alone."""
    return replace(
        tuning_from_environment(),
        model=_text("MERGEMEND_MODEL"),
        command=split_command(_text("MERGEMEND_AGENT_COMMAND")),
        evaluator_command=split_command(_text("MERGEMEND_EVALUATOR_COMMAND")),
        allows_checks=_text("MERGEMEND_ALLOW_CHECKS") == "true",
        passed_names=tuple(_text("MERGEMEND_AGENT_ENV").replace(",", " ").split()),
    )


def tuning_from_environment() -> AgentConfig:
    """The settings that the CLI and the task both take from variables: the evaluator's model and the limits."""
    default = AgentConfig()
    return AgentConfig(
        evaluator_model=_text("MERGEMEND_EVALUATOR_MODEL"),
        context_tokens=_number("MERGEMEND_CONTEXT_TOKENS", default.context_tokens),
        budget=Budget(
            _number("MERGEMEND_MAX_REQUESTS", default.budget.requests),
            _number("MERGEMEND_MAX_TOKENS", default.budget.tokens),
            _number("MERGEMEND_MAX_SECONDS", default.budget.seconds),
        ),
    )


def _text(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _number(variable: str, default: int) -> int:
    text = _text(variable) or str(default)
    if not text.isdecimal() or not int(text):
        raise Stop(Outcome.USAGE, f"`{variable}` must be a whole number above zero.")
    return int(text)


def split_command(text: str) -> tuple[str, ...]:
    """A command's words, split as a shell would.

    A relative program is made absolute here. In the agent's work tree it would name the pull request's file.
    """
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise Stop(Outcome.USAGE, f"The command {code(text)} cannot be split into words: {error}.") from None
    if words and "/" in words[0]:
        words[0] = str(Path(words[0]).expanduser().absolute())
    return tuple(words)
