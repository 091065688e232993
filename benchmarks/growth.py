"""How the cost of each rule and each check grows: growth.py [--size N] [--runs N] [NAME...]

Each input is merged at one size and at ten times that size, in a process of its own. The time is the processor's, git
included, and the least of --runs runs. The memory is the rise of the process's peak. Imports are left out of both.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import corpus  # noqa: F401  (It puts the tests' builders on the path.)
from support.growth import INPUTS
from support.repos import Repo

from mergemend.git.checkout import Checkout
from mergemend.git.merge import compute
from mergemend.git.repository import Repository
from mergemend.resolve import rules
from mergemend.resolve.draft import Draft
from mergemend.resolve.verifier import verify
from mergemend.settings import Settings


def resolve(path):
    """Whatever the rules leave is settled by keeping both sides, so that the checks of an agent's result run too."""
    checkout = Checkout(Path(path))
    with Repository.scratch(checkout.lender) as repository:
        draft = Draft(compute(repository, checkout.commit("pr"), checkout.commit("main")))
        rules.apply(draft, Settings())
        for file in draft.open:
            file.decision.texts |= {n: file.hunks[n].head + file.hunks[n].base for n in file.open_hunks}
            file.credit("agent")
        verify(draft.merge, draft.tree(), Settings(), [file.decision for file in draft.files])
        return sorted({who for file in draft.files for who in file.decision.by})


def processor_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def measure_here(warm_up, path):
    resolve(warm_up)
    seconds, megabytes = processor_seconds(), peak_megabytes()
    by = resolve(path)
    print(json.dumps([processor_seconds() - seconds, peak_megabytes() - megabytes, by]))


def measure(warm_up, path, runs):
    command = [sys.executable, __file__, "--measure", warm_up, path]
    return min(json.loads(subprocess.check_output(command)) for _ in range(runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(INPUTS))
    parser.add_argument("--size", type=int, default=500, help="the smaller input's number of units")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        measure_here(*given.measure)
        return
    print(f"{'input':<28}{'seconds':>16}{'ratio':>7}{'megabytes':>16}{'ratio':>7}  settled by")
    for name in given.names:
        with tempfile.TemporaryDirectory() as folder:
            sizes = (20, given.size, 10 * given.size)
            warm_up, *paths = (INPUTS[name](Repo(Path(folder, str(size))), size).path for size in sizes)
            (time, memory, _), (more_time, more_memory, by) = (measure(warm_up, path, given.runs) for path in paths)
        # A rise of less than a megabyte is lost in what the allocator already holds.
        ratio = f"{more_memory / memory:.1f}" if memory >= 1 else "-"
        times = f"{time:8.2f}{more_time:8.2f}{more_time / time:7.1f}"
        print(f"{name:<28}{times}{memory:8.1f}{more_memory:8.1f}{ratio:>7}  {', '.join(by)}", flush=True)


if __name__ == "__main__":
    main()
