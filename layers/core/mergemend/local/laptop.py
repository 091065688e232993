"""`mergemend run`: the embedded stack, with the user's own token and a real forge."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mergemend.agent.config import AgentConfig
from mergemend.forges.address import Address
from mergemend.local import bot
from mergemend.local.cloud import Cloud
from mergemend.local.deployment import Deployment


@contextmanager
def deployed(folder: Path, address: Address, token: str, config: AgentConfig) -> Iterator[Deployment]:
    parameters = {
        "AllowedRepositories": f"{address.forge}:{address.repository}",
        "GitLabUrl" if address.forge == "gitlab" else "GitHubUrl": address.url,
        # No bot is listening, so a comment must not tell anyone to ask one.
        "Handle": "",
        **bot.agent_parameters(config),
    }
    with closing(Cloud(folder / "functions.log")) as cloud:
        user = cloud.user_environment
        # `a1` and git find the user's login through the user's own environment.
        own = {name: value for name, value in user.items() if not name.startswith(("AWS_", "MERGEMEND_"))}
        more = own | {"MERGEMEND_AONE_URL": address.url} if address.forge == "aone" else {}
        deployment = Deployment(cloud, "laptop", parameters, bot.task_variables(config, user), more)
        deployment.store_secret("ForgeSecret", json.dumps({address.forge: {"token": token}} if token else {}))
        try:
            yield deployment
        finally:
            deployment.tasks.stop()
