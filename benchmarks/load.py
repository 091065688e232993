"""Many runs at once on the embedded stack: exactly one push each, and no model run wasted."""

import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import corpus
from support.hosts import AwsWorld
from support.model import ModelServer
from support.repos import FOR_AGENT


def burst(world, title, threads):
    world.aws.reset()
    deliveries = [(thread, thread.delivery()) for thread in threads] * 2
    started = time.perf_counter()
    with ThreadPoolExecutor(len(deliveries)) as pool:
        answers = list(pool.map(lambda each: each[0].deliver(*each[1]).json(), deliveries))
    executions = [world.follow(run, pause=2) for run in dict.fromkeys(answer["run"] for answer in answers)]
    pulls, times = set(threads), [execution.seconds for execution in executions]
    print(f"{title}: {len(deliveries)} deliveries, {len(executions)} executions, {time.perf_counter() - started:.0f} s")
    print(f"  outcomes {dict(Counter(str(execution.result.outcome) for execution in executions))}")
    pushes, comments = sum(len(each.pushes) for each in pulls), sum(len(each.replies) for each in pulls)
    print(f"  pushes {pushes}, agent runs {world.agent_runs}, comments {comments}")
    print(f"  seconds a run: median {corpus.percentile(times, 0.5):.0f}, most {max(times):.0f}")
    assert all(len(each.pushes) == 1 for each in pulls)
    assert world.agent_runs == len(pulls)
    assert comments == len(executions) == len(threads)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        world = AwsWorld(Path(folder), ModelServer())
        try:
            world.reset()
            # Two cores cannot start a hundred functions within the ten seconds that the webhook has on AWS.
            world.cloud.functions[world.stack.application.physical("WebhookFunction")].seconds = 120
            burst(world, "50 pull requests", [world.pull(FOR_AGENT) for _ in range(50)])
            burst(world, "10 requests on one", [world.pull(FOR_AGENT)] * 10)
        finally:
            world.close()
