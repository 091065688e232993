"""`mergemend run` on the process host: what it loads, what it opens, and what its workers are given."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import laptop
from support.processes import is_gone

pytestmark = pytest.mark.hosts("process")

# The command line, in a Python that refuses to bind a socket, and that has none of the modules that it is given.
# It prints the environment of each worker that it starts.
GUARDED = """
import os, signal, sys
# A shell ignores it for a job in the background, and so for the tests that such a job runs.
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
def guard(event, arguments):
    # urllib3 binds a socket that never listens, to learn whether the machine has IPv6.
    if event == "socket.bind" and arguments[1] != ("::1", 0):
        raise SystemExit(f"bound {arguments[1]}")
    if event == "subprocess.Popen" and "mergemend.hosts.process.worker" in arguments[1]:
        print("A worker has", arguments[3] or os.environ, file=sys.stderr)
sys.addaudithook(guard)
from mergemend.cli.main import main
main()
"""
AWS = "moto flask werkzeug boto3 botocore aws_lambda_powertools"
PARSERS = "tree_sitter yaml pydantic_ai"


def start(world, arguments, tmp_path):
    (tmp_path / "tmp").mkdir()
    environment = laptop.environment(world) | {"TMPDIR": str(tmp_path / "tmp")}
    command = [sys.executable, "-c", GUARDED, f"{AWS} {PARSERS}", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=environment, **pipes), environment["GITHUB_TOKEN"]


def left_behind(tmp_path):
    return [path.name.rpartition("-")[0] for path in (tmp_path / "tmp").iterdir()]


@pytest.mark.parametrize("command", laptop.OUTCOMES)
def test_the_process_with_the_token_opens_no_port_and_loads_no_aws_and_no_parser(world, tmp_path, command):
    thread, arguments = laptop.scenario(world, command, f"env > {tmp_path}/seen")
    process, token = start(world, arguments, tmp_path)
    out, err = process.communicate(timeout=120)
    assert (process.returncode, json.loads(out)["outcome"]) == (0, laptop.OUTCOMES[command]), err
    assert json.loads(out)["comments"] == thread.replies
    assert err.count("A worker has") == 2
    assert token not in (tmp_path / "seen").read_text() + out + err
    assert left_behind(tmp_path) == ["mergemend-transcript"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_agent_and_pushes_nothing(world, tmp_path, number):
    pids = tmp_path / "pids"
    thread, arguments = laptop.scenario(
        world, "resolve", f"echo $$ $PPID > {pids}.new; mv {pids}.new {pids}; sleep 600"
    )
    process, _token = start(world, arguments, tmp_path)
    for _ in range(1_200):
        if pids.exists() or process.poll() is not None:
            break
        time.sleep(0.05)
    os.kill(process.pid, number)
    _out, err = process.communicate(timeout=60)
    assert all(is_gone(int(pid)) for pid in pids.read_text().split())
    assert (thread.pushes, "Traceback" in err) == ([], False)
    if number != signal.SIGKILL:
        assert (process.returncode, left_behind(tmp_path)) == (128 + number, ["mergemend-transcript"])
        assert "head five" in Path(err.rpartition("Transcript: ")[2].strip()).read_text()


def test_a_worker_that_dies_is_started_again(world):
    thread = world.pull()
    world.before("verify", world.kill_the_parser)
    assert thread.ask().outcome == "pushed"
