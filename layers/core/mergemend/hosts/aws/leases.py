"""Leases and counters in DynamoDB. Every write is conditional, and can be repeated."""

import time
from collections.abc import Callable
from typing import Any

from botocore.exceptions import ClientError

# Longer than the state machine's own timeout, so that a lease never ends under a live run.
LEASE_SECONDS = 3 * 3600 + 1_200
# Longer than resolutions are kept, which a lock's `last_push` has to outlive.
_KEEP_SECONDS = 400 * 86_400


class Table:
    def __init__(self, name: str, client: Callable[[str], Any], run_id: str) -> None:
        self._name = name
        self._client = client
        self._run = {"S": run_id}
        self._held = f"held#{run_id}"

    def is_paused(self) -> bool:
        return bool(self._get("pause"))

    def acquire(self, key: str) -> float | None:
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
        if item is None:
            return None
        # Stopping an execution does not stop its function, so the cleaning up may have come first.
        if "ended" in self._get(self._held):
            self.release_all(pushed=False)
            return None
        return float(item["last_push"]["N"]) if "last_push" in item else 0

    def release_all(self, *, pushed: bool) -> None:
        """Free only what this run still holds: after its lease has ended, a lock may be its successor's."""
        change = "REMOVE holder, lease_ends"
        values = {"run": self._run}
        if pushed:
            change = f"last_push = :now {change}"
            values["now"] = {"N": f"{time.time():.3f}"}
        held = self._update(self._held, "ended = :ended", "", ended={"BOOL": True}) or {}
        for key in held.get("leases", {}).get("SS", []):
            self._update(key, change, "holder = :run", **values)

    def count_once(self, key: str, most: int) -> bool:
        room = "attribute_not_exists(runs) OR contains(runs, :run) OR size(runs) < :most"
        values = {"run": self._run, "runs": {"SS": [self._run["S"]]}, "most": {"N": str(most)}}
        return self._update(key, "ADD runs :runs", room, **values) is not None

    def _get(self, key: str) -> dict[str, Any]:
        found = self._client("dynamodb").get_item(TableName=self._name, Key={"id": {"S": key}}, ConsistentRead=True)
        return dict(found.get("Item", {}))

    def _update(self, key: str, change: str, condition: str, **values: Any) -> dict[str, Any] | None:
        """The item after the change, or None when the condition does not hold."""
        kept = _KEEP_SECONDS if key.startswith("lock#") else 2 * 86_400
        values |= {"version": {"N": "1"}, "expires": {"N": str(int(time.time()) + kept)}}
        joint = " " if change.startswith(("ADD ", "REMOVE ")) else ", "
        try:
            reply = self._client("dynamodb").update_item(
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
