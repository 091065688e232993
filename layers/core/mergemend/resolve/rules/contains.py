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

# A `[section]`, a Markdown heading, or the line under a title.
_IS_A_HEADING = re.compile(rb"(?m)^(?:\[.*\]|#{1,6} .*|([=~^-])\1{2,}+)[ \t]*+\r?$")
# A decorator, an attribute or a label means something for the line below it.
_APPLIES_TO_THE_NEXT = re.compile(rb"\s*+(?:@[A-Za-z]|#\[|\[[A-Z].*\]\s*+$|(?:case\b.*|default):\s*+$|desc [\"'])")
# What stands after one of these, at the same depth, is private, conditional or never reached.
_CHANGES_WHAT_FOLLOWS = re.compile(
    rb"\s*+(?:(?:private|protected|public)[ \w]*+:?\s*+$|(?:return|raise|throw|break|continue|exit)\b|#\s*+(?:if|el))"
)
# Narrower than `releases.BULLET`: a numbered item is no mere entry here, since it may head what follows.
_UNNUMBERED_BULLET = re.compile(rb"\s*+[-*+] ")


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
    """Whether each change from the ancestor to `small` is a part of a change to `large`, and means the same there."""
    # A line that was indented by itself is another change than one that was indented with its block.
    if reindented(ancestor, small) and meaningful(small) == meaningful(ancestor):
        return False
    old, big, little = map(lines.split, (ancestor, large, small))
    wider = diff.edits(old, big)
    starts = [edit.start for edit in wider]
    # How far into each of the larger side's changes the smaller side's earlier ones were found.
    found_up_to = dict.fromkeys(wider, 0)
    # With a line ending in front, every line starts after one, so that a search finds only whole lines.
    written = {edit: b"\n" + b"".join(big[edit.new_start : edit.new_end]) for edit in wider}
    for edit in diff.edits(old, little):
        around = wider[bisect_right(starts, edit.start) - 1] if wider else None
        if not around or not (around.start <= edit.start and edit.end <= around.end):
            return False
        text = b"".join(little[edit.new_start : edit.new_end])
        more = written[around]
        # Rewriting what the other side deleted is not a larger deletion.
        if not meaningful(text) and text != more[1:] and (text.strip() or more.strip()):
            return False
        ends_with_it = edit.start < edit.end == around.end
        start = _find_lines(text, more, found_up_to[around], at_the_end_first=ends_with_it)
        if start is None:
            return False
        end = start + len(text)
        before = more[found_up_to[around] : start]
        if text.strip() and not _in_the_same_place(path, before, text, more[end:]):
            return False
        # The last line ending is left for the next search to start with.
        found_up_to[around] = end - 1
    return True


def _find_lines(text: bytes, within: bytes, position: int, *, at_the_end_first: bool) -> int | None:
    """The offset at which `text` stands as whole lines, behind a line ending at or after `position`.

    A change that ends where the larger one does is looked for `at_the_end_first`.
    """
    if text and at_the_end_first and within.endswith(b"\n" + text, position):
        return len(within) - len(text)
    line_ending = within.find(b"\n" + text, position)
    if line_ending < 0:
        return None
    start = line_ending + 1
    is_only_the_start_of_a_line = text and not text.endswith(b"\n") and start + len(text) < len(within)
    return None if is_only_the_start_of_a_line else start


def _in_the_same_place(path: bytes, before: bytes, text: bytes, after: bytes) -> bool:
    """Whether some lines still mean the same with the larger side's own lines before and after them."""
    own = _filled_lines(text)
    if after.strip() and _ends_with_an_annotation(own):
        return False
    if not before.strip():
        return True
    if paths.suffix(path) in paths.MARKUP or paths.is_changelog(path):
        return _in_the_same_section(before, own)
    if not grammars.grammar(path, text):
        return _in_the_same_list(path, before)
    is_in_another_table = paths.suffix(path) == ".toml" and _IS_A_HEADING.search(before) and not own[0].startswith(b"[")
    return not is_in_another_table and _in_the_same_block(before, lines.indentation(own[0]))


def _filled_lines(text: bytes) -> list[bytes]:
    return [line for line in lines.split(text) if line.strip()]


def _ends_with_an_annotation(own: list[bytes]) -> bool:
    """Whether the last thing that starts in these lines applies to whatever is put below them."""
    depth = lines.indentation(own[0])
    last_to_start = next((line for line in reversed(own) if _starts_at(line, depth)), own[0])
    return bool(_APPLIES_TO_THE_NEXT.match(last_to_start))


def _in_the_same_section(before: bytes, own: list[bytes]) -> bool:
    """Whether lines of prose keep their heading with `before` above them."""
    only_entries = all(_UNNUMBERED_BULLET.match(line) or lines.indentation(line) for line in _filled_lines(before))
    has_own_heading = _IS_A_HEADING.search(b"".join(own[:2]))
    if only_entries or has_own_heading:
        return True
    # Anything but an entry may head the entries after it.
    return not _UNNUMBERED_BULLET.match(own[0]) and not _IS_A_HEADING.search(before)


def _in_the_same_list(path: bytes, before: bytes) -> bool:
    """Whether `before` opens no block in a file with no grammar. Only where each line is an item can that be told."""
    return paths.is_a_list(path) and not any(b":" in line or line.startswith(b"[") for line in _filled_lines(before))


def _in_the_same_block(before: bytes, depth: int) -> bool:
    """Whether code at this depth is still in its block, and still reached, with `before` above it."""
    earlier = _filled_lines(before)
    if any(lines.indentation(line) < depth for line in earlier):
        return False  # The lines may be inside a block that only the larger side has.
    closes_its_conditions = before.count(b"#endif") >= before.count(b"#if") > 0
    if closes_its_conditions:
        return True
    return not any(_CHANGES_WHAT_FOLLOWS.match(line) for line in earlier if lines.indentation(line) <= depth)


def _starts_at(line: bytes, depth: int) -> bool:
    return lines.indentation(line) <= depth and not line.lstrip().startswith((b")", b"]"))
