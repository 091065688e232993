"""Untrusted text in a terminal, a commit message or a code span."""

import re
from collections.abc import Iterable

from mergemend.text.lines import readable

# Invisible, and enough to stop a forge or a CI system from recognising what it splits.
BREAK = "\u200b"

# Control characters but for tab and line feed, Unicode's line separators and direction marks, and lone surrogates.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

# The next five patterns find the place for a BREAK. First, what a CI runner obeys in its log: `##[...]` and `::...`.
_CI_COMMAND = re.compile(r"(?<=##)(?=\[|vso\[|teamcity\[)", re.IGNORECASE)
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*)::", re.MULTILINE)
# What keeps CI from running: `[skip ci]` and its like, `***NO_CI***`, and the trailer `skip-checks:`.
_SKIP_CI = re.compile(r"(?<=\[)(?=\s*(?:skip|no|ci|actions|azp|azurepipelines)\b[^\]]*\])|(?<=\*\*\*)(?=NO_CI)", re.I)
_SKIP_CHECKS = re.compile(r"(?<=skip)(?=-checks\s*:)", re.IGNORECASE)
_ISSUE = r"(?:[\w./-]*[#!]\d|GH-\d|https?://)"
# The first two letters of a form of "close", "fix", "resolve" or "implement" that comes before an issue.
_CLOSING = re.compile(
    rf"\b(cl|fi|re|im)(?=(?:os(?:e[sd]?|ing)|x(?:e[sd]|ing)?|solv(?:e[sd]?|ing)|plement(?:s|ed|ing)?)"
    rf"[\s:*_]*(?:issues?\s+)?{_ISSUE})",
    re.IGNORECASE,
)

# GitHub's and GitLab's tokens, and the secret parts of a presigned S3 URL.
_TOKENS = re.compile(
    r"\b(?:gh[pousr]_[\w.-]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,})|(?<=X-Amz-Signature=)\w+"
    r"|(?<=X-Amz-Security-Token=)[\w%]+"
)


def visible(text: str) -> str:
    """The text with its control characters, terminal escapes among them, written out. Line feeds and tabs stay."""
    return _CONTROL.sub(lambda found: ascii(found[0]).strip("'"), text.replace("\r\n", "\n"))


def one_line(text: str | bytes) -> str:
    """The text with every control character written out, line feeds and tabs too."""
    text = readable(text) if isinstance(text, bytes) else text
    return visible(text.replace("\n", "\\n").replace("\t", "\\t"))


def backticks(text: str, least: int) -> str:
    """A run of backticks that is longer than any in the text, which therefore cannot close what they open."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(least, longest + 1)


def code(text: str | bytes) -> str:
    """A path or a name as a Markdown code span that it cannot leave."""
    inner = one_line(text)
    ticks = backticks(inner, 1)
    pad = " " if len(ticks) > 1 or not inner else ""
    return f"{ticks}{pad}{inner}{pad}{ticks}"


def excerpt(text: bytes) -> str:
    """The start of some repository text, on one line, as a code span."""
    words = " ".join(readable(text[:400]).split())
    return code(words if len(words) <= 60 else words[:59] + "\u2026")


def for_terminal(text: str) -> str:
    """The text made safe for a terminal, and for a CI runner that reads commands from its log."""
    text = _WORKFLOW_COMMAND.sub(rf"\1:{BREAK}:", visible(text))
    return _CI_COMMAND.sub(BREAK, text)


def closing_nothing(text: str) -> str:
    """The text with each phrase such as "fixes #1" broken up, so that it closes no issue."""
    return _CLOSING.sub(rf"\1{BREAK}", text)


def inert(text: str) -> str:
    """Text that mentions nobody, closes no issue and skips no CI."""
    text = re.sub(r"@(?=[\w.-])", "@" + BREAK, closing_nothing(text))
    return _SKIP_CHECKS.sub(BREAK, _SKIP_CI.sub(BREAK, text))


def for_commit(text: str | bytes) -> str:
    """Untrusted text, made safe to be part of one line of a commit message."""
    return inert(one_line(text))


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """The text without the given secrets, or whatever has the shape of a forge token or a URL's signature."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    return _TOKENS.sub("[redacted]", text)


def holds_a_secret(data: bytes, known: bytes, secrets: Iterable[str] = ()) -> bool:
    """Whether the data has a secret's value, or a token, that was not already in what is known."""
    found = [*secrets, *(token[0] for token in _TOKENS.finditer(readable(data)))]
    return any(each.encode() in data and each.encode() not in known for each in found)


def cut(text: str, size: int) -> str:
    """The start of the text: at most `size` bytes of UTF-8, ending on a character boundary."""
    return text.encode(errors="replace")[:size].decode(errors="ignore")


def shorten(text: str, size: int) -> str:
    """The text cut to about `size` characters: its start, its end, and how much was left out between them."""
    if len(text) <= size:
        return text
    half = size // 2
    left_out = len(text) - 2 * half
    return f"{text[:half]}\n[{left_out:,} characters left out]\n{text[-half:]}"


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
