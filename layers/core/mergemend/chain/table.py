"""Leases and counters in DynamoDB. Every write is conditional, and can be repeated."""

import time
from typing import Any

from botocore.exceptions import ClientError

from mergemend.chain import aws
from mergemend.chain.environment import Environment

# Longer than the state machine's own timeout, so that a lease never ends under a live run.
LEASE_SECONDS = 3 * 3600 + 1_200
# Longer than resolutions are kept, which a lock's `last_push` has to outlive.
_KEEP_SECONDS = 400 * 86_400


class _Table(Environment):
    table: str


class Table:
    def __init__(self, run_id: str) -> None:
        self._run = {"S": run_id}
        self._held = f"held#{run_id}"
        self._name = _Table.read().table
        self._dynamodb = aws.client("dynamodb")

    def is_paused(self) -> bool:
        return bool(self._get("pause"))

    def acquire(self, key: str) -> float | None:
        """When this lock's holders last pushed, or None if another run has it."""
        now = int(time.time())
        # Noted first, so that a run which is stopped at any moment can be cleaned up from its id alone.
        self._update(self._held, "ADD leases :lease", "", lease={"SS": [key]})
        item = self._update(
            key,
            "holder = :run, lease_ends = :ends",
            "attribute_not_exists(holder) OR holder = :run OR lease_ends < :now",
            run=self._run,
            ends={"N": str(now + LEASE_SECONDS)},
            now={"N": str(now)},
        )
        # Stopping an execution does not stop its function, so the cleaning up may have come first.
        if item is not None and "ended" in self._get(self._held):
            self.release_all(pushed=False)
            return None
        return None if item is None else float(item.get("last_push", {"N": "0"})["N"])

    def release_all(self, *, pushed: bool) -> None:
        """Only what this run still holds: after its lease has ended, a lock may be its successor's."""
        change = "last_push = :now REMOVE holder, lease_ends" if pushed else "REMOVE holder, lease_ends"
        now = {"now": {"N": f"{time.time():.3f}"}} if pushed else {}
        held = self._update(self._held, "ended = :ended", "", ended={"BOOL": True}) or {}
        for key in held.get("leases", {}).get("SS", []):
            self._update(key, change, "holder = :run", run=self._run, **now)

    def count_once(self, key: str, most: int) -> bool:
        """Whether this run is among the first `most` to ask."""
        room = "attribute_not_exists(runs) OR contains(runs, :run) OR size(runs) < :most"
        values = {"run": self._run, "runs": {"SS": [self._run["S"]]}, "most": {"N": str(most)}}
        return self._update(key, "ADD runs :runs", room, **values) is not None

    def _get(self, key: str) -> dict[str, Any]:
        found = self._dynamodb.get_item(TableName=self._name, Key={"id": {"S": key}}, ConsistentRead=True)
        return dict(found.get("Item", {}))

    def _update(self, key: str, change: str, condition: str, **values: Any) -> dict[str, Any] | None:
        """None when the condition does not hold."""
        kept = _KEEP_SECONDS if key.startswith("lock#") else 2 * 86_400
        values |= {"version": {"N": "1"}, "expires": {"N": str(int(time.time()) + kept)}}
        joint = " " if change.startswith(("ADD ", "REMOVE ")) else ", "
        try:
            reply = self._dynamodb.update_item(
                TableName=self._name,
                Key={"id": {"S": key}},
                UpdateExpression=f"SET format_version = :version, expires = :expires{joint}{change}",
                ExpressionAttributeValues={f":{name}": value for name, value in values.items()},
                ReturnValues="ALL_NEW",
                **({"ConditionExpression": condition} if condition else {}),
            )
        except ClientError as error:
            if error.response["Error"]["Code"] == "ConditionalCheckFailedException":
                return None
            raise
        return dict(reply["Attributes"])
