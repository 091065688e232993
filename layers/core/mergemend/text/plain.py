"""Untrusted text in a terminal, a commit message or a code span."""

import re
from collections.abc import Iterable

from mergemend.text.lines import readable

# Invisible, and enough to stop a forge or a CI system from recognising what it splits.
BREAK = "\u200b"

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CI_COMMAND = re.compile(r"(?<=##)(?=\[|vso\[|teamcity\[)", re.IGNORECASE)
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*)::", re.MULTILINE)
_SKIP_CI = re.compile(r"(?<=\[)(?=\s*(?:skip|no|ci|actions|azp|azurepipelines)\b[^\]]*\])|(?<=\*\*\*)(?=NO_CI)", re.I)
_SKIP_CHECKS = re.compile(r"(?<=skip)(?=-checks\s*:)", re.IGNORECASE)
_ISSUE = r"(?:[\w./-]*[#!]\d|GH-\d|https?://)"
_CLOSING = re.compile(
    rf"\b(cl|fi|re|im)(?=(?:os(?:e[sd]?|ing)|x(?:e[sd]|ing)?|solv(?:e[sd]?|ing)|plement(?:s|ed|ing)?)"
    rf"[\s:*_]*(?:issues?\s+)?{_ISSUE})",
    re.IGNORECASE,
)
_TOKENS = re.compile(
    r"\b(?:gh[pousr]_[\w.-]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,})|(?<=X-Amz-Signature=)\w+"
    r"|(?<=X-Amz-Security-Token=)[\w%]+"
)


def visible(text: str) -> str:
    """Control characters, terminal escapes among them, written out. Line feeds and tabs stay."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str | bytes) -> str:
    text = readable(text) if isinstance(text, bytes) else text
    return visible(text.replace("\n", "\\n").replace("\t", "\\t"))


def backticks(text: str, least: int) -> str:
    """A longer run of them than any in the text, which therefore cannot close what they open."""
    return "`" * max(least, max(map(len, re.findall("`+", text)), default=0) + 1)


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
    """Safe for a terminal, and for a CI runner that reads commands from its log."""
    return _CI_COMMAND.sub(BREAK, _WORKFLOW_COMMAND.sub(rf"\1:{BREAK}:", visible(text)))


def closing_nothing(text: str) -> str:
    return _CLOSING.sub(rf"\1{BREAK}", text)


def inert(text: str) -> str:
    """Text that mentions nobody, closes no issue and skips no CI."""
    text = re.sub(r"@(?=[\w.-])", "@" + BREAK, closing_nothing(text))
    return _SKIP_CHECKS.sub(BREAK, _SKIP_CI.sub(BREAK, text))


def for_commit(text: str | bytes) -> str:
    """Part of one line of a commit message."""
    return inert(one_line(text))


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Without the given secrets, and without whatever has the shape of a forge token or a URL's signature."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    return _TOKENS.sub("[redacted]", text)


def holds_a_secret(data: bytes, known: bytes, secrets: Iterable[str] = ()) -> bool:
    """Whether the data has a secret's value, or a token, that was not already in what is known."""
    found = [*secrets, *(token[0] for token in _TOKENS.finditer(readable(data)))]
    return any(each.encode() in data and each.encode() not in known for each in found)


def cut(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8, ending on a character boundary."""
    return text.encode(errors="replace")[:size].decode(errors="ignore")


def shorten(text: str, size: int) -> str:
    """About `size` characters: the start and the end, and how much was left out between them."""
    if len(text) <= size:
        return text
    return f"{text[: size // 2]}\n[{len(text) - size // 2 * 2:,} characters left out]\n{text[-(size // 2) :]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
