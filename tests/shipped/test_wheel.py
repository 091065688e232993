import json
import subprocess
import sys

import pytest
from support import laptop
from support.repos import BY_RULES

from mergemend.local.application import ROOT


@pytest.mark.hosts("process")
def test_the_wheel_resolves_and_runs_by_itself_and_runs_the_demo_with_its_extra(world, repo, tmp_path):
    def run(*command, environment=None):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    assert run(sys.executable, "-m", "venv", "venv")[0] == 0
    assert run("venv/bin/pip", "wheel", "-q", "--no-deps", ROOT)[0] == 0
    (wheel,) = tmp_path.glob("*.whl")
    install = ("venv/bin/pip", "install", "-q", "--no-compile", "-c", ROOT / "requirements/dev.txt")
    assert run(*install, wheel)[0] == 0
    assert run("venv/bin/mergemend", "resolve", "main", "-C", repo.diverge(*BY_RULES).checkout().path)[0] == 0
    for command, outcome in laptop.OUTCOMES.items():
        _thread, arguments = laptop.scenario(world, command)
        assert (
            json.loads(run("venv/bin/mergemend", *arguments, environment=laptop.environment(world))[1])["outcome"]
            == outcome
        )
    assert '".[local]"' in run("venv/bin/mergemend", "demo")[2]
    assert run(*install, f"{wheel}[local]")[0] == 0
    assert json.loads(run("venv/bin/mergemend", "demo", "--json")[1])["outcome"] == "pushed"
