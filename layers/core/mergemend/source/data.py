"""JSON, TOML and YAML as plain data, with any duplicate keys counted."""

import json
import re
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from mergemend.source import paths

SUFFIXES = (".json", ".toml", ".yaml", ".yml")
_DEEPEST = 200
# Each pattern passes over strings, and over a comment that is never closed, by capturing them.
_STRING = rb'"(?:\\.|[^"\\\n])*+"?'
_COMMENT = re.compile(rb"//[^\n]*|/\*(?s:.*?)\*/|(%s|/\*(?s:.*))" % _STRING)
_TRAILING_COMMA = re.compile(rb"(%s|[\[{,]\s*+,)|,(?=\s*+[\]}])" % _STRING)


@dataclass
class ParsedData:
    """A file's data, and how many times too often each key stands in one mapping."""

    value: Any = None
    duplicates: Counter[str] = field(default_factory=Counter)

    def mapping(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """A mapping of the pairs, whose repeated keys are added to `duplicates`."""
        found = dict(pairs)
        if len(found) < len(pairs):
            self.duplicates.update(Counter(key for key, _ in pairs) - Counter(found.keys()))
        return found


def plain_json(content: bytes) -> bytes:
    """JSON with comments, as editors and TypeScript read it, without its comments and its trailing commas."""
    uncommented = _COMMENT.sub(lambda found: found[1] or b" ", content)
    return _TRAILING_COMMA.sub(lambda found: found[1] or b"", uncommented)


def load(path: bytes, content: bytes) -> ParsedData | None:
    """The data of a file, by its suffix, or None if it does not parse. TOML with a duplicate key does not."""
    parsed = ParsedData()
    try:
        text = content.decode("utf-8-sig")
        match paths.suffix(path):
            case ".json":
                parsed.value = json.loads(text, object_pairs_hook=parsed.mapping)
            case ".toml":
                parsed.value = tomllib.loads(text)
            case _:
                parsed.value = _yaml(text, parsed)
    except (ValueError, RecursionError):
        return None
    return parsed


def _yaml(text: str, parsed: ParsedData) -> list[Any]:
    """The documents of a YAML text.

    They are built from parser events, so custom tags load, scalars stay strings and an alias is never expanded.
    """
    import yaml

    stack: list[list[Any]] = [[]]
    anchors = set()
    try:
        for event in yaml.parse(text, Loader=yaml.CSafeLoader):
            if isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise ValueError("an alias has no anchor")
                stack[-1].append(f"*{event.anchor}")
            elif isinstance(event, yaml.ScalarEvent):
                anchors.add(event.anchor)
                stack[-1].append(event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                anchors.add(event.anchor)
                stack.append([])
                if len(stack) > _DEEPEST:
                    raise RecursionError
            elif isinstance(event, yaml.CollectionEndEvent):
                items = stack.pop()
                # A mapping's keys and values came in turn.
                pairs = list(zip(map(str, items[::2]), items[1::2], strict=False))
                stack[-1].append(parsed.mapping(pairs) if isinstance(event, yaml.MappingEndEvent) else items)
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    return stack[0]
