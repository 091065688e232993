"""The states that a run passes through, and the terms on which every host runs each of them."""

from dataclasses import dataclass
from enum import StrEnum, auto

from mergemend.forges.models import Scope


class State(StrEnum):
    AUTHORIZE = auto()
    LOCK = auto()
    PREPARE = auto()
    RULES = auto()
    WARN = auto()
    RESERVE = auto()
    DISPATCH = auto()
    AGENT = auto()
    VERIFY = auto()
    SIGN = auto()
    PUBLISH = auto()
    CHECK_BASE = auto()
    CHECK_CONFLICTS = auto()
    KEEP = auto()
    CONCLUDE = auto()
    REPORT = auto()
    UNLOCK = auto()
    DONE = auto()

    @property
    def label(self) -> str:
        """The state's name in the ASL file and in a terminal."""
        return self.replace("_", " ").capitalize()


# A paid model is not asked twice. The answer to a finished run is worth four minutes of trying.
_NEVER = ()
_BRIEFLY = (1, 1.5)
_PATIENTLY = (1, 2, 4, 8, 16, 32, 64, 128)


@dataclass(frozen=True)
class Terms:
    """What a state's stage is given and may change, and what follows when it crashes."""

    # The fields of the run that it may change, separated by spaces.
    writes: str = ""
    token: Scope | None = None
    # A stage that parses the repository's files runs in a process that has no token.
    parses_content: bool = False
    # The seconds to wait before each further try.
    retries: tuple[float, ...] = _BRIEFLY
    after_crash: State = State.CONCLUDE


_SIGNS_OR_PUSHES = "attempt verification delivery notes comments ending"

TERMS = {
    State.AUTHORIZE: Terms("admission", token="comment"),
    State.LOCK: Terms("turn"),
    State.PREPARE: Terms("further_locks pinned notes ending", token="read"),
    State.RULES: Terms("ending", parses_content=True),
    State.WARN: Terms("comments", token="comment", after_crash=State.RESERVE),
    State.RESERVE: Terms("turn"),
    State.DISPATCH: Terms("manifest_url"),
    State.AGENT: Terms(parses_content=True, retries=_NEVER),
    State.VERIFY: Terms("manifest_url verification usage ending", parses_content=True),
    State.SIGN: Terms(_SIGNS_OR_PUSHES, token="write"),
    State.PUBLISH: Terms(_SIGNS_OR_PUSHES, token="write", after_crash=State.KEEP),
    State.CHECK_BASE: Terms("attempt verification notes ending", token="read"),
    State.CHECK_CONFLICTS: Terms("notes", token="read"),
    State.KEEP: Terms("delivery", token="write"),
    State.CONCLUDE: Terms(
        "admission verification usage delivery comments ending",
        token="comment",
        retries=_PATIENTLY,
        after_crash=State.REPORT,
    ),
    State.REPORT: Terms("comments", token="comment", retries=_PATIENTLY, after_crash=State.UNLOCK),
    State.UNLOCK: Terms(after_crash=State.DONE),
}
