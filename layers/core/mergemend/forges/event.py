"""What every forge's webhook comes down to."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Payload(BaseModel):
    """A part of a delivery, with only the fields in use."""

    model_config = ConfigDict(defer_build=True)


@dataclass(frozen=True)
class Event:
    """A new comment by a person, as a webhook delivers it."""

    forge: Literal["github", "gitlab"]
    repository: str
    repository_id: int
    number: int
    on_issue: bool
    comment_id: int
    author: str
    body: str
    title: str
    description: str
