"""Checks the embedded forge against GitHub's OpenAPI description, when `OPENAPI_FILE` names it. `.ci/run` does."""

import json
import os
import re
from functools import cache
from pathlib import Path

from openapi_schema_validator import OAS30Validator


@cache
def description():
    return json.loads(Path(os.environ["OPENAPI_FILE"]).read_bytes())


@cache
def _operations():
    """Literal segments first. Only a branch, a ref and a path may hold a slash."""

    def pattern(path):
        return re.sub(r"\{(\w+)\}", lambda name: ".+" if name[1] in ("branch", "ref", "path") else "[^/]+", path)

    ordered = sorted(description()["paths"].items(), key=lambda item: -len(re.sub(r"\{\w+\}", "", item[0])))
    return [(re.compile(pattern(path)), verbs) for path, verbs in ordered]


def _follow(node):
    for name in node["$ref"].split("/")[2:] if "$ref" in node else ():
        node = (description()["components"] if "$ref" in node else node)[name]
    return node


def problems(holder, value):
    schema = _follow(holder)["content"]["application/json"]["schema"]
    validator = OAS30Validator({"allOf": [schema], "components": description()["components"]})
    return [f"{error.json_path}: {error.message[:200]}" for error in validator.iter_errors(value)]


class Schema:
    def __init__(self):
        self.enabled = "OPENAPI_FILE" in os.environ
        self._found = []
        self._checked = set()

    def take_problems(self):
        found, self._found = self._found, []
        return found

    def _is_new(self, *parts):
        """Replies that differ only in their numbers and ids are checked once."""
        shape = re.sub(rb"[0-9a-f]{8,}|\d+", b"0", repr(parts).encode())
        return self.enabled and shape not in self._checked and not self._checked.add(shape)

    def exchange(self, request, response):
        path, verb = request.path.removeprefix("/api/v3"), request.method.lower()
        if path == request.path or not self._is_new(verb, path, request.get_data(), response.get_data()):
            return
        operation = next(
            (verbs[verb] for pattern, verbs in _operations() if pattern.fullmatch(path) and verb in verbs), None
        )
        if not operation:
            self._found.append(f"GitHub has no {verb} {path}")
            return
        found = problems(operation["requestBody"], request.get_json()) if "requestBody" in operation else []
        if response.status_code < 300:
            described = operation["responses"].get(str(response.status_code))
            found += problems(described, response.get_json()) if described else [f"no status {response.status_code}"]
        # The description does not allow for a deleted fork, whose `head.repo` GitHub does send as null.
        self._found += [f"{verb} {path}: {problem}" for problem in found if not problem.startswith("$.head.repo: None")]

    def webhook(self, body):
        if self._is_new(body):
            described = description()["x-webhooks"]["issue-comment-created"]["post"]["requestBody"]
            self._found += problems(described, json.loads(body))
