"""What one round of a review leaves for the next, hidden in its summary."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError
from pydantic.json_schema import SkipJsonSchema

from mergemend.forges.context import Carrier
from mergemend.forges.models import ForgeError
from mergemend.review.wording import Wording
from mergemend.text import markers
from mergemend.text.plain import cut

MOST_FINDINGS = 30
_REASON_BYTES = 200
_PATH_BYTES = 200

Severity = Literal["critical", "suggestion"]
_Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
# Code sets these, so a model is not offered them. A ledger that an earlier release wrote has none.
_Digest = SkipJsonSchema[Annotated[str, Field(pattern=r"^[0-9a-f]{10}$")] | None]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:10]


class Finding(BaseModel):
    severity: Severity
    path: str = Field(max_length=4_096)
    line: int | None = Field(default=None, ge=1, lt=10**9)
    reason: str = Field(min_length=1, max_length=20_000)
    digest: _Digest = None  # of the whole path and reason, which a ledger cuts short
    line_digest: _Digest = None  # of the code on the line

    def own_digest(self) -> str:
        """Two findings share this if their paths are the same, and their reasons, as they stand, say the same."""
        return digest(f"{self.path}\0{Wording(self.reason).words}".encode(errors="replace"))

    def brief(self) -> "Finding":
        """The finding as a ledger keeps it, with its path and its reason cut short."""
        reason = cut(" ".join(self.reason.split()), _REASON_BYTES).strip() or "?"
        return self.model_copy(update={"path": cut(self.path, _PATH_BYTES), "reason": reason})

    @property
    def id(self) -> str:
        """The id is the same in every round, because a ledger keeps the line at which a finding was first made."""
        short = self.brief()
        named = f"{short.path}\0{self.line}\0{short.reason.casefold()}{self.digest or ''}"
        return "F" + digest(named.encode())[:6]


class Ledger(BaseModel):
    round: int = Field(ge=1, lt=10**6)
    # The head, if all of it was read and every open finding is listed, and what it was compared with.
    head: _Commit | None = None
    ancestor: _Commit | None = None
    base_branch: str = Field(default="", max_length=300)
    findings: list[Finding] = Field(default=[], max_length=MOST_FINDINGS)
    # Written without sight of the earlier rounds, so it adds to them and does not replace them.
    blind: bool = False


@dataclass
class Recovered:
    last: Ledger | None = None
    findings: list[Finding] = field(default_factory=list)
    doubt: str = ""

    @property
    def next_round(self) -> int:
        return self.last.round + 1 if self.last else 1


def read(body: str) -> Ledger | None:
    try:
        return Ledger.model_validate(markers.read(body).get("ledger"))
    except ValidationError:
        return None


def recover(carriers: Sequence[Carrier], current_user: Callable[[], str]) -> Recovered:
    """What the earlier rounds left, read from the ledgers in a discussion.

    Our highest round wins. Any other ledger can only add findings, and only until we have ruled on them.
    """
    authored = []
    for carrier in carriers:
        if ledger := read(carrier.body):
            authored.append((carrier, ledger))
    if not authored:
        return Recovered()

    doubt = ""
    try:
        user = current_user().lower()
    except ForgeError:
        user = None
        doubt = "mergemend could not tell which of the earlier reviews are its own"

    last: Ledger | None = None
    later: list[Ledger] = []
    for carrier, ledger in authored:
        is_trusted = carrier.author.lower() == user and not carrier.edited_by_another and not ledger.blind
        if is_trusted and (last is None or ledger.round >= last.round):
            last = ledger
            later = []
        else:
            later.append(ledger)
    return Recovered(last, _open_findings(last, later), doubt)


def _open_findings(last: Ledger | None, later: list[Ledger]) -> list[Finding]:
    """The findings of our last round, and as many as there is room for from the ledgers after it, newest first."""
    kept = {finding.id: finding.brief() for finding in last.findings} if last else {}
    for ledger in reversed(later):
        for finding in ledger.findings:
            if len(kept) < 2 * MOST_FINDINGS:
                kept.setdefault(finding.id, finding.brief())
    return list(kept.values())
