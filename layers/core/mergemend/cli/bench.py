"""`mergemend bench`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mergemend.cli import options, output
from mergemend.git.checkout import Checkout
from mergemend.git.process import require_git
from mergemend.outcomes import Outcome, Stop
from mergemend.results import Result
from mergemend.text.plain import count

_LEVELS = ("exact", "white_space_aside", "line_order_aside")


def bench(
    directories: Annotated[list[Path], Argument(metavar="DIR...", help="Repositories. They are only read.")],
    cases_file: Annotated[
        Path | None,
        Option("--cases", metavar="FILE", help="JSON lines with merge, head and base. Default: all history."),
    ] = None,
    model: options.Model = None,
    no_model: options.NoModel = False,
    agent_command: options.AgentCommand = None,
    evaluator_command: options.EvaluatorCommand = None,
    agent_env: options.AgentEnv = None,
    as_json: options.Json = False,
) -> None:
    """Replay past conflicted merges, and compare with what people committed."""
    from concurrent.futures import ProcessPoolExecutor

    from rich.console import Console
    from rich.progress import track

    from mergemend.resolve.bench import cases, figures, replay

    config = options.agent_config(model, no_model, agent_command, evaluator_command, agent_env)
    require_git()
    checkouts = [Checkout(directory) for directory in directories]
    if cases_file:
        found, missing = cases.from_file(cases_file, checkouts)
        if not found:
            raise Stop(Outcome.USAGE, "None of the cases is in these repositories. Do they have their pull refs?")
    else:
        found = [case for checkout in checkouts for case in cases.from_history(checkout)]
        missing = 0
    # One at a time with an agent, whose server has rate limits.
    pool = ProcessPoolExecutor(1 if config.enabled else None)
    try:
        replayed = pool.map(partial(replay.replay, config=config), found)
        with_progress = track(replayed, "Replaying", len(found), console=Console(stderr=True))
        scores = [score for score in with_progress if score]
    finally:
        pool.shutdown(cancel_futures=True)
    totals = figures.figures(scores) | {"missing": missing}
    outcome = Outcome.RESOLVED if scores else Outcome.NO_CONFLICT
    reason = f"Replayed {count(len(scores), 'conflicted merge')}."
    if missing:
        reason += f" {count(missing, 'case')} not found in these repositories."
    broken = [score for score in scores if score.outcome in ("crashed", Outcome.INFRA)]
    if broken:
        outcome = Outcome.INFRA
        reason += f" {len(broken)} failed to run, such as {broken[0].merge[:10]}: {broken[0].reason}"
    if scores and not as_json:
        _print_table(totals)
        _print_summary(totals)
    output.finish(Result(outcome, reason), as_json, **totals)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "-"


def _listed(counts: dict[str, int]) -> str:
    """The names with their counts, the commonest first."""
    return ", ".join(f"{name} {n}" for name, n in Counter(counts).most_common()) or "none"


def _print_table(totals: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table("", box=box.SIMPLE_HEAD, caption="The last three are shares of what was settled.")
    for title in ("all", "settled", "share", "exact", "white space aside", "line order aside"):
        table.add_column(title, justify="right")
    for title, rows in (
        ("", {"merges": totals["merges"]}),
        ("files, by rule", totals["by_rule"]),
        ("files, by class", totals["by_class"]),
    ):
        if title:
            table.add_row(title, style="bold")
        for name, row in rows.items():
            agreeing = (_share(row[level], row["settled"]) for level in _LEVELS)
            table.add_row(name, str(row["total"]), str(row["settled"]), _share(row["settled"], row["total"]), *agreeing)
        table.add_section()
    Console().print(table)


def _print_summary(totals: dict[str, Any]) -> None:
    people, seconds = totals["people"], totals["seconds"]
    outcomes = _listed(totals["outcomes"])
    output.say(f"Outcomes: {outcomes}. With a regenerate notice, counted apart: {totals['regenerate']}.")
    accepted = _share(people["accepted"], people["total"])
    output.say(f"The verifier accepts {people['accepted']} of the people's merges ({accepted}).")
    output.say(f"  Refusals: {_listed(people['violations'])}.\n  Notices: {_listed(people['notices'])}.")
    output.say(f"Seconds a merge: median {seconds['median']:.2f}, p90 {seconds['p90']:.2f}, most {seconds['max']:.2f}.")
    if totals["requests"]:
        output.say(f"Model: {count(totals['requests'], 'request')}, {count(totals['tokens'], 'token')}.")
