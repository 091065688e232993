"""A step as the process host takes it, in its own process or in a worker: the job, and what came of it."""

from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, Field

from mergemend.agent.config import AgentConfig
from mergemend.chain.policy import Policy
from mergemend.chain.request import Request
from mergemend.chain.run import Crash, Run
from mergemend.chain.services import Services, Warnings, no_token
from mergemend.chain.states import State
from mergemend.forges.protocol import Forge
from mergemend.hosts.process.folder import Folder
from mergemend.stages.step import step
from mergemend.text.plain import redact


class Job(BaseModel):
    run: Run
    state: State
    artifacts: Path
    policy: Policy
    agent: AgentConfig = Field(default_factory=AgentConfig)


class Stepped(BaseModel):
    """The run and its next state, or else the crash that left it as it was."""

    result: tuple[Run, State] | Crash
    warnings: list[str] = []


def take(job: Job, forge: Callable[[Request], Forge] = no_token) -> Stepped:
    warnings: list[str] = []
    services = Services(job.policy, Folder(job.artifacts), Warnings(warnings.append), forge=forge, agent=job.agent)
    try:
        result: tuple[Run, State] | Crash = step(job.run, job.state, services)
    except Exception as error:
        # No traceback: a library's message may hold the token or the model's key.
        result = Crash(Error=type(error).__name__, Cause=redact(str(error), job.agent.secrets()))
    return Stepped(result=result, warnings=warnings)
