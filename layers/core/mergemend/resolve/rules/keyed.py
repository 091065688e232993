"""JSON, TOML and YAML in which the sides changed different keys.

The text is merged block by block, to keep its formatting, and the parsed data is merged key by key. The rule answers
only if the two agree.
"""

import json
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from mergemend.git.hunks import SIDES
from mergemend.resolve.alignment import hunk_texts
from mergemend.resolve.rules import outline, version
from mergemend.resolve.rules.ordering import Clash
from mergemend.resolve.rules.outline import Block
from mergemend.resolve.rules.subject import Subject
from mergemend.source import data, paths

_ABSENT: Any = object()
# Elsewhere the order of a list may matter, and two additions to it cannot be put in order by a rule.
_SETS = re.compile(r"(?i).*(dependencies|requires|features|members|keywords|classifiers|files|include|exclude|ignore)")


def settle(subject: Subject) -> dict[int, bytes]:
    if not subject.has_ancestor or paths.suffix(subject.path) not in data.SUFFIXES:
        return {}
    raised: list[bytes] = []

    def both_lines(*sides: bytes) -> bytes | None:
        line = version.higher(subject.path, *sides) if subject.settings.rules.version else None
        raised.extend([line] if line else [])
        return line

    kind = paths.suffix(subject.path)
    try:
        text = merge_text(subject, partial(outline.merge, both_lines=both_lines), kind)
    except Clash:
        return {}
    documents = [data.load(subject.path, content) for content in (*map(subject.whole, SIDES), text)]
    values = [document.value for document in documents if document and not document.duplicates]
    if len(values) < 4 or not _agrees(*values, key="", raised=b"".join(raised)):
        return {}
    return open_hunks_of(subject, text)


def merge_text(subject: Subject, merge: Callable[[Block, Block, Block], Block], kind: str) -> bytes:
    """Merge the three files as outlines. Raises Clash."""
    is_json = kind == ".json"
    texts = [subject.whole(side) for side in SIDES]
    ended = [text if text.endswith(b"\n") else text + subject.ending for text in texts]
    blocks = [
        outline.read(text, is_json=is_json, is_toml=kind == ".toml", has_comments=kind != ".txt") for text in ended
    ]
    text = outline.write(merge(*blocks), is_json=is_json)
    old, head, base = (text.endswith(b"\n") for text in texts)
    return text if (head if head != old else base) else text.removesuffix(subject.ending)


def open_hunks_of(subject: Subject, text: bytes) -> dict[int, bytes]:
    """A whole merged file as the text of the open hunks, if it differs from the draft nowhere else."""
    regions, settled = subject.regions, subject.file.decision.texts
    texts = hunk_texts(regions, text)
    if texts is None or len(subject.open) + len(settled) < len(texts):
        return {}
    if regions.join(settled.get(n, own) for n, own in enumerate(texts)) != text:
        return {}
    return {n: texts[n] for n in subject.open}


def _agrees(ancestor: Any, head: Any, base: Any, result: Any, *, key: str, raised: bytes) -> bool:
    """Whether the result is the three-way merge of the data."""
    if _same(head, base) or _same(base, ancestor):
        return _same(result, head)
    if _same(head, ancestor):
        return _same(result, base)
    kinds = {type(value) for value in (head, base, result)}
    if kinds == {dict} and (ancestor is _ABSENT or isinstance(ancestor, dict)):
        sides = {} if ancestor is _ABSENT else ancestor, head, base, result
        keys = {name for side in sides for name in side}
        return all(_agrees(*(side.get(name, _ABSENT) for side in sides), key=name, raised=raised) for name in keys)
    if kinds == {list} and isinstance(ancestor, list):
        return _lists_agree([ancestor, head, base, result], key, raised)
    return kinds == {str} and result in (head, base) and result.encode() in raised


def _lists_agree(sides: list[list[Any]], key: str, raised: bytes) -> bool:
    if len({len(side) for side in sides}) == 1:
        return all(_agrees(*items, key=key, raised=raised) for items in zip(*sides, strict=True))
    if not _SETS.fullmatch(key) or not all(isinstance(item, str) for side in sides for item in side):
        return False
    ancestor, head, base, result = map(Counter, sides)
    # Two different requirements on one package are not two packages.
    names = [
        {re.split(r"[\s\[=<>~!;@]", item)[0].lower() for item in a - ancestor - b}
        for a, b in ((head, base), (base, head))
    ]
    return names[0].isdisjoint(names[1]) and result == ((head - ancestor) | (base - ancestor)) + (
        ancestor & head & base
    )


def _same(one: Any, other: Any) -> bool:
    """Python finds `1`, `1.0` and `True` equal, and these formats do not."""
    if one is _ABSENT or other is _ABSENT:
        return one is other
    return bool(one == other) and json.dumps(one, sort_keys=True, default=str) == json.dumps(
        other, sort_keys=True, default=str
    )
