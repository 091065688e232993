"""What the benchmarks share: their arguments, and the tests' builders and scripted model."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import conftest  # noqa: F401  (It cuts this process off from real AWS accounts and models.)

from mergemend.git.checkout import Checkout
from mergemend.resolve.bench import cases


def from_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--cases", type=Path, required=True)
    given = parser.parse_args()
    return cases.from_file(given.cases, [Checkout(clone) for clone in given.clones])[0]


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]
