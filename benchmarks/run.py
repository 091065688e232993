"""The whole-process time of `mergemend run resolve` on a conflict that the rules settle, against another checkout's."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import corpus  # noqa: F401  (It makes the tests' helpers importable.)
from support import laptop
from support.hosts import ProcessWorld
from support.model import ModelServer

PAIRS = 9


def seconds(world, checkout):
    thread = world.pull()
    command = [sys.executable, "-m", "mergemend", "run", "resolve", thread.url, "--no-model", "--json"]
    # Both checkouts get their bytecode in the same place, as an installed package has it.
    variables = {"PYTHONPATH": str(checkout / "layers/core"), "PYTHONPYCACHEPREFIX": str(world.folder / "bytecode")}
    started = time.perf_counter()
    done = subprocess.run(command, env=laptop.environment(world) | variables, capture_output=True, check=True)
    taken = time.perf_counter() - started
    assert thread.pushes == [json.loads(done.stdout)["commit"]]
    return taken


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout of another commit")
    checkouts = Path(__file__).resolve().parents[1], parser.parse_args().other.resolve()
    with tempfile.TemporaryDirectory() as folder, closing(ProcessWorld(Path(folder), ModelServer())) as world:
        _warming, *pairs = [[seconds(world, checkout) for checkout in checkouts] for _ in range(1 + PAIRS)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    ratios = sorted(one / other for one, other in pairs)
    print(f"medians of {PAIRS} pairs: {ours:.2f} s here, {theirs:.2f} s there")
    print(f"ratio {statistics.median(ratios):.2f}, from {ratios[0]:.2f} to {ratios[-1]:.2f}")
