"""What the CLI prints: the result on standard output, and progress on standard error."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from mergemend.outcomes import Outcome
from mergemend.results import Diagnostic, FileReport, Result, Usage
from mergemend.text.plain import count, for_terminal, one_line

if TYPE_CHECKING:
    from mergemend.hosts.execution import Execution

_RULE = "\u2500" * 72
_COLOURS = {0: "green", 1: "yellow", 2: "red", 3: "red"}


def progress(text: str) -> None:
    # A terminal that has been closed must not stop the work, or the cleaning up.
    with contextlib.suppress(OSError):
        typer.echo(for_terminal(text), err=True)


def say(text: str) -> None:
    typer.echo(for_terminal(text))


def keep_transcripts(transcripts: Iterable[bytes]) -> None:
    """Save each outside the repository, which a dry run may not touch, in a file that only the user can read."""
    for transcript in transcripts:
        with tempfile.NamedTemporaryFile(prefix="mergemend-transcript-", suffix=".json", delete=False) as file:
            file.write(transcript)
        progress(f"Transcript: {file.name}")


def emit_json(value: dict[str, Any]) -> None:
    # The escape keeps a CI runner from reading a command in the middle of the line.
    typer.echo(json.dumps({"version": 1, **value}).replace("##", "#\\u0023"))


def finish(result: Result, as_json: bool, **more: Any) -> NoReturn:
    """Print the result, and exit with its status. `more` are further keys of the JSON."""
    status = result.outcome.exit_status
    has_details = result.files or result.violations or result.summary
    if as_json:
        emit_json(asdict(result) | more)
    elif status and not has_details:
        progress(f"mergemend: {result.reason}")
    else:
        _say_outcome(result.outcome, "\n".join([result.reason, *_details(result)]))
    sys.exit(status)


def entered(state: str) -> None:
    progress(f"  \u2192 {state}")


def finish_execution(execution: "Execution", as_json: bool, hint: str = "") -> NoReturn:
    result = execution.result
    if as_json:
        inline = [{"path": each.path, "line": each.line, "body": each.body} for each in execution.inline]
        more = {"states": execution.states, "comments": execution.comments, "inline": inline}
        finish(result, as_json=True, **more, seconds=execution.seconds)
    for comment in execution.comments:
        say(f"{_RULE}\n{comment}\n{_RULE}")
    for each in execution.inline:
        say(f"{one_line(each.path)}:{each.line}\n\n{each.body}\n{_RULE}")
    _say_outcome(result.outcome, f"{execution.cause or result.reason} ({execution.seconds:.1f} s)")
    if hint:
        progress(f"\n{hint}")
    sys.exit(result.outcome.exit_status)


def _say_outcome(outcome: Outcome, text: str) -> None:
    typer.secho(f"{outcome}: ", fg=_COLOURS[outcome.exit_status], bold=True, nl=False)
    say(text)


def _details(result: Result) -> Iterator[str]:
    for file in result.files:
        yield _file(file)
    for violation in result.violations:
        yield _diagnostic("violation", violation)
    for notice in result.notices:
        yield _diagnostic("notice", notice)
    if result.summary:
        yield f"\n{result.summary}"
    if result.translation:
        yield f"\n{result.translation}"
    if result.commit and result.outcome is not Outcome.ACCEPTED:
        yield f"\ncommit {result.commit}"
    if result.commands:
        yield "\nNext:"
        yield from (f"  {command}" for command in result.commands)
    if result.usage:
        yield f"\n{_usage(result.usage)}"


def _file(file: FileReport) -> str:
    """A line that says how a file was settled, or why and where it is still open."""
    text = f"  {one_line(file.path)} ({file.kind})"
    if how := file.resolved_by or file.cause:
        text += f": {how}"
    other_rules = [name for name in file.rules if f"rule:{name}" != file.resolved_by]
    if file.resolved_by and other_rules:
        text += f" (and {', '.join(other_rules)})"
    if file.open_lines:
        where = ", ".join(str(line) for line in file.open_lines[:10])
        text += f" {len(file.open_lines)} of {count(file.hunks, 'hunk')} open, near line {where}."
    return text


def _diagnostic(label: str, diagnostic: Diagnostic) -> str:
    where = one_line(diagnostic.path)
    if diagnostic.line:
        where += f":{diagnostic.line}"
    heading = f"{label} {diagnostic.code}"
    if where:
        heading += f" in {where}"
    diff = [f"    {line}" for line in diagnostic.diff.splitlines()]
    return "\n".join([f"{heading}: {diagnostic.detail}", *diff])


def _usage(usage: Usage) -> str:
    spent = [f"{usage.seconds:.1f} s"]
    if usage.requests:
        spent = [count(usage.requests, "request"), count(usage.tokens, "token"), *spent]
    return f"{usage.model}: {', '.join(spent)}"
