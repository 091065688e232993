"""How a run ends."""

from enum import StrEnum


class Outcome(StrEnum):
    PUSHED = "pushed"
    RESOLVED = "resolved"
    NO_CONFLICT = "no_conflict"
    CLOSED = "closed"
    DENIED = "denied"
    UNSUPPORTED = "unsupported"
    UNRESOLVED = "unresolved"
    REJECTED = "rejected"
    PUSH_FAILED = "push_failed"
    ARTIFACT_MISSING = "artifact_missing"
    INFRA = "infra"
    REVIEWED = "reviewed"
    OPENED = "opened"
    NEEDS_HUMAN = "needs_human"
    USAGE = "usage"
    ACCEPTED = "accepted"

    @property
    def needs_operator(self) -> bool:
        return self in (Outcome.INFRA, Outcome.ARTIFACT_MISSING)

    @property
    def exit_status(self) -> int:
        if self in ("pushed", "resolved", "reviewed", "opened", "no_conflict", "closed", "accepted"):
            return 0
        if self is Outcome.USAGE:
            return 2
        return 3 if self.needs_operator else 1


class Stop(Exception):
    """An ending that mergemend can explain. Any other exception is a crash."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome
        self.reason = reason
