"""The pieces that a brief is made of."""

import json
from collections.abc import Callable, Iterable
from importlib.resources import files
from typing import TypeVar

from mergemend.results import Diagnostic
from mergemend.task import Task
from mergemend.text.plain import backticks

Batched = TypeVar("Batched")


def prompt(package: str, name: str) -> str:
    return files(package).joinpath("prompts", f"{name}.md").read_text(encoding="utf-8")


def block(label: str, text: str) -> str:
    """A labelled text, in a fence that it cannot close."""
    if not text:
        return f"{label}: (empty)"
    fence = backticks(text, 3)
    content = text.removesuffix("\n")
    return f"{label}:\n{fence}\n{content}\n{fence}"


def describe(diagnostic: Diagnostic) -> str:
    """A violation or a notice, as a model is told of it."""
    return f"{diagnostic.code} in {diagnostic.path}: {diagnostic.detail}"


def instructions(task: Task, feedback: str = "") -> list[str]:
    """What the people in charge ask for. It comes before all that nobody vouches for."""
    parts = {
        "Instructions of the repository": task.settings.agent.instructions,
        "Guidance from the requester": task.guidance,
        "The evaluator's feedback on the last attempt": feedback,
    }
    return [block(label, text) for label, text in parts.items() if text]


def size_of(text: str) -> int:
    """The bytes that a text takes in a request's JSON, where a line feed or a quote takes two."""
    return len(json.dumps(text, ensure_ascii=False).encode(errors="replace"))


def batches(items: Iterable[Batched], size: Callable[[Batched], int], room: int, most: int) -> list[list[Batched]]:
    """The items in their order, in batches of at most `most` that each fit in `room`.

    An item that fits in no batch gets one to itself.
    """
    found: list[list[Batched]] = []
    used = 0
    for item in items:
        cost = size(item)
        if not found or used + cost > room or len(found[-1]) >= most:
            found.append([])
            used = 0
        found[-1].append(item)
        used += cost
    return found
