import json
import os
import shlex
import subprocess
import sys

import pytest
from support.cli import mergemend
from support.repos import AGENT_RESULT, FOR_AGENT, numbered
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


@pytest.mark.parametrize("as_json", [False, True])
def test_the_demo_shows_inline_findings_with_their_place(repo, as_json):
    repo.diverge({}, {"a.txt": numbered()}, {})
    reasons = ["The name is not escaped.", "The email is not escaped."]
    findings = [{"severity": "critical", "path": "a.txt", "line": 5, "reason": reason} for reason in reasons]
    script = f"echo '{json.dumps({'findings': findings})}' > $MERGEMEND_OUTPUT/review.json"
    arguments = ["--repo", repo.path, "--head", "pr", "--base", "main", "--comment", "@mergemend /review"]
    arguments += ["--agent-command", shlex.join(["sh", "-c", script]), *(["--json"] if as_json else [])]
    done = subprocess.run([sys.executable, "-m", "mergemend", "demo", *arguments], capture_output=True, text=True)
    bodies = [f"**Critical**\n\n{reason}" for reason in reasons]
    if as_json:
        assert json.loads(done.stdout)["inline"] == [{"path": "a.txt", "line": 5, "body": body} for body in bodies]
    else:
        assert [done.stdout.count(f"\na.txt:5\n\n{body}\n") for body in bodies] == [1, 1]
