"""JSON, TOML and YAML in which the sides changed different keys.

The text is merged block by block, to keep its formatting, and the parsed data is merged key by key. The rule answers
only if the two agree.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial

from mergemend.git.hunks import SIDES
from mergemend.resolve.alignment import hunk_texts
from mergemend.resolve.rules import outline, version
from mergemend.resolve.rules.agreement import DataAgreement
from mergemend.resolve.rules.ordering import Clash
from mergemend.resolve.rules.outline import Block
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.resolve.rules.weave import reindented
from mergemend.source import data, paths
from mergemend.text import lines


def settle(subject: Subject) -> Settlement:
    if not subject.has_ancestor or paths.suffix(subject.path) not in data.SUFFIXES:
        return Settlement()
    # In YAML a key at another depth has another parent, and nothing says whether a new key beside it should follow.
    moved = (reindented(hunk.ancestor, side) for hunk in subject.open.values() for side in (hunk.head, hunk.base))
    if paths.suffix(subject.path) in (".yaml", ".yml") and any(moved):
        return Settlement()
    raised = version.Raised(subject.path)

    def both_lines(*sides: bytes) -> bytes | None:
        return raised.higher(*sides) if subject.settings.rules.version else None

    kind = paths.suffix(subject.path)
    try:
        text = merge_text(subject, partial(outline.merge, both_lines=both_lines), kind)
    except Clash:
        return Settlement()
    # An alias means the last anchor of its name, so a second anchor can take it from the first.
    anchors = Counter(re.findall(rb"[:-] &([\w-]++)", text))
    if max(anchors.values(), default=1) > 1:
        return Settlement()
    documents = [data.load(subject.path, content) for content in (*map(subject.whole, SIDES), text)]
    values = [document.value for document in documents if document and not document.duplicates]
    higher = {word for each in raised.swapped for word in re.findall(r"[^\s\"',]+", lines.readable(each.new))}
    if len(values) < 4 or not DataAgreement(subject.path, higher).holds(*values):
        return Settlement()
    texts = open_hunks_of(subject, text)
    if subject.without_withdrawn(texts) != texts:
        return Settlement()
    return Settlement(texts, subject.locate(raised.swapped, texts))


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
