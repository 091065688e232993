"""The options that several commands share."""

import os
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mergemend.agent.config import AgentConfig, split_command, tuning_from_environment
from mergemend.outcomes import Outcome, Stop

if TYPE_CHECKING:
    from mergemend.forges.address import Address

_AGENT = "Agent"

Directory = Annotated[Path, Option("-C", metavar="DIR", help="The repository.", show_default=False)]
Forge = Annotated[str | None, Option(metavar="KIND", help="github, gitlab or aone. Default: told from the URL.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
Model = Annotated[
    str | None,
    Option(
        "--model", metavar="NAME", help="bedrock:ID or openai:NAME. Default: MERGEMEND_MODEL.", rich_help_panel=_AGENT
    ),
]
NoModel = Annotated[
    bool, Option("--no-model", help="Use the rules alone, and send nothing anywhere.", rich_help_panel=_AGENT)
]
AgentCommand = Annotated[
    str | None,
    Option("--agent-command", metavar="CMD", help="An external agent. It is not sandboxed.", rich_help_panel=_AGENT),
]
EvaluatorCommand = Annotated[
    str | None, Option("--evaluator-command", metavar="CMD", help="An external evaluator.", rich_help_panel=_AGENT)
]
AgentEnv = Annotated[
    list[str] | None,
    Option("--agent-env", metavar="NAME", help="A variable to pass to external commands.", rich_help_panel=_AGENT),
]
Unsandboxed = Annotated[
    bool,
    Option(
        "--unsandboxed",
        help="Allow external commands and a repository's checks, which can read your token.",
        rich_help_panel=_AGENT,
    ),
]


def require_same_forge(parameters: Mapping[str, str], address: "Address") -> None:
    """A stack knows a repository by its name alone, which on another host is another repository."""
    served = parameters["GitLabUrl" if address.forge == "gitlab" else "GitHubUrl"].rstrip("/").lower()
    if served != address.url:
        raise Stop(Outcome.USAGE, f"That stack serves {served}, and not {address.url}.")


def require_embedded_stack() -> None:
    if not all(map(find_spec, ("moto", "aws_lambda_powertools", "flask"))):
        raise Stop(Outcome.USAGE, 'The demo needs the embedded stack. In a checkout, run `pip install ".[local]"`.')


def agent_config(
    model: str | None, no_model: bool, command: str | None, evaluator: str | None, names: list[str] | None
) -> AgentConfig:
    """The agent that the flags and the environment choose."""
    choices = [model is not None, no_model, command is not None]
    if choices.count(True) > 1:
        raise Stop(Outcome.USAGE, "Choose one of `--model`, `--no-model` and `--agent-command`.")
    if any(given is not None and not given.strip() for given in (model, command, evaluator)):
        raise Stop(Outcome.USAGE, "A model or a command is empty.")
    if model is None and not (no_model or command):
        model = os.environ.get("MERGEMEND_MODEL")
    model = (model or "").strip()
    if evaluator and not (command or model):
        raise Stop(Outcome.USAGE, "`--evaluator-command` needs `--agent-command` or a model.")
    if no_model:
        return AgentConfig()
    return replace(
        tuning_from_environment(),
        model=model,
        command=split_command(command or ""),
        evaluator_command=split_command(evaluator or ""),
        passed_names=tuple(names or ()),
    )
