"""What an agent hands in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Proposal:
    tree: str
    summary: str
    translation: str = ""
