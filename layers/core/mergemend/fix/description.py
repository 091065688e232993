"""The subject and the description of a fix's pull request."""

import re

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


def sections(text: str) -> list[tuple[int, str, str]]:
    """The level, the title and the whole text of each heading's part. A line inside a fence is no heading."""
    lines, tokens = text.split("\n"), MarkdownIt().parse(text)
    heads = [
        (token.map[0], len(token.markup), tokens[n + 1].content.strip(" *:").lower())
        for n, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and not token.level and token.markup.startswith("#")
    ]
    heads = [(0, 0, ""), *heads]
    ends = [*(start for start, _, _ in heads[1:]), len(lines)]
    return [(level, title, "\n".join(lines[start:end])) for (start, level, title), end in zip(heads, ends, strict=True)]


def read_details(text: str) -> tuple[str, str]:
    """The commit message and the description in an external evaluator's `pr_details.md`."""
    found: dict[str, list[str]] = {"commit message": [], "pr description": []}
    current: list[str] = []
    for level, title, whole in sections(text):
        if level == 2 and title in found:
            current, whole = found[title], whole.partition("\n")[2]
        current.append(whole)
    message = [
        line for line in "\n".join(found["commit message"]).split("\n") if line.strip(" `") and line[:3] != "```"
    ]
    return message[0].strip(" `") if message else "", "\n".join(found["pr description"]).strip()


def _usable(summary: str) -> str:
    summary = re.sub(r" *\(#\d+\)$", "", _PREFIX.sub("", " ".join(summary.split()))).rstrip(".")
    fits = len(summary.split()) <= _MOST_WORDS and len(summary) <= _LONGEST_SUMMARY
    return summary if fits and re.search(r"\w", _VAGUE.sub("", summary)) else ""


def subject(task: Task, details: Details, files: list[str]) -> str:
    from_title = _usable(f"address {' '.join(task.title.split()[: _MOST_WORDS - 1])}")
    summary = _usable(redact(details.summary)) or from_title or f"change {files[0].rpartition('/')[2][:60]}"
    return fill(task.settings.fix.subject, {"summary": summary, "number": str(task.number)})


def _prose(text: str) -> str:
    return clean(shorten(redact(_without_claims_of_testing(text).strip()), _TEXT_CHARACTERS), keep_headings=True)


def _without_claims_of_testing(text: str) -> str:
    """Only code says what was verified."""
    kept, skipping = [], 0
    for level, title, whole in sections(text):
        skipping = level if title == "verification" else skipping if level > skipping else 0
        kept += [whole] * (not skipping)
    return "\n".join(kept)


def body(task: Task, background: FixBackground, details: Details, files: list[str], coders_summary: str = "") -> str:
    listed = "\n".join(f"- {span(path[:200])}" for path in files[:_MOST_FILES]) + "\n- …" * (len(files) > _MOST_FILES)
    own = _without_claims_of_testing(details.description)
    titles = {title for _, title, _ in sections(own)}
    context = _prose(own or details.context) or f"The issue reports: {span(task.title[:300])}"
    changes = _prose(details.changes) or f"The change touches:\n\n{listed}"
    parts = [
        _why_a_draft(background),
        *["## Context & Problem"] * ("context & problem" not in titles),
        context,
        *["## Detailed Changes", changes] * ("detailed changes" not in titles),
        _coders_words(coders_summary),
        "## Verification",
        _verification(task, details),
    ]
    # GitLab looks for closing keywords in the raw text, code included.
    return f"fixes #{task.number}\n{background.issue_url}\n\n" + closing_nothing("\n\n".join(filter(None, parts)))


def _coders_words(summary: str) -> str:
    """The summary is quoted, so that no part of it can pass for what mergemend itself says."""
    text = clean(shorten(redact(_without_claims_of_testing(summary).strip()), limits.SUMMARY_BYTES))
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
