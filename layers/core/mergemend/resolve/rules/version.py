"""Both sides raised the same version: take the higher."""

import re
from collections.abc import Sequence

from mergemend.git.hunks import Hunk, Side
from mergemend.resolve.rules.subject import Settlement, Subject, SwappedLine
from mergemend.resolve.rules.weave import replacements, weave
from mergemend.source import paths
from mergemend.text import lines
from mergemend.text.plain import code

_LONGEST_LINE = 500
# The stages of a release, earliest first, each with its spellings. The empty one is the release itself.
_IN_ORDER = (b"dev snapshot", b"alpha a", b"beta b", b"pre next", b"rc c", b"", b"post")
_STAGES = {name: rank for rank, names in enumerate(_IN_ORDER) for name in names.split(b" ")}
# The groups are the dotted number, the stage and the stage's own number, as in `1.2.0`, `rc` and `1`.
_VERSION = re.compile(
    rb"(?<![\w.])v?(\d+(?:\.\d+){1,2})(?:[-.]?(dev|snapshot|alpha|beta|rc|pre|next|post|a|b|c)[.-]?(\d*))?(?![\w.+-])",
    re.IGNORECASE,
)
# What stands before a number that is a version: a label such as `__version__ = "`, or an operator such as `^`.
_NAMED_A_VERSION = re.compile(rb"(?i)(?:version(?:_?str(?:ing)?)?_*(?:: *str)?|\brev|\brelease)\W*$")
_OPERATOR = re.compile(rb"(?:[\^~@]|[=>~]=|~>) *$")
# An upper bound, an exclusion or an alternative, which the higher version might not satisfy.
_RANGE = re.compile(rb"(?:<=?|!=) *v?\d|\|\||\d +- +\d")
# The `name = "` before a dependency's version.
_DEPENDENCY = re.compile(rb"""\s*["']?[\w@./-]+["']?\s*[:=]\s*["']$""")


def settle(subject: Subject) -> Settlement:
    raised = Raised(subject.path)

    def both(ancestor: Sequence[bytes], head: Sequence[bytes], base: Sequence[bytes]) -> list[bytes] | None:
        if not len(ancestor) == len(head) == len(base) == 1:
            return None
        line = raised.higher(ancestor[0], head[0], base[0])
        return None if line is None else [line]

    def merge(hunk: Hunk) -> bytes | None:
        merged = weave(*map(lines.split, (hunk.ancestor, hunk.head, hunk.base)), may_touch=replacements, both=both)
        return None if merged is None else subject.join(merged)

    texts = subject.each(merge)
    dropped = subject.locate(raised.swapped, texts)
    with_a_raised_version = {drop.hunk: texts[drop.hunk] for drop in dropped}
    return Settlement(subject.without_repeats(with_a_raised_version), dropped)


class Raised:
    """Picks the higher of two versions, and remembers the lower, which its rule has to name."""

    def __init__(self, path: bytes) -> None:
        self.path = path
        self.swapped: list[SwappedLine] = []

    def higher(self, ancestor: bytes, head: bytes, base: bytes) -> bytes | None:
        """The side's line with the higher version, or None if the three lines are not one version raised twice."""
        taken = _higher(self.path, ancestor, head, base)
        if taken is None:
            return None
        loser: Side = "base" if taken == head else "head"
        lower = base if taken == head else head
        why = f"{code(_version_in(lower))}, a lower version than {code(_version_in(taken))}"
        self.swapped.append(SwappedLine(loser, lower, taken, why))
        return taken


def _version_in(line: bytes) -> bytes:
    (only,) = _VERSION.finditer(line)
    return only[0]


def _higher(path: bytes, ancestor: bytes, head: bytes, base: bytes) -> bytes | None:
    """The line with the higher version, if the lines differ in that alone and neither side lowered it."""
    if max(len(ancestor), len(head), len(base)) > _LONGEST_LINE:
        return None
    found = [list(_VERSION.finditer(line)) for line in (ancestor, head, base)]
    if any(len(matches) != 1 for matches in found) or _RANGE.search(ancestor):
        return None
    matches = [each[0] for each in found]
    frames = {(match.string[: match.start()], match.string[match.end() :]) for match in matches}
    if len(frames) != 1 or not _is_a_version(path, matches[0]):
        return None
    # `1.2` and `1.2.0` may allow different ranges.
    if len({match[1].count(b".") for match in matches}) != 1:
        return None
    old, in_head, in_base = map(_rank, matches)
    if not (old < in_head and old < in_base) or in_head == in_base:
        return None
    return head if in_head > in_base else base


def _is_a_version(path: bytes, match: re.Match[bytes]) -> bool:
    """Whether the file or the text before a dotted number says that it is a version, and not just any number."""
    before = match.string[: match.start()]
    if _NAMED_A_VERSION.search(before) or (paths.name(path) in ("version", "version.txt") and not before.strip()):
        return True
    if paths.is_workflow(path):
        return b"uses:" in before and before.endswith(b"@")
    if not paths.is_manifest(path):
        return False
    in_cargo = paths.name(path) == "cargo.toml" and _DEPENDENCY.match(before)
    return bool(match[1].count(b".") == 2 or _OPERATOR.search(before) or in_cargo)


def _rank(match: re.Match[bytes]) -> tuple[list[int], int, int]:
    """A key that sorts versions from lower to higher."""
    number, stage, stage_number = match.groups(b"")
    return [int(part) for part in number.split(b".")], _STAGES[stage.lower()], int(stage_number or 0)
