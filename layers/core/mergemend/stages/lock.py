"""Waiting for a turn: one writer for a pull request, and only so many model runs."""

from mergemend.chain.environment import Environment
from mergemend.chain.run import Run
from mergemend.chain.table import Table
from mergemend.outcomes import Outcome, Stop

# For both waits together. With the agent's hour, it leaves the execution well inside its timeout.
_LONGEST_WAIT_SECONDS = 75 * 60
_LONGEST_NAP_SECONDS = 30


class _Caps(Environment):
    max_tasks: int
    max_daily_model_runs: int


def lock(run: Run) -> None:
    table = Table(run.id)
    if table.is_paused():
        raise Stop(Outcome.UNSUPPORTED, "The operator has paused mergemend. Ask again once it is resumed.")
    if run.next in ("warn", "reserve"):
        _reserve_model_run(run, table)
        return
    for name in run.locks:
        last_push = table.acquire(f"lock#{run.repository_id}#{name}")
        if last_push is None:
            _wait(run, "Another run has been working on this pull request")
            return
        run.last_push = last_push
    run.next, run.wait = "prepare", 0


def _reserve_model_run(run: Run, table: Table) -> None:
    caps = _Caps.read()
    if not table.count_once(f"day#{run.repository_id}#{run.started.date()}", caps.max_daily_model_runs):
        reason = f"This repository has used its {caps.max_daily_model_runs} model runs for today (UTC)."
        raise Stop(Outcome.UNSUPPORTED, f"{reason} Ask tomorrow, or have the operator raise `MaxDailyModelRuns`.")
    if any(table.acquire(f"task#{slot}") is not None for slot in range(caps.max_tasks)):
        run.next, run.wait = "dispatch", 0
    else:
        _wait(run, f"All {caps.max_tasks} agent tasks have been busy")


def _wait(run: Run, why: str) -> None:
    if run.waited >= _LONGEST_WAIT_SECONDS:
        raise Stop(Outcome.INFRA, f"{why} for {run.waited // 60} minutes, so this run gave up waiting.")
    run.wait = min(1 + run.waited // 4, _LONGEST_NAP_SECONDS)
    run.waited += run.wait
