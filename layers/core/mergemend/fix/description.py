"""The subject and the description of a fix's pull request."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from mergemend import limits
from mergemend.commits import fill
from mergemend.fix.artifacts import Details, FixBackground
from mergemend.task import Task
from mergemend.text.markdown import clean, quoted, span
from mergemend.text.plain import closing_nothing, redact, shorten

_MOST_WORDS = 10
_LONGEST_SUMMARY = 100
_TEXT_CHARACTERS = 12_000
_MOST_FILES = 50
# A summary with no other word than these says nothing.
_VAGUE = re.compile(
    r"(?i)\b(?:fix\w*|updat\w*|chang\w*|address\w*|resolv\w*|improv\w*|bugs?|issues?|errors?|problems?|code|files?"
    r"|the|a|an|this|some|minor|small|reported|\d+)\b"
)
_PREFIX = re.compile(
    r"(?i)^(?:\[[^\]]*\] *Issue Fix \(\d+\):|(?:fix|feat|chore|docs|test|refactor|perf)(?:\(.*?\))?!?:) *"
)


class _Section(NamedTuple):
    """A heading with the text under it. What comes before the first heading has level 0."""

    level: int
    title: str  # in lower case
    text: str  # with the heading's own line


def _sections(text: str) -> list[_Section]:
    """A Markdown text, cut before each `#` heading. A line inside a fence is no heading."""
    lines = text.split("\n")
    tokens = MarkdownIt().parse(text)
    found = []
    start, level, title = 0, 0, ""
    for n, token in enumerate(tokens):
        is_heading = token.type == "heading_open" and not token.level and token.markup.startswith("#")
        if is_heading and token.map:
            heading_line, _ = token.map
            found.append(_Section(level, title, "\n".join(lines[start:heading_line])))
            start = heading_line
            level = len(token.markup)
            title = tokens[n + 1].content.strip(" *:").lower()
    found.append(_Section(level, title, "\n".join(lines[start:])))
    return found


def read_details(text: str) -> tuple[str, str]:
    """The commit message and the description in an external evaluator's `pr_details.md`."""
    found: dict[str, list[str]] = {"commit message": [], "pr description": []}
    current: list[str] = []
    for section in _sections(text):
        if section.level == 2 and section.title in found:
            current = found[section.title]
            _heading, _, under_it = section.text.partition("\n")
            current.append(under_it)
        else:
            current.append(section.text)
    message = "\n".join(found["commit message"])
    description = "\n".join(found["pr description"])
    return _first_line(message), description.strip()


def _first_line(message: str) -> str:
    """The first line that says something, without a fence or the backticks around it."""
    for line in message.split("\n"):
        if line.strip(" `") and not line.startswith("```"):
            return line.strip(" `")
    return ""


def _usable(summary: str) -> str:
    """The summary without what the subject's template adds, or nothing if it is too long or too vague."""
    summary = " ".join(summary.split())
    summary = _PREFIX.sub("", summary)
    summary = re.sub(r" *\(#\d+\)$", "", summary).rstrip(".")
    fits = len(summary.split()) <= _MOST_WORDS and len(summary) <= _LONGEST_SUMMARY
    says_something = re.search(r"\w", _VAGUE.sub("", summary))
    return summary if fits and says_something else ""


def subject(task: Task, details: Details, files: list[str]) -> str:
    """The commit's subject, from the evaluator's summary, or else the issue's title, or else a file's name."""
    summary = _usable(redact(details.summary))
    if not summary:
        title_words = task.title.split()[: _MOST_WORDS - 1]
        summary = _usable(f"address {' '.join(title_words)}")
    if not summary:
        file_name = files[0].rpartition("/")[2]
        summary = f"change {file_name[:60]}"
    return fill(task.settings.fix.subject, {"summary": summary, "number": str(task.number)})


def _prose(text: str) -> str:
    """A model's text, cut to the limit and made safe for a description."""
    return clean(_trimmed(text, _TEXT_CHARACTERS), keep_headings=True)


def _trimmed(text: str, size: int) -> str:
    """A model's text without claims of testing or tokens, and cut to the size."""
    text = _without_claims_of_testing(text).strip()
    return shorten(redact(text), size)


def _without_claims_of_testing(text: str) -> str:
    """The text without any "Verification" section or its subsections. Only code says what was verified."""
    kept = []
    skipped_level = None
    for section in _sections(text):
        if skipped_level is not None and section.level > skipped_level:
            continue
        skipped_level = section.level if section.title == "verification" else None
        if skipped_level is None:
            kept.append(section.text)
    return "\n".join(kept)


def body(task: Task, background: FixBackground, details: Details, files: list[str], coders_summary: str = "") -> str:
    """The pull request's description. A section that an external evaluator wrote itself is not added again."""
    own = _without_claims_of_testing(details.description)
    own_titles = {section.title for section in _sections(own)}
    parts = [_why_a_draft(background)]
    if "context & problem" not in own_titles:
        parts.append("## Context & Problem")
    parts.append(_prose(own or details.context) or f"The issue reports: {span(task.title[:300])}")
    if "detailed changes" not in own_titles:
        parts.append("## Detailed Changes")
        parts.append(_prose(details.changes) or _touched(files))
    parts += [_coders_words(coders_summary), "## Verification", _verification(task, details)]
    # GitLab looks for closing keywords in the raw text, code included.
    return f"fixes #{task.number}\n{background.issue_url}\n\n" + closing_nothing("\n\n".join(filter(None, parts)))


def _touched(files: list[str]) -> str:
    listed = [f"- {span(path[:200])}" for path in files[:_MOST_FILES]]
    if len(files) > _MOST_FILES:
        listed.append("- …")
    return "The change touches:\n\n" + "\n".join(listed)


def _coders_words(summary: str) -> str:
    """The summary is quoted, so that no part of it can pass for what mergemend itself says."""
    text = clean(_trimmed(summary, limits.SUMMARY_BYTES))
    return f"**The coder's summary**\n\n{quoted(text)}" if text else ""


def _verification(task: Task, details: Details) -> str:
    approved = "A second, independent review by the evaluator approved the change."
    if details.checks:
        listed = "\n".join(f"- {span(each.command[:300])} exited with status {each.status}." for each in details.checks)
        return f"These checks ran on this change:\n\n{listed}\n\n{approved}"
    why = "the operator has not enabled them" if task.settings.fix.checks else "`.mergemend.toml` lists none"
    return f"**No checks ran**, because {why}. {approved} It read the code, and that is no test."


def _why_a_draft(background: FixBackground) -> str:
    if not background.outsiders:
        return ""
    return (
        f"> **This is a draft, and its commit skips CI.** Part of the agent's input came from"
        f" {', '.join(map(span, background.outsiders[:5]))}, who may have no write access, and CI on a branch of this"
        " repository runs with its secrets. Read the diff first. To start CI, push a commit to the branch, such as"
        " `git commit --allow-empty -m 'Run CI'`, and then mark this as ready."
    )
