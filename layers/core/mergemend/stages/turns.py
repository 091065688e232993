"""Taking turns: one writer for a pull request, and only so many model runs."""

from dataclasses import replace

from mergemend.chain.run import Run
from mergemend.chain.services import Leases, Services
from mergemend.chain.states import State
from mergemend.outcomes import Outcome, Stop

# For both waits together. With the agent's hour, it leaves the execution well inside its timeout.
_LONGEST_WAIT_SECONDS = 75 * 60
_LONGEST_NAP_SECONDS = 30


def lock(run: Run, services: Services) -> State:
    _require_not_paused(services.leases)
    kind = "issue" if run.request.on_issue else "pull"
    for name in (f"{kind}/{run.request.number}", *run.further_locks):
        last_push = services.leases.acquire(f"lock#{run.admission.repository_id}#{name}")
        if last_push is None:
            _wait(run, "Another run has been working on this pull request")
            return State.LOCK
        run.turn = replace(run.turn, last_push=last_push)
    return State.PREPARE


def reserve(run: Run, services: Services) -> State:
    """Count a model run against the repository's day, and take one of the agent's tasks."""
    leases, policy = services.leases, services.policy
    _require_not_paused(leases)
    if not leases.count_once(f"day#{run.admission.repository_id}#{run.started.date()}", policy.max_daily_model_runs):
        reason = f"This repository has used its {policy.max_daily_model_runs} model runs for today (UTC)."
        raise Stop(Outcome.UNSUPPORTED, f"{reason} Ask tomorrow, or have the operator raise `MaxDailyModelRuns`.")
    for slot in range(policy.max_tasks):
        if leases.acquire(f"task#{slot}") is not None:
            return State.DISPATCH
    _wait(run, f"All {policy.max_tasks} agent tasks have been busy")
    return State.RESERVE


def unlock(run: Run, services: Services) -> State:
    """Free all that the run holds, and count the run if Report could not."""
    services.leases.release_all(pushed=run.outcome is Outcome.PUSHED)
    if State.REPORT in run.crash:
        services.telemetry.measure("Runs", outcome=str(run.outcome))
        services.telemetry.measure("Unanswered")
    return State.DONE


def _require_not_paused(leases: Leases) -> None:
    if leases.is_paused():
        raise Stop(Outcome.UNSUPPORTED, "The operator has paused mergemend. Ask again once it is resumed.")


def _wait(run: Run, why: str) -> None:
    """Set how long the host waits before it enters the same state again."""
    waited = run.turn.waited
    if waited >= _LONGEST_WAIT_SECONDS:
        raise Stop(Outcome.INFRA, f"{why} for {waited // 60} minutes, so this run gave up waiting.")
    nap = min(1 + waited // 4, _LONGEST_NAP_SECONDS)
    run.turn = replace(run.turn, wait=nap, waited=waited + nap)
