"""One side made every change that the other made, and more: take it.

Changes are compared, and not the sides' texts. A side that merely still has a line which the other deleted does not
contain the other, and neither does one that has an equal line on another definition or in another section.
"""

import re
from bisect import bisect_right
from collections import Counter
from functools import cache

from mergemend.git.hunks import BOTH_WAYS, Hunk, Side
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.resolve.rules.weave import reindented
from mergemend.source import grammars, paths
from mergemend.text import diff, lines
from mergemend.text.lines import meaningful

_IS_A_HEADING = re.compile(rb"(?m)^(?:\[.*\]|#{1,6} .*|([=~^-])\1{2,}+)[ \t]*+\r?$")
# A decorator, an attribute or a label means something for the line below it.
_APPLIES_TO_THE_NEXT = re.compile(rb"\s*+(?:@[A-Za-z]|#\[|\[[A-Z].*\]\s*+$|(?:case\b.*|default):\s*+$|desc [\"'])")
# What stands after one of these, at the same depth, is private, conditional or never reached.
_CHANGES_WHAT_FOLLOWS = re.compile(
    rb"\s*+(?:(?:private|protected|public)[ \w]*+:?\s*+$|(?:return|raise|throw|break|continue|exit)\b|#\s*+(?:if|el))"
)
_BULLET = re.compile(rb"\s*+[-*+] ")


def settle(subject: Subject) -> Settlement:
    @cache
    def gone_from(side: Side) -> Counter[bytes]:
        return Counter(meaningful(subject.whole("ancestor"))) - Counter(meaningful(subject.whole(side)))

    def larger(hunk: Hunk) -> bytes | None:
        for large, small in BOTH_WAYS:
            if _contains(subject.path, hunk.ancestor, hunk.side(large), hunk.side(small)):
                deleted = Counter(meaningful(hunk.ancestor)) - Counter(meaningful(hunk.side(small)))
                # Lines that the larger side took to another place are not deleted by it.
                if not deleted or any(line in gone_from(large) for line in deleted):
                    return hunk.side(large)
        return None

    return Settlement(subject.without_repeats(subject.each(larger)))


def _contains(path: bytes, ancestor: bytes, large: bytes, small: bytes) -> bool:
    # A line that was indented by itself is another change than one that was indented with its block.
    if reindented(ancestor, small) and meaningful(small) == meaningful(ancestor):
        return False
    old, big, little = map(lines.split, (ancestor, large, small))
    wider = diff.edits(old, big)
    starts = [edit.start for edit in wider]
    # What is left of each of the larger side's changes, once the smaller side's earlier ones are found in it.
    found_up_to = dict.fromkeys(wider, 0)
    written = {edit: b"\n" + b"".join(big[edit.new_start : edit.new_end]) for edit in wider}
    for edit in diff.edits(old, little):
        around = wider[bisect_right(starts, edit.start) - 1] if wider else None
        if not around or not (around.start <= edit.start and edit.end <= around.end):
            return False
        text, more = b"".join(little[edit.new_start : edit.new_end]), written[around]
        # Rewriting what the other side deleted is not a larger deletion.
        if not meaningful(text) and text != more[1:] and (text.strip() or more.strip()):
            return False
        # A change that ends where the larger one does is looked for at its end first.
        ends_alike = edit.start < edit.end == around.end and more.endswith(b"\n" + text, found_up_to[around])
        at = len(more) - len(text) - 1 if text and ends_alike else more.find(b"\n" + text, found_up_to[around])
        if at < 0 or (text and not text.endswith(b"\n") and at + 1 + len(text) < len(more)):
            return False
        before, after = more[found_up_to[around] : at + 1], more[at + 1 + len(text) :]
        if text.strip() and not _in_the_same_place(path, before, text, after):
            return False
        found_up_to[around] = at + len(text)
    return True


def _in_the_same_place(path: bytes, before: bytes, text: bytes, after: bytes) -> bool:
    """Whether some lines still mean the same with the larger side's own lines before and after them."""
    own, earlier = ([line for line in lines.split(part) if line.strip()] for part in (text, before))
    depth = lines.indentation(own[0])
    last_to_start = next(line for line in reversed(own) if line is own[0] or _starts_at(line, depth))
    if after.strip() and _APPLIES_TO_THE_NEXT.match(last_to_start):
        return False
    if not earlier:
        return True
    if paths.suffix(path) in paths.MARKUP or paths.is_changelog(path):
        # Anything but an entry may head the entries after it.
        only_entries = all(_BULLET.match(line) or lines.indentation(line) for line in earlier)
        has_own_heading = _IS_A_HEADING.search(b"".join(own[:2]))
        return bool(only_entries or has_own_heading or not (_BULLET.match(own[0]) or _IS_A_HEADING.search(before)))
    if not grammars.grammar(path, text):
        # Nothing tells which of the earlier lines opens a block, unless each line is an item of a list.
        return paths.is_a_list(path) and not any(b":" in line or line.startswith(b"[") for line in earlier)
    if paths.suffix(path) == ".toml" and _IS_A_HEADING.search(before) and not own[0].startswith(b"["):
        return False
    if any(lines.indentation(line) < depth for line in earlier):
        return False  # The lines may be inside a block that only the larger side has.
    is_closed = before.count(b"#endif") >= before.count(b"#if") > 0
    return is_closed or not any(
        _CHANGES_WHAT_FOLLOWS.match(line) for line in earlier if lines.indentation(line) <= depth
    )


def _starts_at(line: bytes, depth: int) -> bool:
    return lines.indentation(line) <= depth and not line.lstrip().startswith((b")", b"]"))
