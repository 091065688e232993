"""The two artifacts that only `/resolve` has."""

import hashlib

from mergemend.chain.artifacts import DRAFT, Artifact
from mergemend.chain.run import Run
from mergemend.resolve.draft import Decision
from mergemend.resolve.reuse import Remembered
from mergemend.results import Result


class Memory(Artifact):
    """The last verified resolution of a pull request, for one guidance."""

    saved_at: float
    made_by_model_at: float | None = None
    summary: str = ""
    translation: str = ""
    files: list[Remembered]


def memory_key(run: Run) -> str:
    words = " ".join(run.request.guidance.split())
    guidance = hashlib.sha256(words.encode()).hexdigest()[:32]
    return f"resolutions/{run.admission.repository_id}/{run.request.number}/{guidance}.json"


class SavedDraft(Artifact):
    """What the rules decided, one decision for each conflict."""

    FILE = DRAFT

    decisions: list[Decision]
    # The part of an earlier run's work, by a model, that these decisions reuse.
    reused: Memory | None = None
    refusal: Result | None = None
