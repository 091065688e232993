import json
import subprocess
import sys

from support.repos import BY_RULES

from mergemend.local.application import ROOT


def test_the_wheel_resolves_by_itself_and_runs_the_demo_with_its_extra(repo, tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    assert run(sys.executable, "-m", "venv", "venv")[0] == 0
    assert run("venv/bin/pip", "wheel", "-q", "--no-deps", ROOT)[0] == 0
    (wheel,) = tmp_path.glob("*.whl")
    install = ("venv/bin/pip", "install", "-q", "--no-compile", "-c", ROOT / "requirements/dev.txt")
    assert run(*install, wheel)[0] == 0
    assert run("venv/bin/mergemend", "resolve", "main", "-C", repo.diverge(*BY_RULES).checkout().path)[0] == 0
    assert '".[local]"' in run("venv/bin/mergemend", "demo")[2]
    assert run(*install, f"{wheel}[local]")[0] == 0
    assert json.loads(run("venv/bin/mergemend", "demo", "--json")[1])["outcome"] == "pushed"
