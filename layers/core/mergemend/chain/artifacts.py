"""What stages leave for each other. A prefix belongs to one stage, so that IAM can tell them apart."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from mergemend import limits
from mergemend.results import Result
from mergemend.task import Task


@dataclass(frozen=True)
class File:
    stage: str
    name: str
    most_bytes: int | None = None

    def key(self, repository_id: str, run_id: str, attempt: int) -> str:
        return f"{self.stage}/{repository_id}/{run_id}/{attempt}/{self.name}"


REPOSITORY = File("input", "repository.bundle")
INDEX = File("input", "repository.idx")
BACKGROUND = File("input", "background.json")
DRAFT = File("rules", "draft.json")
CANDIDATE = File("agent", "candidate.bundle", limits.CANDIDATE_BYTES)
TRANSCRIPT = File("agent", "transcript.json", limits.TRANSCRIPT_BYTES)
PACK = File("verified", "commit.pack")
FORK_PACK = File("verified", "fork.pack")


class Artifact(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)
    FILE: ClassVar[File]

    version: Literal[1] = 1


class Assignment(Artifact):
    """The task, as Prepare saves it."""

    FILE = File("input", "task.json")

    task: Task


class Account(Artifact):
    """The agent's own report. Nothing in it is trusted."""

    FILE = File("agent", "report.json", limits.REPORT_BYTES)

    run: str
    result: Result
    tree: str | None = None
    details: Any = None


class Verified(Artifact):
    """What Verify made of an attempt. Its Markdown is already clean, so no stage with a token parses a model's text."""

    FILE = File("verified", "result.json")

    result: Result
    tree: str = ""
    parents: tuple[str, ...] = ()
    commit: bytes = b""
    # When a model made any of it, which also names that work in the comment that shows it.
    made_by_model_at: float | None = None
    is_reusable: bool = False
    sections: dict[str, str] = {}
    details: Any = None
