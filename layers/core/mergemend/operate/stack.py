"""A deployed stack: its outputs, its secrets, and its executions."""

import json
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mergemend.chain.artifacts import Verified
from mergemend.chain.run import Run
from mergemend.chain.store import Store
from mergemend.hosts.aws import outdated
from mergemend.hosts.aws.bucket import Bucket
from mergemend.hosts.execution import Execution, inline_of, result_of
from mergemend.outcomes import Outcome
from mergemend.results import Result

_ENTERED = "stateEnteredEventDetails"


@dataclass
class StackExecution(Execution):
    history: list[Any] = field(default_factory=list, repr=False)


class Stack:
    def __init__(self, client: Callable[[str], Any], outputs: Mapping[str, str], parameters: Mapping[str, str]) -> None:
        self.client = client
        self.outputs = outputs
        self.parameters = parameters

    def secret(self, output: str) -> str:
        return str(self.client("secretsmanager").get_secret_value(SecretId=self.outputs[output])["SecretString"])

    def store_secret(self, output: str, value: str) -> None:
        self.client("secretsmanager").put_secret_value(SecretId=self.outputs[output], SecretString=value)

    def start(self, given: object) -> str:
        name = f"cli-{uuid.uuid4()}"
        self.client("stepfunctions").start_execution(
            stateMachineArn=self.outputs["StateMachine"], name=name, input=json.dumps(given)
        )
        return name

    def execution_arn(self, name: str) -> str:
        return f"{self.outputs['StateMachine'].replace(':stateMachine:', ':execution:')}:{name}"

    def follow(
        self, name: str, entered: Callable[[str], None] | None = None, longest_pause: float = 2
    ) -> StackExecution:
        """Wait until an execution ends. `entered` gets each state's name as it is reached."""
        arn, states = self.execution_arn(name), self.client("stepfunctions")
        shown, pause = 0, 0.1
        while True:
            pause = min(pause * 1.2, longest_pause)
            time.sleep(pause)
            execution = states.describe_execution(executionArn=arn)
            if execution["status"] == "RUNNING" and not entered:
                continue
            pages = states.get_paginator("get_execution_history").paginate(executionArn=arn)
            history = [event for page in pages for event in page["events"]]
            names = [event[_ENTERED]["name"] for event in history if _ENTERED in event]
            if entered:
                for state in names[shown:]:
                    entered(state)
            shown = len(names)
            if execution["status"] != "RUNNING":
                self.ended(execution)
                return self._summary(execution, history, names)

    def ended(self, execution: Mapping[str, Any]) -> None:
        """On AWS, EventBridge and ECS see to an execution's end."""

    def _summary(self, execution: Mapping[str, Any], history: list[Any], names: list[str]) -> StackExecution:
        status, cause = execution["status"], execution.get("cause") or ""
        seconds = (history[-1]["timestamp"] - history[0]["timestamp"]).total_seconds()
        unfinished = Result(Outcome.INFRA, f"The execution ended as {status}. {cause}".strip())
        summary = StackExecution(status, unfinished, seconds, names, cause=cause, history=history)
        run = _last_record(history)
        if run and run.outcome:
            verified = self._verified(run)
            summary.result = result_of(run, verified)
            summary.inline = inline_of(run, verified)
        if run:
            summary.comments = list(run.comments)
        return summary

    def _verified(self, run: Run) -> Verified | None:
        if not run.verification:
            return None
        try:
            return Store(Bucket(self.outputs["Bucket"], self.client), run, run.verification.attempt).find(Verified)
        except OSError:
            # Someone who may start an execution need not be allowed to read the bucket.
            return None


def _last_record(history: list[Any]) -> Run | None:
    """The run as the last state was given it, since a Failed execution has no output. The first gets only the input."""
    inputs = [event[_ENTERED]["input"] for event in history if _ENTERED in event]
    if len(inputs) < 2:
        return None
    record = json.loads(inputs[-1])
    return outdated.run_of(record) if record["version"] == 1 else Run.model_validate(record)
