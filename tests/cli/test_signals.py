"""A signal ends the agent, removes the scratch folders, and leaves no write halfway."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support.checkouts import KEEP_BOTH, MIXED, agent, everything, having, smudge_with, status
from support.processes import is_gone
from support.repos import BY_RULES, FOR_AGENT


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "t").mkdir()
    return tmp_path / "t"


@pytest.fixture
def pipe(tmp_path):
    """Reading it waits until a child writes to it."""
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


@contextmanager
def started(scratch, *arguments, ignoring=None):
    def set_signals():
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN if number == ignoring else signal.SIG_DFL)

    command, environment = [sys.executable, "-m", "mergemend", *arguments], os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, start_new_session=True, preexec_fn=set_signals) as process:
        try:
            yield process
        finally:
            process.kill()


def folders(scratch):
    return [path for path in scratch.iterdir() if path.is_dir()]


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_agent_with_its_children(repo, scratch, pipe, number):
    before = everything(repo.diverge(*MIXED).checkout())
    with started(scratch, "resolve", "main", "-C", repo.path, *agent(f"sleep 60 & echo $! > {pipe}; wait")) as process:
        child = int(pipe.read_text())
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    assert (is_gone(child), folders(scratch), everything(repo)) == (True, [], before)


def test_under_nohup_a_hangup_changes_nothing(repo, scratch):
    repo.diverge(*MIXED).checkout()
    flags = agent(f"kill -HUP $PPID; {KEEP_BOTH}")
    with started(scratch, "resolve", "main", "-C", repo.path, *flags, ignoring=signal.SIGHUP) as process:
        assert process.wait(30) == 0
    assert repo.parents("pr") == [repo.head, repo.base]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_hangup_ends_the_agent_of_bench_and_no_other_starts(repo, scratch, pipe, send):
    repo.diverge(*FOR_AGENT)
    for n in range(3):
        repo.commit(f"merged-{n}", {"a.txt": f"{n}\n"}, ["pr", "main"])
    with started(scratch, "bench", repo.path, *agent(f"sleep 60 & echo $! > {pipe}; wait")) as process:
        child = int(pipe.read_text())
        send(process.pid, signal.SIGHUP)
        assert process.wait(30) == 128 + signal.SIGHUP
    assert (is_gone(child), folders(scratch)) == (True, [])


@pytest.mark.parametrize(("send", "is_merged"), [(os.kill, True), (os.killpg, False)])
def test_a_write_is_finished_or_undone(repo, scratch, pipe, send, is_merged):
    repo.diverge(*having(BY_RULES, base={"z.bin": "pointer\n"})).checkout()
    go_on = pipe.with_name("go-on")
    smudge_with(repo, "*.bin", f"echo > {pipe}; until [ -e {go_on} ]; do sleep 0.05; done; cat")
    with started(scratch, "resolve", "main", "-C", repo.path) as process:
        pipe.read_text()
        send(process.pid, signal.SIGHUP)
        go_on.touch()
        assert process.wait(30) == 128 + signal.SIGHUP
    assert (repo.rev("pr") != repo.head, (repo.path / "z.bin").exists(), status(repo)) == (is_merged, is_merged, "")
    assert not (repo.path / ".git/index.lock").exists()
