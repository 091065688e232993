"""The whole-process time of `mergemend resolve --no-model --dry-run`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import corpus

from mergemend.git.repository import initialise


def timed(*command):
    started = time.perf_counter()
    assert subprocess.run(command, capture_output=True).returncode in (0, 1)
    return time.perf_counter() - started


def resolve(folder, head, base):
    return timed(
        sys.executable, "-m", "mergemend", "resolve", base, "--head", head, "-C", folder, "--no-model", "--dry-run"
    )


def real(case):
    """In a repository that borrows the clone's objects, so that the clone is not written to."""
    with tempfile.TemporaryDirectory() as folder:
        initialise(Path(folder), case.lender)
        return resolve(folder, case.head, case.base)


if __name__ == "__main__":
    times = [real(case) for case in corpus.from_arguments(__doc__)]
    bare, median = min(timed(sys.executable, "-c", "") for _ in range(5)), corpus.percentile(times, 0.5)
    slow = corpus.percentile(times, 0.9)
    print(f"{len(times)} merges: median {median:.2f} s ({median / bare:.0f} bare Python starts), p90 {slow:.2f} s")
