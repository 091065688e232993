"""One run's spending and its transcript, shared by every conversation and command in it."""

import json
import time
from typing import Any

from mergemend.agent.config import AgentConfig
from mergemend.outcomes import Outcome, Stop
from mergemend.results import Usage
from mergemend.settings import Budget
from mergemend.text.plain import count, redact


class OutOfTime(Stop):
    def __init__(self, seconds: int) -> None:
        super().__init__(Outcome.UNRESOLVED, f"The time budget of {count(seconds, 'second')} ran out.")


class Session:
    def __init__(self, config: AgentConfig, wanted: Budget | None = None) -> None:
        self.config = config
        self.budget = wanted.capped_by(config.budget) if wanted else config.budget
        self._usage = Usage(model="external agent" if config.command else config.model)
        self._started = time.monotonic()
        self._events: list[dict[str, Any]] = []

    @property
    def usage(self) -> Usage:
        self._usage.seconds = round(time.monotonic() - self._started, 1)
        return self._usage

    @property
    def was_used(self) -> bool:
        return bool(self._events)

    def seconds_left(self) -> float:
        """What is left of the time budget. Raises OutOfTime if nothing is."""
        left = self.budget.seconds - (time.monotonic() - self._started)
        if left <= 0:
            raise OutOfTime(self.budget.seconds)
        return left

    def begin_request(self, estimated_tokens: int) -> None:
        """Count a request to a model. Raises Stop if the budget has no room for it."""
        if self._usage.requests >= self.budget.requests:
            raise Stop(Outcome.UNRESOLVED, f"The budget of {count(self.budget.requests, 'model request')} ran out.")
        if self._usage.tokens + estimated_tokens > self.budget.tokens:
            raise Stop(Outcome.UNRESOLVED, f"The budget of {count(self.budget.tokens, 'token')} ran out.")
        self._usage.requests += 1

    def spend(self, input_tokens: int, output_tokens: int) -> None:
        self._usage.input_tokens += input_tokens
        self._usage.output_tokens += output_tokens

    def record(self, role: str, event: str, content: object) -> None:
        self._events.append({"at": self.usage.seconds, "role": role, "event": event, "content": content})

    def redacted(self, text: str) -> str:
        return redact(text, self.config.secrets())

    def transcript(self) -> bytes:
        text = json.dumps({"version": 1, "events": self._events}, indent=1, default=str)
        # In JSON a secret stands escaped. The slice drops the quotes around it.
        escaped_secrets = [json.dumps(secret)[1:-1] for secret in self.config.secrets()]
        return redact(text, escaped_secrets).encode()
