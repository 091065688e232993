"""The whole-process time of `mergemend resolve --no-model --dry-run`, and how it grows with a file."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import corpus
from support.repos import Repo, one_file

from mergemend.git.repository import initialise

LINES = {
    "notes.txt": lambda n, mark: f"line {n} {mark}\n",
    "module.py": lambda n, mark: f"value_{n} = f({n}, '{mark}')\n",
    "data.toml": lambda n, mark: f"key_{n} = '{mark}'\n",
    "CHANGELOG.md": lambda n, mark: f"- entry {n} {mark}\n",
}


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


def generated(name, total, hunks):
    def text(mark, offset):
        return "".join(LINES[name](n, mark if n % (total // hunks) == offset else "old") for n in range(total))

    with tempfile.TemporaryDirectory() as folder:
        Repo(Path(folder), bare=True).diverge(*one_file(name, text("old", 0), text("head", 3), text("base", 4)))
        return min(resolve(folder, "pr", "main") for _ in range(2))


if __name__ == "__main__":
    times = [real(case) for case in corpus.from_arguments(__doc__)]
    bare, median = min(timed(sys.executable, "-c", "") for _ in range(5)), corpus.percentile(times, 0.5)
    slow = corpus.percentile(times, 0.9)
    print(f"{len(times)} merges: median {median:.2f} s ({median / bare:.0f} bare Python starts), p90 {slow:.2f} s")
    for name in LINES:
        small, long, dense = (
            generated(name, 10_000, 500),
            generated(name, 100_000, 500),
            generated(name, 100_000, 5_000),
        )
        print(f"{name}: {small:.2f} s; 10x the lines {long / small:.1f}x; and 10x the hunks {dense / small:.1f}x")
