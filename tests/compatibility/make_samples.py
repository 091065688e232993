"""Freezes what this commit stores, by running it on the embedded stack. No test run collects this file.

SAMPLES=tests/compatibility/v2 .venv/bin/pytest tests/compatibility/make_samples.py
"""

import json
import os
import re
from pathlib import Path

import pytest
from support.model import call, resolve
from support.repos import BY_RULES, FOR_AGENT, numbered, one_file

from mergemend import settings
from mergemend.forges import secret
from mergemend.text import markers

pytestmark = pytest.mark.hosts("aws")

# Every key, and none at its default, so that a key which is no longer read cannot pass unnoticed.
SETTINGS = """version = 1

[rules]
reuse = false
squash = false
union = false
lockfile = false
changelog = false
version = false
whitespace = false
contains = false
imports = false
superseded = false
keyed = false
neighbours = false

[paths]
protected = ["deploy/"]
generated = ["*.pb.go"]

[resolve]
lockfiles = "take-base"
authors = "rules"
subject = "Merge {base} into {head} for {number}"

[review]
approve = true

[fix]
setup = "touch prepared"
checks = ["test -e prepared"]
check_seconds = 60
rounds = 2
max_lines = 100
subject = "Fix {number}: {summary}"

[agent]
instructions = "Keep lines short."
evaluator = false
rounds = 2
second_language = "Chinese"

[commit]
sign = true
sign_off = true
name_requester = true

[budget]
requests = 10
tokens = 500000
seconds = 900
"""
SIGNER = {"key": "the signer's key", "name": "signer", "email": "signer@example.com"}
SECRETS = {
    "app": {"github": {"app_id": "123", "private_key": "the App's key"}},
    "token": {"github": {"token": "the GitHub token"}},
    "gitlab": {"gitlab": {"token": "the GitLab token"}},
    "everything": {
        "github": {
            "app_id": "123",
            "private_key": "the App's key",
            "token": "the GitHub token",
            "fork_token": "the token for forks",
            "signer": SIGNER,
        },
        "gitlab": {"token": "the GitLab token", "signer": SIGNER},
    },
}


def save(name, content):
    path = Path(os.environ["SAMPLES"], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, bytes):
        content = json.dumps(content, indent=1, ensure_ascii=False).encode() + b"\n"
    with path.open("xb") as file:
        file.write(content)


def unsigned(manifest):
    """A manifest's signatures are credentials, so each becomes a placeholder."""
    manifest = re.sub(rb"(X-Amz-(?:Signature|Credential)=)[^&\"]+", rb"\1-", manifest)
    return re.sub(rb'("(?:policy|x-amz-signature|x-amz-credential)":")[^"]+', rb"\1-", manifest)


def freeze(name, thread):
    """Saves the last run's objects under their own keys, all that mergemend has posted, and how the run ended."""
    for key, body in thread.world.objects().items():
        if f"/{thread.run}/" in key or key.startswith(f"resolutions/{thread.project.id}/"):
            save(f"runs/{name}/s3/{key}", unsigned(body) if key.endswith("manifest.json") else body)
    posts = [*thread.pull.comments, *getattr(thread.pull, "reviews", []), *thread.project.pulls]
    posted = [
        {
            "kind": type(post).__name__.lower(),
            "path": getattr(post, "path", None),
            "line": getattr(post, "line", None),
            "body": post.body,
            "marker": markers.read(post.body),
        }
        for post in posts
        if markers.read(post.body)
    ]
    save(f"runs/{name}/posted.json", posted)
    result = thread.execution.result
    save(f"runs/{name}/run.json", {"id": thread.run, "repository_id": thread.project.id, "outcome": result.outcome})


def items(world):
    found = world.stack.client("dynamodb").scan(TableName=world.stack.outputs["Table"])["Items"]
    return sorted(found, key=lambda item: item["id"]["S"])


def test_settings():
    assert settings.parse(SETTINGS.encode()).budget
    save("settings.toml", SETTINGS.encode())


def test_secrets(world):
    for name, given in SECRETS.items():
        # `setup` writes the secret in this way.
        kept = secret.parse(json.dumps(given)).model_dump(exclude_defaults=True)
        save(f"secrets/{name}.json", {"version": 1, **kept})
    save("secrets/unversioned.json", {"github": {"app_id": 123, "private_key": "the App's key"}})
    wanted = world.stack.application.properties("ForgeSecret")["GenerateSecretString"]
    save("secrets/new.json", json.loads(wanted["SecretStringTemplate"]) | {wanted["GenerateStringKey"]: "generated"})


def test_the_table(world):
    world.deploy(AgentCommand="true")
    world.use_agent()
    thread, during = world.pull(FOR_AGENT), []
    world.before("agent", lambda: during.extend(items(world)))
    assert thread.ask().outcome == "pushed"
    save("table/during-a-run.json", during)
    save("table/after-a-push.json", items(world))
    save("table/paused.json", [{"id": {"S": "pause"}}])


def test_by_rules_on_a_fork(world):
    thread = world.pull(BY_RULES, fork="author")
    assert thread.ask(by="outsider").outcome == "denied"
    assert thread.ask().outcome == "pushed"
    freeze("by-rules", thread)


def test_by_the_built_in_agent_and_again_from_its_resolution(world):
    def text(**changes):
        return numbered(l30="f\xfcnf", **changes).encode("latin-1")

    ancestor = {"a.txt": text(l12="one two three"), "gone.txt": "old\n", "logo.png": b"\0old"}
    head = {"a.txt": text(l5="head five", l12="ONE two three"), "gone.txt": "new\n", "logo.png": b"\0head"}
    base = {"a.txt": text(l5="base five", l12="one two THREE"), "gone.txt": None, "logo.png": b"\0base"}
    thread = world.pull((ancestor, head, base), '[agent]\nsecond_language = "Chinese"\n')
    answers = [
        {"id": "1.1", "text": "head five, base f\xfcnf"},
        {"id": "1.2", "take": "suggestion"},
        {"id": "2", "take": "delete"},
        {"id": "3", "take": "base"},
    ]
    edit = {"path": "a.txt", "old": "line 25", "new": "line 25, edited", "reason": "It refers to line 5."}
    world.use_model()
    world.model.resolver = [resolve(*answers, edits=[edit], translation="两行都保留了")]
    assert thread.ask("@mergemend /resolve --dry-run Keep both.").outcome == "resolved", thread.reply
    freeze("by-agent", thread)
    assert (thread.ask("@mergemend /resolve Keep both.").outcome, world.agent_runs) == ("pushed", 1)
    freeze("reused", thread)


def test_by_an_external_agent_whose_push_is_refused(world):
    def binary(**changes):
        return b"\0\n" + numbered(**changes).encode()

    workflow = ".github/workflows/ci.yml"
    ancestor = {"old.bin": binary(), workflow: "on: push\n"}
    head = {"old.bin": None, "head.bin": binary(l1="head")}
    base = {"old.bin": None, "base.bin": binary(l30="base"), workflow: "on: pull_request\n"}
    thread = world.pull((ancestor, head, base), fork="author")
    world.use_agent(
        "git checkout HEAD -- head.bin; git checkout MERGE_HEAD -- base.bin; git rm -q --cached old.bin\n"
        "echo 'Each side keeps its own file.' > $MERGEMEND_OUTPUT/summary.md"
    )
    assert thread.ask().outcome == "push_failed", thread.reply
    freeze("whole-files", thread)


@pytest.mark.parametrize(
    ("name", "sides"),
    [("unresolved", one_file("Cargo.lock", "a = 1\n", "a = 2\n", "a = 3\n")), ("rejected", FOR_AGENT)],
)
def test_not_resolved(world, name, sides):
    thread = world.pull(sides)
    world.use_agent("git add -A; echo Done. > $MERGEMEND_OUTPUT/summary.md")
    assert thread.ask().outcome == name
    freeze(name, thread)


def test_two_rounds_of_a_review(world):
    head = {"a.txt": numbered(l5="unsafe"), "b.txt": numbered(l5="slow")}
    thread = world.pull(({"a.txt": numbered(), "b.txt": numbered()}, head, {}), SETTINGS)
    thread.pull.body = f"Fixes #{thread.project.open_issue(thread.pull.author, 'Rows are slow', 'Very.').number}"
    thread.say("Is this line needed?", "maintainer", path="b.txt", line=4)
    findings = [
        {"severity": "critical", "path": "a.txt", "line": 5, "reason": "It passes <input> to `sh -c` -- as @root."},
        {"severity": "suggestion", "path": "b.txt", "line": 5, "reason": "每一行都重新读取文件"},
        {"severity": "suggestion", "path": "README", "reason": "The new option is not described. " * 8},
    ]
    world.use_model()
    world.model.resolver = [call("review", summary="It speeds up the rows.", findings=findings)]
    assert thread.ask("@mergemend /review").verdict == "changes_requested"

    def second_round(asked):
        rulings = [{"id": each, "status": "open"} for each in re.findall(r"(?m)^(F\w{6}): ", asked.brief)]
        new = {"severity": "suggestion", "path": "b.txt", "line": 19, "reason": "This sorts twice."}
        return call("review", findings=[new], rulings=rulings)

    thread.push({"b.txt": numbered(l5="slow", l20="slower")})
    world.model.resolver = [second_round]
    assert thread.ask("@mergemend /review").verdict == "changes_requested"
    freeze("review", thread)


def test_a_fix(world):
    files = {"till.py": "def total(prices):\n    return sum(prices[1:])\n", ".mergemend.toml": SETTINGS}
    thread = world.issue(files, "The total skips the first price", "It is short by one price.")
    thread.say("It happens on every receipt.", "outsider")
    world.use_model()
    world.model.resolver = [call("edit", path="till.py", old="[1:]", new="") + call("finish", summary="A slice.")]
    described = {"summary": "Count the first price", "context": "A slice skipped it.", "changes": "It is gone."}
    world.model.evaluator = [call("verdict", verdict="APPROVED", **described)]
    assert thread.ask("@mergemend /fix").outcome == "opened"
    freeze("fix", thread)
