"""The last stage of every run: free what it holds, and say whether it needs an operator."""

from mergemend.chain import endings
from mergemend.chain.run import Run
from mergemend.chain.table import Table
from mergemend.chain.telemetry import measure
from mergemend.outcomes import Outcome


def unlock(run: Run) -> None:
    Table(run.id).release_all(pushed=run.outcome is Outcome.PUSHED)
    endings.settle(run)
    if "report" in run.crash:
        measure("Runs", outcome=str(run.outcome))
        measure("Unanswered")
    run.failure = endings.advice(run)
