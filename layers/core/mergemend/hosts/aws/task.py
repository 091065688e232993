"""The Fargate task, which serves the Agent state. It has no forge credential, and only the URLs in its manifest."""

import os
import sys

from mergemend import signals
from mergemend.agent import config
from mergemend.chain.policy import Policy
from mergemend.chain.run import Run
from mergemend.chain.services import Services, Warnings
from mergemend.chain.states import State
from mergemend.hosts.aws.manifest import SignedUrls
from mergemend.stages.step import step
from mergemend.text.plain import redact


def main() -> None:
    try:
        # ECS stops a task with SIGTERM. As an exception, it still ends the agent's processes and saves the transcript.
        with signals.as_exit():
            _serve()
    except Exception as error:
        # No traceback: a library's message may hold a signed URL or the model's key.
        sys.exit(redact(f"{type(error).__name__}: {error}", config.AgentConfig().secrets()))
    # The task's disk goes with it, and the run should not wait for files to be deleted or modules unloaded.
    os._exit(0)


def _serve() -> None:
    # An external agent runs as the same user, and has no need of the URL.
    storage = SignedUrls(os.environ.pop("MERGEMEND_MANIFEST_URL"))
    telemetry = Warnings(lambda line: print(line, file=sys.stderr))
    services = Services(Policy(), storage, telemetry, agent=config.from_environment())
    step(Run.model_validate(storage.manifest.record), State.AGENT, services)
