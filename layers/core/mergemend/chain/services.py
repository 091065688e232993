"""What a host gives a stage. A stage reaches the world through these alone, so any host can run it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from mergemend.agent.config import AgentConfig
from mergemend.chain.policy import Policy
from mergemend.chain.request import Request
from mergemend.chain.run import Run
from mergemend.chain.states import State
from mergemend.chain.store import Storage, Store
from mergemend.forges.protocol import Forge, FullForge
from mergemend.outcomes import Outcome, Stop


class Leases(Protocol):
    """One run's hold on locks and counters. Every call can be repeated."""

    def is_paused(self) -> bool: ...

    def acquire(self, key: str) -> float | None:
        """Take a lock, and return when its holders last pushed. The answer is None while another run has it."""

    def release_all(self, *, pushed: bool) -> None: ...

    def count_once(self, key: str, most: int) -> bool:
        """Count this run under a key, and return whether it is among the first `most`."""


class NoLeases:
    """The leases of a host on which no run waits for another. The push's own lease still guards the branch."""

    def is_paused(self) -> bool:
        return False

    def acquire(self, key: str) -> float | None:
        return 0

    def release_all(self, *, pushed: bool) -> None:
        pass

    def count_once(self, key: str, most: int) -> bool:
        return True


class Telemetry(Protocol):
    def warn(self, message: str, reason: str) -> None:
        """Tell the operator of a failure that does not end the run."""

    def measure(self, name: str, value: float = 1, **dimensions: str) -> None: ...


@dataclass(frozen=True)
class Warnings:
    """The telemetry of a host that keeps no metrics, and shows each warning as a line."""

    show: Callable[[str], None]

    def warn(self, message: str, reason: str) -> None:
        self.show(f"{message}: {reason}")

    def measure(self, name: str, value: float = 1, **dimensions: str) -> None:
        pass


def no_token(_request: Request) -> Forge:
    raise RuntimeError("this stage has no token")


def _no_manifest(_run: Run) -> str:
    return ""


@dataclass(frozen=True)
class Services:
    policy: Policy
    storage: Storage
    telemetry: Telemetry
    leases: Leases = field(default_factory=NoLeases)
    # Connects to the request's repository, with a token of this stage's scope.
    forge: Callable[[Request], Forge] = no_token
    # Opens a run's artifacts to an agent on another machine, and returns the URL that leads to them.
    make_manifest: Callable[[Run], str] = _no_manifest
    # Only the Agent state is told which model or command to use.
    agent: AgentConfig = field(default_factory=AgentConfig)

    def full_forge(self, request: Request) -> FullForge:
        forge = self.forge(request)
        if not isinstance(forge, FullForge):
            raise Stop(Outcome.USAGE, "On this forge, mergemend has only `context` and `review`.")
        return forge

    def store(self, run: Run, attempt: int | None = None) -> Store:
        """The artifacts of the run's present attempt, or of an earlier one."""
        return Store(self.storage, run, attempt or run.attempt)


Stage = Callable[[Run, Services], State]
