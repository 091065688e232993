"""JSON, TOML and YAML in which the sides changed different keys.

The text is merged block by block, to keep its formatting, and the parsed data is merged key by key. The rule answers
only if the two agree.
"""

import re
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

# A YAML anchor, as in `key: &name` or `- &name`.
_ANCHOR = re.compile(rb"[:-] &([\w-]++)")


def settle(subject: Subject) -> Settlement:
    kind = paths.suffix(subject.path)
    if not subject.has_ancestor or kind not in data.SUFFIXES:
        return Settlement()
    # In YAML a key at another depth has another parent, and nothing says whether a new key beside it should follow.
    if kind in (".yaml", ".yml") and _has_a_reindented_line(subject):
        return Settlement()
    raised = version.Raised(subject.path)

    def both_lines(ancestor: bytes, head: bytes, base: bytes) -> bytes | None:
        return raised.higher(ancestor, head, base) if subject.settings.rules.version else None

    try:
        text = merge_text(subject, partial(outline.merge, both_lines=both_lines), kind)
    except Clash:
        return Settlement()
    # An alias means the last anchor of its name, so a second anchor can take it from the first.
    anchors = _ANCHOR.findall(text)
    if len(set(anchors)) < len(anchors):
        return Settlement()
    if not _data_agrees(subject, text, raised):
        return Settlement()
    texts = open_hunks_of(subject, text)
    if subject.without_withdrawn(texts) != texts:
        return Settlement()
    return Settlement(texts, subject.locate(raised.swapped, texts))


def _has_a_reindented_line(subject: Subject) -> bool:
    hunks = subject.open.values()
    return any(reindented(hunk.ancestor, hunk.head) or reindented(hunk.ancestor, hunk.base) for hunk in hunks)


def _data_agrees(subject: Subject, merged: bytes, raised: version.Raised) -> bool:
    """Whether all four texts load with no key twice, and the merged text's data is the merge of the others'."""
    values = []
    for content in (*map(subject.whole, SIDES), merged):
        parsed = data.load(subject.path, content)
        if not parsed or parsed.duplicates:
            return False
        values.append(parsed.value)
    return DataAgreement(subject.path, [swap.new for swap in raised.swapped]).holds(*values)


def merge_text(subject: Subject, merge: Callable[[Block, Block, Block], Block], kind: str) -> bytes:
    """Merge the three files as outlines. Raises Clash."""
    is_json = kind == ".json"
    texts = [subject.whole(side) for side in SIDES]
    ended = [text if text.endswith(b"\n") else text + subject.ending for text in texts]
    blocks = [
        outline.read(text, is_json=is_json, is_toml=kind == ".toml", has_comments=kind != ".txt") for text in ended
    ]
    merged = outline.write(merge(*blocks), is_json=is_json)
    # Whether the last line is ended is merged too: the side that changed it decides.
    ancestor_is_ended, head_is_ended, base_is_ended = (text.endswith(b"\n") for text in texts)
    is_ended = head_is_ended if head_is_ended != ancestor_is_ended else base_is_ended
    return merged if is_ended else merged.removesuffix(subject.ending)


def open_hunks_of(subject: Subject, text: bytes) -> dict[int, bytes]:
    """A whole merged file as the text of the open hunks, if it differs from the draft nowhere else."""
    regions, settled = subject.regions, subject.file.decision.texts
    texts = hunk_texts(regions, text)
    if texts is None or len(subject.open) + len(settled) < len(texts):
        return {}
    if regions.join(settled.get(n, own) for n, own in enumerate(texts)) != text:
        return {}
    return {n: texts[n] for n in subject.open}
