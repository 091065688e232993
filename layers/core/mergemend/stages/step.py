"""One step of a run, which is all that a host needs to call."""

from mergemend.chain import endings
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import TERMS, State
from mergemend.outcomes import Stop
from mergemend.stages import table


def step(given: Run, state: State, services: Services) -> tuple[Run, State]:
    """Run a state's stage, and return the run as it left it and the state that is next.

    The given run is not changed, so a host can try again with it after a crash.
    """
    before = given.model_copy(update={"ending": given.ending or endings.after_crash(given)})
    run = before.model_copy()
    row = table.row(run.command, state)
    try:
        following = row.stage(run, services)
    except Stop as stop:
        if State.CONCLUDE not in row.goes_to:
            raise
        _require_own_writes(state, before, run)
        # What follows an ending, such as keeping the commit, cannot change it.
        if not run.ending:
            run.end(stop.outcome, stop.reason)
        return run, State.CONCLUDE
    _require_own_writes(state, before, run)
    if following not in row.goes_to:
        raise RuntimeError(f"the table has no way from {state} to {following}")
    return run, following


def _require_own_writes(state: State, before: Run, after: Run) -> None:
    changed = {name for name in Run.model_fields if getattr(before, name) != getattr(after, name)}
    if forbidden := changed.difference(TERMS[state].writes.split()):
        raise RuntimeError(f"{state} may not write {', '.join(sorted(forbidden))}")
