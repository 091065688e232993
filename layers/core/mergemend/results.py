"""What a run found, in the shape that comments and `--json` are made from."""

from dataclasses import dataclass, field
from typing import Any

from mergemend.outcomes import Outcome


@dataclass(frozen=True)
class Diagnostic:
    """A violation or a notice. `detail` is one sentence of Markdown that is cleaned where it is shown."""

    code: str
    path: str
    detail: str = ""
    line: int | None = None
    diff: str = ""


@dataclass(frozen=True)
class FileReport:
    path: str
    kind: str
    resolved_by: str | None = None
    rules: tuple[str, ...] = ()
    hunks: int = 0
    # Where each hunk that is still open starts, when every hunk takes the head's side.
    open_lines: tuple[int, ...] = ()
    cause: str = ""


@dataclass
class Usage:
    model: str = ""
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass
class Result:
    outcome: Outcome
    reason: str = ""
    commit: str | None = None
    files: list[FileReport] = field(default_factory=list)
    violations: list[Diagnostic] = field(default_factory=list)
    notices: list[Diagnostic] = field(default_factory=list)
    summary: str = ""
    translation: str = ""
    commands: list[str] = field(default_factory=list)
    usage: Usage | None = None
    verdict: str = ""
    findings: list[dict[str, Any]] = field(default_factory=list)
    pull_request: str = ""
