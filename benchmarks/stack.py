"""What each of the caches in `local/engine.py` saves of a run on the embedded stack. The settings take turns."""

import random
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from unittest import mock

import corpus  # noqa: F401  (It makes the tests' helpers importable.)
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
from moto.stepfunctions.parser.asl.parse.asl_parser import AmazonStateLanguageParser
from support.hosts import AwsWorld
from support.model import ModelServer

ROUNDS = 45


def seconds(world, undoings):
    thread = world.pull()
    with ExitStack() as stack:
        for undoing in undoings:
            stack.enter_context(undoing)
        started = time.perf_counter()
        assert thread.ask().outcome == "pushed"
        return time.perf_counter() - started


if __name__ == "__main__":
    # Starting the stack replaces these two, so moto's own are read first.
    clients = mock.patch.object(lambda_eval_utils, "boto_client_for", lambda_eval_utils.boto_client_for)
    trees = mock.patch.object(AmazonStateLanguageParser, "parse", staticmethod(AmazonStateLanguageParser.parse))
    with tempfile.TemporaryDirectory() as folder, closing(AwsWorld(Path(folder), ModelServer())) as world:
        settings = {
            "with both caches": [],
            "without clients": [clients],
            "without syntax trees": [trees],
            "without either": [clients, trees],
        }
        seconds(world, [])
        taken = {name: [] for name in settings}
        for seed in range(ROUNDS):
            for name in random.Random(seed).sample(list(settings), len(settings)):
                taken[name].append(seconds(world, settings[name]))
    for name, times in taken.items():
        ratio = statistics.median(one / usual for one, usual in zip(times, taken["with both caches"], strict=True))
        print(f"{name:22}{statistics.median(times):5.2f} s{ratio:6.2f}x")
