"""The embedded stack, left running for `sam local`: `python -m mergemend.local.serve FOLDER`.

It serves the sample pull request, makes the artifacts that the events in `events/` refer to, and writes the file of
variables that `sam local --env-vars` takes.
"""

import argparse
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mergemend.agent.config import AgentConfig
from mergemend.local import demo
from mergemend.local.application import FUNCTION, function_arn
from mergemend.local.cloud import Invocable

# The sample events were made with these.
WEBHOOK_SECRET, REPOSITORY_ID = "sample-secret", 1
_FOR_CONTAINERS = "tokens-for-containers"


class _SeenFrom:
    """A function whose answers name this machine as a container knows it."""

    def __init__(self, host: str, function: Invocable) -> None:
        self._host = host
        self._function = function

    def invoke(self, event: Any, arn: str) -> Any:
        return json.loads(json.dumps(self._function.invoke(event, arn)).replace("127.0.0.1", self._host))


@contextmanager
def serving(folder: Path, host: str, ports: tuple[int, int] = (0, 0)) -> Iterator[demo.Demo]:
    title = demo.make_origin(folder / "origin.git", None)
    with demo.started(folder, AgentConfig(), ports) as running:
        stack, functions = running.deployment, running.deployment.cloud.functions
        application = stack.application
        running.project.id = REPOSITORY_ID
        running.project.open_pull(running.forge.user("contributor"), title, "pr")
        stack.store_secret("WebhookSecret", WEBHOOK_SECRET)
        tokens = application.physical("TokensFunction")
        functions[_FOR_CONTAINERS] = _SeenFrom(host, functions[tokens])
        variables = {
            logical: application.function(logical)["Environment"] | {"AWS_ENDPOINT_URL": stack.cloud.server.url}
            for logical in application.of_type(FUNCTION)
        }
        text = json.dumps(variables, indent=2).replace(tokens, _FOR_CONTAINERS).replace("127.0.0.1", host)
        (folder / "env.json").write_text(text)
        yield running


def make_artifacts(running: demo.Demo, events: Path) -> None:
    """Run the stages that write artifacts, so that the sample events work in any order."""
    for stage in ("prepare", "rules", "verify"):
        name = running.deployment.application.physical(f"{stage}Function")
        event = json.loads((events / f"{stage}.json").read_bytes())
        running.deployment.cloud.functions[name].invoke(event, function_arn(name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--host", default="host.docker.internal", help="What a container calls this machine.")
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with serving(given.folder.absolute(), given.host, (4566, 4567)) as running:
        make_artifacts(running, Path("events"))
        print(
            f"Serving on ports 4566 and 4567 until Ctrl-C. Pass --env-vars {given.folder}/env.json to sam local.",
            flush=True,
        )
        with suppress(KeyboardInterrupt):
            signal.pause()


if __name__ == "__main__":
    main()
