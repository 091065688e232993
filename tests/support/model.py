"""A scripted model server that speaks OpenAI's chat completions and Bedrock's Converse."""

import json
import re
from dataclasses import dataclass, field

from werkzeug import Request

from mergemend.local.forge.routing import reply
from mergemend.local.server import Server

KEY = "sk-scripted-0123456789abcdef"
SUMMARY = {
    "root_cause": "The base's change (#7) rewrote the same line.",
    "kind": "textual",
    "explanation": "Both lines are kept.",
    "depends_on": "The order not mattering.",
    "not_verified": "Nothing was run.",
}


@dataclass
class Asked:
    model: str
    brief: str
    tools: list
    results: list
    size: int
    body: dict

    @property
    def ids(self):
        return re.findall(r"(?m)^### (?:Hunk|Choice) ([\d.]+)", self.brief)


@dataclass
class Status:
    code: int
    message: str = "scripted"
    headers: dict = field(default_factory=dict)


def call(name, **arguments):
    return [(name, arguments)]


def resolve(*items, edits=(), **summary):
    return call("resolve", items=list(items), edits=list(edits), summary=SUMMARY | summary)


def take(side, **summary):
    return lambda asked: resolve(*({"id": each, "take": side} for each in asked.ids), **summary)


APPROVE = call("verdict", verdict="APPROVED")


class ModelServer:
    """An answer is tool calls, prose, a Status, or a function of the request. The last one of a script repeats."""

    def __init__(self):
        self.server = Server(Request.application(self._answer))
        self.environment = {
            "OPENAI_BASE_URL": f"{self.server.url}/v1",
            "OPENAI_API_KEY": KEY,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.server.url,
        }
        self.reset()

    def reset(self):
        self.resolver, self.evaluator = [Status(400, "nothing is scripted")], [APPROVE]
        self.asked, self.judged = [], []

    def close(self):
        self.server.close()

    def _answer(self, request):
        body, is_bedrock = json.loads(request.get_data()), request.path.endswith("/converse")
        asked = (_read_bedrock if is_bedrock else _read_openai)(request, body)
        script, log = (self.evaluator, self.judged) if "verdict" in asked.tools else (self.resolver, self.asked)
        log.append(asked)
        answer = script[min(len(log), len(script)) - 1]
        answer = answer(asked) if callable(answer) else answer
        if isinstance(answer, Status):
            return reply({"message": answer.message, "error": {"message": answer.message}}, answer.code, answer.headers)
        return reply((_bedrock if is_bedrock else _openai)(answer, asked.size // 4))


def _read_openai(request, body):
    texts = {role: [m["content"] for m in body["messages"] if m["role"] == role] for role in ("user", "tool")}
    tools = [tool["function"]["name"] for tool in body["tools"]]
    return Asked(body["model"], texts["user"][0], tools, texts["tool"], len(request.get_data()), body)


def _read_bedrock(request, body):
    parts = [part for message in body["messages"] if message["role"] == "user" for part in message["content"]]
    results = [part["toolResult"]["content"][0]["text"] for part in parts if "toolResult" in part]
    tools = [tool["toolSpec"]["name"] for tool in body["toolConfig"]["tools"]]
    return Asked(request.path.split("/")[2], parts[0]["text"], tools, results, len(request.get_data()), body)


def _openai(answer, tokens):
    calls = [
        {
            "id": f"c{n}",
            "type": "function",
            "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
        }
        for n, (name, given) in enumerate([] if isinstance(answer, str) else answer)
    ]
    message = {"role": "assistant", "tool_calls": calls} if calls else {"role": "assistant", "content": answer}
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10},
    }


def _bedrock(answer, tokens):
    if isinstance(answer, str):
        content = [{"text": answer}]
    else:
        content = [
            {"toolUse": {"toolUseId": f"c{n}", "name": name, "input": given}} for n, (name, given) in enumerate(answer)
        ]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "end_turn" if isinstance(answer, str) else "tool_use",
        "usage": {"inputTokens": tokens, "outputTokens": 10, "totalTokens": tokens + 10},
        "metrics": {"latencyMs": 1},
    }
