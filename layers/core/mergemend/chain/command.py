"""Reading a command from a comment, as people type it."""

import re
from dataclasses import dataclass
from typing import Literal

from mergemend import limits
from mergemend.text.plain import code

Command = Literal["resolve", "review", "fix", "help"]

_FLAGS: dict[Command, tuple[str, ...]] = {"resolve": ("dry-run", "force"), "review": (), "fix": (), "help": ()}
# Phones and editors turn two hyphens into a dash.
_DASHES = "(?:--|[\u2013\u2014]-?)"
_FLAG = re.compile(rf"`[^`]*`|(?<!\S){_DASHES}([a-zA-Z]\S*?)[.,;:!]?(?!\S)")
_MEANT_A_DRY_RUN = re.compile(r"(?i)\A\s*\W?dry[-_ ]?run\b|(?<!\S)[-\u2013\u2014]+\s?dry[-_ ]?run")


@dataclass(frozen=True)
class Typed:
    command: Command
    dry_run: bool = False
    force: bool = False
    guidance: str = ""
    problem: str = ""


def read(comment: str, handle: str) -> Typed | None:
    """The command in a comment, or None if it is not for mergemend. A mistake becomes `help`, with the problem."""
    comment = comment.removeprefix("\ufeff").replace("\r\n", "\n")
    mention = rf"\s*@{re.escape(handle)}(?:\[bot\])?(?![\w-])"
    found = re.match(rf"(?is){mention}(?P<gap>[\s:,]*)(?P<slash>/?)(?P<word>\S*)(?P<rest>.*)", comment)
    if not found or not _opens_with_prose(comment[: found.end("word")]):
        return None
    gap, slash, rest = found.group("gap", "slash", "rest")
    word = found["word"].lower().rstrip(".,;:!")
    command = next((name for name in _FLAGS if name == word), None)
    if word in ("resolved", "reviewed", "fixed") or not (slash or command):
        return None
    if command == "help":
        return Typed("help")
    if not command:
        return Typed("help", problem=f"There is no command {code('/' + word[:40])}.")
    if not (gap and slash):
        return Typed("help", problem=f"Write it as `/{command}`, with a space before the slash.")
    return _with_flags(command, rest)


def _opens_with_prose(start: str) -> bool:
    """Indentation can make a code block. Most comments never get this far, so the parser is loaded late."""
    from markdown_it import MarkdownIt

    return MarkdownIt().parse(start)[0].type == "paragraph_open"


def _with_flags(command: Command, rest: str) -> Typed:
    """Flags stand anywhere on the first line. `--dry-run` counts on any line, since missing it would mean a push."""
    text = rest.lstrip()
    first_line_ends = len(rest) - len(text) + len(text.partition("\n")[0])
    flags: list[str] = []

    def take(found: re.Match[str]) -> str:
        name = (found[1] or "").lower()
        if not name or (found.start() > first_line_ends and name != "dry-run"):
            return found[0]
        flags.append(name)
        return ""

    guidance = _FLAG.sub(take, rest).strip()
    unknown = [f"--{name}" for name in flags if name not in _FLAGS[command]]
    unknown += re.findall(r"\A-[a-zA-Z]\S*", guidance)
    if "dry-run" not in flags:
        unknown += [typed.strip() for typed in _MEANT_A_DRY_RUN.findall(guidance)]
    if unknown:
        return Typed("help", problem=f"`/{command}` has no flag {code(unknown[0][:40])}.")
    if len(guidance) > limits.GUIDANCE_CHARACTERS:
        return Typed("help", problem=f"The guidance is over the limit of {limits.GUIDANCE_CHARACTERS:,} characters.")
    return Typed(command, "dry-run" in flags, "force" in flags, guidance)
