"""One side made every change that the other made, and more: take it.

Changes are compared, and not the sides' texts. A side that merely still has a line which the other deleted does not
contain the other, and neither does one that has an equal line on another definition or in another section.
"""

import re
from bisect import bisect_right

from mergemend.git.hunks import Hunk
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.source import grammars, paths
from mergemend.text import diff, lines
from mergemend.text.lines import meaningful

_OPENS_A_SECTION = re.compile(rb"(?m)^(?:\[.*\]|FROM .*)[ \t]*+\r?$")
_IS_A_HEADING = re.compile(rb"(?m)^(?:#{1,6} |([=~^-])\1{2,}+\r?$)")
# A decorator, an attribute or a label means something for the line below it.
_APPLIES_TO_THE_NEXT = re.compile(rb"\s*+(?:@[A-Za-z]|#\[|\[[A-Z].*\]\s*+$|(?:case\b.*|default):\s*+$)")


def settle(subject: Subject) -> Settlement:
    def larger(hunk: Hunk) -> bytes | None:
        pairs = (hunk.head, hunk.base), (hunk.base, hunk.head)
        return next((large for large, small in pairs if _contains(subject.path, hunk.ancestor, large, small)), None)

    return Settlement(subject.without_repeats(subject.each(larger)))


def _contains(path: bytes, ancestor: bytes, large: bytes, small: bytes) -> bool:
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
    own = [line for line in lines.split(text) if line.strip()]
    if after.strip() and _APPLIES_TO_THE_NEXT.match(own[-1]):
        return False
    if not before.strip():
        return True
    heading = _IS_A_HEADING if paths.suffix(path) in paths.MARKUP or paths.is_changelog(path) else _OPENS_A_SECTION
    if heading.search(before) and not heading.search(b"".join(own[:2])):
        return False
    if grammars.grammar(path, b"") or paths.suffix(path) in paths.MARKUP:
        return True
    # With no grammar, a blank line may end a record, and the lines that are indented less may open another.
    earlier = lines.split(before[1:])
    in_another_record = any(not line.strip() for line in earlier) and earlier[-1].strip() and text[:1] != b"\n"
    return not in_another_record and all(
        lines.indentation(line) >= lines.indentation(own[0]) for line in earlier if line.strip()
    )
