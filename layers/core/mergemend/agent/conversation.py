"""The agent loop: ask, run the tools that were called, and go on until the work is done."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from mergemend.agent.model import Client
from mergemend.agent.session import Session
from mergemend.agent.tools import Arguments, Given, Tool
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import shorten

_PROSE_REPLIES = 3
_REPEATS = 3
_CALLS_A_REPLY = 50
_RESULT_CHARACTERS = 12_000
_NUDGE = "Text is not read, and the task is not done. Use the tools."


class Stalled(Stop):
    """The model makes no progress: it answers in prose, or repeats a call."""

    def __init__(self, reason: str) -> None:
        super().__init__(Outcome.UNRESOLVED, reason)


class Declined(Stop):
    """The model gave up, with the `decline` tool."""


def fell_short(stop: Stop) -> bool:
    """Whether the model stalled or ran out of its budget. It did not decline, and its server did not fail."""
    return stop.outcome is Outcome.UNRESOLVED and not isinstance(stop, Declined)


class _Reason(Arguments):
    reason: str


def decline_tool(session: Session) -> Tool[Any]:
    def decline(given: _Reason) -> str:
        raise Declined(Outcome.UNRESOLVED, f"The agent declined:\n\n{shorten(session.redacted(given.reason), 2_000)}")

    return Tool("decline", "Give up, and say why.", _Reason, decline)


def converse(
    client: Client, role: str, instructions: str, brief: str, tools: Sequence[Tool[Any]], done: Callable[[], bool]
) -> None:
    """Let the model call tools until `done` says so. Its own word never ends the conversation.

    Raises Stop or Overflow if it does not get that far.
    """
    session = client.session
    by_name = {tool.name: tool for tool in tools}
    offered = [
        ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=tool.schema(), strict=False)
        for tool in tools
    ]
    session.record(role, "brief", brief)
    messages: list[ModelMessage] = [ModelRequest([SystemPromptPart(instructions), UserPromptPart(brief)])]
    size = len(f"{instructions}{brief}{[each.parameters_json_schema for each in offered]}".encode())
    seen: Counter[str] = Counter()
    while not done():
        response = client.ask(messages, offered, size)
        calls = [part for part in response.parts if isinstance(part, ToolCallPart)]
        made = [(call.tool_name, call.args) for call in calls]
        session.record(role, "reply", {"text": response.text, "calls": made})
        signature = json.dumps(made)
        seen[signature] += 1
        if not calls and seen[signature] >= _PROSE_REPLIES:
            raise Stalled("The model answered in prose and did not use its tools.")
        if calls and seen[signature] >= _REPEATS:
            raise Stalled("The model kept repeating the same call.")
        results = [_run(by_name, call, n) for n, call in enumerate(calls)]
        session.record(role, "results", results)
        parts: list[ModelRequestPart] = [
            ToolReturnPart(call.tool_name, result, call.tool_call_id)
            for call, result in zip(calls, results, strict=True)
        ]
        messages += [response, ModelRequest(parts or [UserPromptPart(_NUDGE)])]
        size += len(f"{response.text}{signature}{results}".encode())


def collect(
    client: Client,
    role: str,
    instructions: str,
    brief: str,
    others: Sequence[Tool[Any]],
    *,
    name: str,
    description: str,
    shape: type[Given],
) -> list[Given]:
    """Converse until the model calls the tool of that name, and return the arguments of each such call.

    There can be several, because one reply may call the tool several times.
    """
    given: list[Given] = []

    def take(answer: Given) -> str:
        given.append(answer)
        return "Recorded."

    converse(client, role, instructions, brief, [*others, Tool(name, description, shape, take)], lambda: bool(given))
    return given


def _run(tools: dict[str, Tool[Any]], call: ToolCallPart, position: int) -> str:
    if position >= _CALLS_A_REPLY:
        return f"Refused: one reply may make {_CALLS_A_REPLY} calls."
    if call.tool_name not in tools:
        return f"Refused: there is no such tool. There are only {', '.join(tools)}."
    return shorten(tools[call.tool_name].call(call.args), _RESULT_CHARACTERS)
