"""A deployed stack: its outputs, its secrets, and its executions."""

import json
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from botocore.exceptions import ClientError

from mergemend.chain.artifacts import Verified
from mergemend.chain.run import Run
from mergemend.forges.context import Inline
from mergemend.outcomes import Outcome
from mergemend.results import Result
from mergemend.review.artifacts import Judged


@dataclass
class Execution:
    status: str
    result: Result
    seconds: float
    states: list[str]
    state_seconds: dict[str, float]
    comments: list[str] = field(default_factory=list)
    cause: str = ""
    history: list[Any] = field(default_factory=list, repr=False)
    # A review's comments on lines. After a dry run, these are the ones that it would have posted.
    inline: list[Inline] = field(default_factory=list)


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

    def follow(self, name: str, entered: Callable[[str], None] | None = None, longest_pause: float = 2) -> Execution:
        """Until it ends. `entered` gets each state's name as it is reached."""
        arn, states = self.execution_arn(name), self.client("stepfunctions")
        shown, pause = 0, 0.1
        while True:
            time.sleep(pause := min(pause * 1.2, longest_pause))
            execution = states.describe_execution(executionArn=arn)
            if execution["status"] == "RUNNING" and not entered:
                continue
            pages = states.get_paginator("get_execution_history").paginate(executionArn=arn)
            history = [event for page in pages for event in page["events"]]
            names = [
                event["stateEnteredEventDetails"]["name"] for event in history if "stateEnteredEventDetails" in event
            ]
            if entered:
                for state in names[shown:]:
                    entered(state)
            shown = len(names)
            if execution["status"] != "RUNNING":
                self.ended(execution)
                return self._summary(execution, history, names)

    def ended(self, execution: Mapping[str, Any]) -> None:
        """On AWS, EventBridge and ECS see to an execution's end."""

    def _summary(self, execution: Mapping[str, Any], history: list[Any], names: list[str]) -> Execution:
        entries = [event for event in history if "stateEnteredEventDetails" in event]
        times: dict[str, float] = {}
        for name, entry, following in zip(names, entries, [*entries[1:], history[-1]], strict=False):
            times[name] = times.get(name, 0) + (following["timestamp"] - entry["timestamp"]).total_seconds()
        # A Failed execution has no output, so the run is read from what its last state was given.
        run = Run.model_validate_json(entries[-1]["stateEnteredEventDetails"]["input"]) if entries[1:] else None
        cause = execution.get("cause") or ""
        inline: list[Inline] = []
        if run and run.outcome:
            verified = self._verified(run)
            result = _result(run, run.outcome, verified)
            if verified and run.outcome is Outcome.REVIEWED:
                inline = _inline(run, verified)
        else:
            result = Result(Outcome.INFRA, f"The execution ended as {execution['status']}. {cause}".strip())
        seconds = (history[-1]["timestamp"] - history[0]["timestamp"]).total_seconds()
        return Execution(
            execution["status"], result, seconds, names, times, run.comments if run else [], cause, history, inline
        )

    def _verified(self, run: Run) -> Verified | None:
        if not run.verified_attempt or run.outcome is Outcome.NO_CONFLICT:
            return None
        key = Verified.FILE.key(run.repository_id, run.id, run.verified_attempt)
        try:
            body = self.client("s3").get_object(Bucket=self.outputs["Bucket"], Key=key)["Body"].read()
        except ClientError:
            # Someone who may start an execution need not be allowed to read the bucket.
            return None
        return Verified.model_validate_json(body)


def _result(run: Run, outcome: Outcome, verified: Verified | None) -> Result:
    found = verified.result if verified else Result(outcome, run.reason, usage=run.usage)
    reason = found.reason if found.outcome is outcome and outcome is not Outcome.RESOLVED else run.reason
    return replace(
        found, outcome=outcome, reason=reason, commit=run.commit, verdict=run.verdict, pull_request=run.pull_request
    )


def _inline(run: Run, verified: Verified) -> list[Inline]:
    """A finding that the forge would not take on its line is in the summary, and is left out here."""
    in_summary = {line for comment in run.comments for line in comment.split("\n")}
    placed = Judged.model_validate(verified.details).placed
    return [each.inline for each in placed if f"- {each.listed}" not in in_summary]
