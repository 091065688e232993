import json
import os
import shlex
import subprocess
import sys

from support.cli import mergemend
from support.repos import AGENT_RESULT, FOR_AGENT
from support.world import KEEP_BOTH


def test_the_demo_serves_a_live_copy_and_its_agent_sees_no_token(repo, tmp_path):
    repo.diverge(*FOR_AGENT)
    later, origin = repo.commit("later", {"new.txt": "new\n"}, ["pr"]), tmp_path / "work/origin.git"
    script = f"env > {tmp_path}/seen; git -C {repo.path} push -q {origin} later:pr" + KEEP_BOTH
    arguments = ["--repo", repo.path, "--head", "pr", "--base", "main", "--workdir", origin.parent, "--json"]
    command = [
        sys.executable,
        "-m",
        "mergemend",
        "demo",
        *arguments,
        "--agent-command",
        shlex.join(["sh", "-c", script]),
    ]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"GITHUB_TOKEN": "planted-token"})
    said = json.loads(done.stdout)
    assert (done.returncode, said["outcome"], said["states"].count("Agent")) == (0, "pushed", 1)
    assert said["commit"] in said["comments"][0]
    assert "Verify" in done.stderr
    repo.git("fetch", "-q", origin, "pr")
    assert repo.parents("FETCH_HEAD") == [later, repo.base]
    assert repo.show("FETCH_HEAD", "a.txt") == AGENT_RESULT
    assert "planted-token" not in (tmp_path / "seen").read_text() + (origin.parent / "functions.log").read_text()
    assert repo.rev("pr") == repo.head

    again = mergemend("demo", *arguments)
    assert (again.status, again["outcome"]) == (2, "usage")
    assert "exists already" in again["reason"]
