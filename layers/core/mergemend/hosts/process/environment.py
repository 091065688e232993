"""The part of the user's environment that a process with no token is given."""

import re
from collections.abc import Mapping

from mergemend.agent.config import AgentConfig

# What a process needs to find its programs and to reach a server. No credential has one of these names.
_INHERITED = re.compile(
    r"(?i)PATH|LANG|LC_\w+|TMPDIR|PYTHONPATH|LD_LIBRARY_PATH|\w*SSL_C\w+|\w+_CA_BUNDLE|HTTPS_PROXY|NO_PROXY"
)
# How the names of each provider's variables start. AWS finds a profile under HOME.
_PROVIDERS = {"openai": ("OPENAI_",), "bedrock": ("AWS_", "HOME")}


def inherited(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if _INHERITED.fullmatch(name)}


def for_the_agent(config: AgentConfig, environment: Mapping[str, str]) -> dict[str, str]:
    """The variables of the chosen models' providers, and those that `--agent-env` names."""
    prefixes: tuple[str, ...] = ()
    for model in filter(None, (config.model, config.evaluator_model)):
        prefixes += _PROVIDERS[model.partition(":")[0].lower()]
    return {
        name: value for name, value in environment.items() if name.startswith(prefixes) or name in config.passed_names
    }
