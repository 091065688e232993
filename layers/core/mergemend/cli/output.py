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
from mergemend.results import Diagnostic, Result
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
    """Outside the repository, which a dry run may not touch, and readable by the user alone."""
    for transcript in transcripts:
        with tempfile.NamedTemporaryFile(prefix="mergemend-transcript-", suffix=".json", delete=False) as file:
            file.write(transcript)
        progress(f"Transcript: {file.name}")


def emit_json(value: dict[str, Any]) -> None:
    # The escape keeps a CI runner from reading a command in the middle of the line.
    typer.echo(json.dumps({"version": 1, **value}).replace("##", "#\\u0023"))


def finish(result: Result, as_json: bool, **more: Any) -> NoReturn:
    status = result.outcome.exit_status
    if as_json:
        emit_json(asdict(result) | more)
    elif status and not (result.files or result.violations or result.summary):
        progress(f"mergemend: {result.reason}")
    else:
        typer.secho(f"{result.outcome}: ", fg=_COLOURS[status], bold=True, nl=False)
        say("\n".join([result.reason, *_details(result)]))
    sys.exit(status)


def entered(state: str) -> None:
    progress(f"  \u2192 {state}")


def finish_execution(execution: "Execution", as_json: bool, hint: str = "") -> NoReturn:
    result = execution.result
    if as_json:
        inline = [{"path": each.path, "line": each.line, "body": each.body} for each in execution.inline]
        posted = {"comments": execution.comments, "inline": inline}
        finish(result, True, states=execution.states, **posted, seconds=execution.seconds)
    for comment in execution.comments:
        say(f"{_RULE}\n{comment}\n{_RULE}")
    for each in execution.inline:
        say(f"{one_line(each.path)}:{each.line}\n\n{each.body}\n{_RULE}")
    status = result.outcome.exit_status
    typer.secho(f"{result.outcome}: ", fg=_COLOURS[status], bold=True, nl=False)
    say(f"{execution.cause or result.reason} ({execution.seconds:.1f} s)")
    if hint:
        progress(f"\n{hint}")
    sys.exit(status)


def _details(result: Result) -> Iterator[str]:
    for file in result.files:
        how = file.resolved_by or file.cause
        others = [name for name in file.rules if f"rule:{name}" != how]
        where = ", ".join(map(str, file.open_lines[:10]))
        yield (
            f"  {one_line(file.path)} ({file.kind})"
            + (f": {how}" if how else "")
            + (f" (and {', '.join(others)})" if others and file.resolved_by else "")
            + (f" {len(file.open_lines)} of {count(file.hunks, 'hunk')} open, near line {where}." if where else "")
        )
    for label, diagnostics in (("violation", result.violations), ("notice", result.notices)):
        yield from (_diagnostic(label, diagnostic) for diagnostic in diagnostics)
    yield from ("\n" + text for text in (result.summary, result.translation) if text)
    if result.commit and result.outcome is not Outcome.ACCEPTED:
        yield f"\ncommit {result.commit}"
    if result.commands:
        yield "\nNext:\n" + "\n".join(f"  {command}" for command in result.commands)
    if usage := result.usage:
        spent = f"{count(usage.requests, 'request')}, {count(usage.tokens, 'token')}, " if usage.requests else ""
        yield f"\n{usage.model}: {spent}{usage.seconds:.1f} s"


def _diagnostic(label: str, diagnostic: Diagnostic) -> str:
    where = one_line(diagnostic.path) + (f":{diagnostic.line}" if diagnostic.line else "")
    diff = "".join(f"\n    {line}" for line in diagnostic.diff.splitlines())
    return f"{label} {diagnostic.code}{' in ' + where if where else ''}: {diagnostic.detail}{diff}"
