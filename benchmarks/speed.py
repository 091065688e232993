"""The chain against the plain two-job way, on one server in one run: time, bytes and memory. Linux only.

With no clone, it generates a repository of 100,000 files.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import corpus
from support.model import ModelServer, take
from support.repos import FOR_AGENT, Repo

from mergemend.agent.config import AgentConfig
from mergemend.git.checkout import Checkout
from mergemend.local import demo
from mergemend.local.forge.state import Token
from mergemend.local.worker import PRELOADED

# Keeps the head's side of every hunk. Both sides together would often not parse, and the run would end before its push.
KEEP_HEAD = """
for f in $(git diff --name-only --diff-filter=U); do
  sed -i '/^=======/,/^>>>>>>>/d; /^<<<<<<</d' "$f"; git add "$f"
done
echo 'The head is kept.' > "$MERGEMEND_OUTPUT/summary.md"
"""
AGENTS = {"external": AgentConfig(command=("sh", "-c", KEEP_HEAD)), "built-in": AgentConfig(model="openai:scripted")}
BASELINE = f"""
git clone -q -b pr "$URL" first; cd first
git merge -q origin/main >/dev/null || true
{KEEP_HEAD}
git commit -qm merge; git bundle create -q ../merge.bundle HEAD ^origin/pr ^origin/main; cd ..
git clone -q -b pr "$URL" second; cd second
git fetch -q ../merge.bundle HEAD
git diff --name-only HEAD FETCH_HEAD >/dev/null
git push -q origin FETCH_HEAD:refs/heads/baseline
"""


def resident(pid):
    """Bytes of a process and all its descendants, with shared pages counted in each."""
    with contextlib.suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = [
            child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
        ]
        return own + sum(map(resident, children))
    return 0


@contextlib.contextmanager
def peaks(stack):
    found, done = defaultdict(int), threading.Event()

    def sample():
        while not done.wait(0.02):
            for fork in stack.cloud.forks:
                found[fork.stage] = max(found[fork.stage], resident(fork.pid))

    threading.Thread(target=sample, daemon=True).start()
    yield found
    done.set()


def generated(folder):
    files = {f"d{n // 100}/f{n}.txt": f"file {n}\n" * 20 for n in range(100_000)}
    return Repo(folder, bare=True).diverge(FOR_AGENT[0] | files, *FOR_AGENT[1:]).path, "pr", "main"


def compare(folder, clone, head, base, agent):
    checkout = Checkout(clone)
    title = demo.make_origin(folder / "origin.git", demo.Source(checkout, checkout.commit(head), checkout.commit(base)))
    # As a forge keeps it: one pack of what the branches reach, with a bitmap. git writes none beside a partial clone's
    # packs, and the plain way would look slower than it is.
    for marker in folder.glob("origin.git/objects/pack/*.promisor"):
        marker.unlink()
    subprocess.run(["git", "repack", "-adbq"], cwd=folder / "origin.git", check=True)
    with demo.started(folder, agent) as running:
        project = running.project
        token = running.forge.grant(Token(running.forge.user(demo.MAINTAINER), scopes=("repo", "workflow")))
        url = running.forge.url.replace("//", f"//x:{token.value}@")
        who = {f"GIT_{role}_{key}": "baseline" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
        variables = (
            os.environ
            | who
            | {"URL": f"{url}/{project.name}.git", "HOME": str(folder), "MERGEMEND_OUTPUT": str(folder)}
        )
        started = time.perf_counter()
        subprocess.run(["sh", "-ec", BASELINE], cwd=folder, env=variables, check=True)
        plain_seconds, plain_bytes, project.bytes_sent = time.perf_counter() - started, project.bytes_sent, 0
        pull = project.open_pull(running.forge.user("author"), title, "pr")
        with peaks(running.deployment) as memory:
            execution = running.comment(pull, "@mergemend /resolve", None)
    if execution.result.outcome != "pushed":
        sys.exit(f"There is nothing to compare: the run ended {execution.result.outcome}. {execution.result.reason}")
    taken, sent = execution.seconds, project.bytes_sent
    print(f"Pushed in {taken:.1f} s against {plain_seconds:.1f} s: {plain_seconds / taken:.1f}x")
    by_state = state_seconds(execution.history)
    if "Agent" in by_state:
        # Here the task is a fork of a process that has its imports. On AWS every task pays for them.
        cold = import_time(", ".join(PRELOADED["command" if agent.command else "model"]))
        print(f"With the task's imports, {taken + cold:.1f} s: {plain_seconds / (taken + cold):.1f}x")
    print(f"{sent / 1e6:.1f} MB against {plain_bytes / 1e6:.0f} MB: 1/{plain_bytes / sent:.1f}")
    for state, seconds in by_state.items():
        if state.lower() in memory:
            print(f"  {state:10}{seconds:6.2f} s{memory[state.lower()] / 2**20:6.0f} MB")


def state_seconds(history):
    entries = [event for event in history if "stateEnteredEventDetails" in event]
    seconds = defaultdict(float)
    for entry, following in pairwise([*entries, history[-1]]):
        name = entry["stateEnteredEventDetails"]["name"]
        seconds[name] += (following["timestamp"] - entry["timestamp"]).total_seconds()
    return seconds


def import_time(modules):
    code = f"import time; t = time.perf_counter(); import {modules}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="*", metavar="CLONE HEAD BASE")
    parser.add_argument("--agent", choices=AGENTS, default="built-in", help="for what the rules leave")
    given = parser.parse_args()
    model = ModelServer()
    model.resolver = [take("head")]
    os.environ.update(model.environment)
    pairs = [
        (import_time("mergemend.hosts.aws.webhook"), import_time("boto3, aws_lambda_powertools")) for _ in range(15)
    ]
    own, floor = (corpus.percentile(each, 0.5) for each in zip(*pairs, strict=True))
    print(f"The webhook imports in {own * 1000:.0f} ms against {floor * 1000:.0f} ms: {own / floor:.2f}x")
    with tempfile.TemporaryDirectory() as name:
        clone, head, base = given.case or generated(Path(name, "source"))
        compare(Path(name), Path(clone), head, base, AGENTS[given.agent])
