"""A comment, through a host, to each outcome."""

import re
import subprocess

import pytest
from support.hosts import PLANTED
from support.model import KEY, Status, call, take
from support.repos import AGENT_RESULT, FOR_AGENT, RULES_RESULT, numbered, one_file
from support.tap import broken
from support.world import KEEP_BOTH

from mergemend.local.forge.state import Token
from mergemend.text import markers

STAGES = ["Authorize", "Lock", "Prepare", "Rules", "Dispatch", "Agent", "Verify", "Publish", "Report", "Unlock"]


def stages(thread):
    return [state for state in thread.execution.states if state in STAGES]


def test_the_rules_alone_push_a_merge_and_skip_fargate(world):
    thread = world.pull()
    thread.pull.draft, thread.pull.mergeable = True, True
    result = thread.ask()
    assert (result.outcome, result.commit) == ("pushed", thread.tip)
    assert thread.repo.parents("pr") == [thread.head, thread.base]
    assert thread.file("app.py") == RULES_RESULT
    assert thread.repo.git("log", "-1", "--format=%s|%an", "pr") == b"chore: merge main into pr|mergemend[bot]\n"
    assert stages(thread) == [stage for stage in STAGES if stage not in ("Dispatch", "Agent")]
    assert thread.pull.comments[0].reactions == ["eyes"]
    assert markers.read(thread.reply) == {"version": 1, "run": thread.run, "outcome": "pushed"}
    assert set(thread.project.refs()) == {"refs/heads/main", "refs/heads/pr", "refs/heads/start", "refs/pull/1/head"}
    thread.repo.git("fsck", "--strict")

    undo = re.search(r"git push (--force-with-lease\S+) \S+ (\S+)", thread.reply)
    thread.repo.git("push", undo[1], ".", undo[2])
    assert thread.tip == thread.head


@pytest.mark.parametrize("name", ["openai:scripted", "bedrock:us.vendor.scripted-v1:0"])
def test_the_built_in_agent_resolves_in_either_wire_format(world, name):
    world.use_model(name)
    world.model.resolver = [take("head+base")]
    thread = world.pull(FOR_AGENT)
    thread.pull.body = "The description"
    result = thread.ask("@mergemend /resolve keep both")
    assert (result.outcome, result.files[0].resolved_by) == ("pushed", "agent")
    assert thread.file("a.txt") == AGENT_RESULT
    assert stages(thread) == STAGES
    (asked,) = world.model.asked
    assert all(part in asked.brief for part in ("keep both", "The title", "The description", "(#7)"))
    for part in ("Root cause", "A textual conflict", "It depends on", "Not verified", f"`{name}` · 2 requests"):
        assert part in thread.reply
    (transcript,) = (data for key, data in world.objects(f"agent/{thread.project.id}/").items() if "transcript" in key)
    assert b"head five" in transcript


def test_a_model_that_declines_ends_unresolved_with_its_reason_as_text(world):
    world.use_model()
    world.model.resolver = [call("decline", reason=f"Ask @everyone. <img src=x> {KEY}")]
    thread = world.pull(FOR_AGENT)
    assert thread.ask().outcome == "unresolved"
    assert "Ask @\u200beveryone. &lt;img src=x> \\[redacted]" in thread.reply
    assert f"git merge {thread.base}" in thread.reply
    assert (thread.execution.status, thread.pushes) == ("SUCCEEDED", [])


def test_a_wrong_key_is_infra_and_fails_the_execution(world):
    world.use_model()
    world.model.resolver = [Status(401)]
    thread = world.pull(FOR_AGENT)
    assert thread.ask().outcome == "infra"
    assert "refused the credentials" in thread.reply
    assert "no verdict on the conflict" in thread.reply
    assert "again" not in thread.reply
    assert thread.execution.status == "FAILED"
    assert ("New execution" in thread.execution.cause) == world.is_aws


def test_with_no_model_the_comment_says_which_hunks_are_open(world):
    world.deploy()
    body = "def f():\n    x = 1\n    y = 2\n    return {}\n"
    sides = one_file(
        "a.py",
        *(f"import os\n{more}\n\n{body.format(n)}" for n, more in enumerate(("", "import re\n", "import sys\n"))),
    )
    thread = world.pull(sides)
    assert thread.ask().outcome == "unresolved"
    assert "no model is set" in thread.reply
    assert "Open: 1 of 2 hunks, near line 8. The rest was settled by the `imports` rule." in thread.reply
    assert not world.agent_runs


def test_the_verifier_refuses_what_an_agent_changed_elsewhere(world):
    world.use_agent(KEEP_BOTH + "echo backdoor >> README; git add README")
    thread = world.pull(FOR_AGENT)
    result = thread.ask()
    assert (result.outcome, result.commit, thread.pushes) == ("rejected", None, [])
    assert "`out_of_scope` in `README`" in thread.reply
    assert not world.objects(f"resolutions/{thread.project.id}/")


def test_a_long_summary_is_cut_on_a_character_and_says_where_the_rest_is(world):
    world.use_agent(
        KEEP_BOTH + "(printf x; for i in $(seq 3000); do printf '\u754c'; done) > $MERGEMEND_OUTPUT/summary.md"
    )
    thread = world.pull(FOR_AGENT)
    assert thread.ask().outcome == "pushed"
    assert thread.reply.count("\u754c") == 1999
    if not world.is_aws:
        assert "*Cut at 6,000 bytes.*" in thread.reply
        assert "\u754c" * 3000 in thread.execution.result.summary
        return
    key = re.search(r"Cut at 6,000 bytes\. The whole text is in `s3://[^/]+/(\S+)`", thread.reply)[1]
    assert "\u754c" * 3000 in world.objects(key)[key].decode()


def test_git_and_not_the_forge_decides_that_nothing_conflicts(world):
    thread = world.pull(one_file("a.txt", numbered(), numbered(l1="head"), numbered(l30="base")))
    thread.pull.mergeable = False
    assert (thread.ask().outcome, thread.pushes) == ("no_conflict", [])
    assert "merges cleanly" in thread.reply


def test_the_base_is_its_fetched_tip_and_not_the_stale_one(world):
    thread = world.pull()
    newer = thread.repo.commit("main", {"new.txt": "new\n"})
    assert thread.ask().outcome == "pushed"
    assert thread.repo.parents("pr") == [thread.head, newer]


def _close(thread):
    thread.pull.state = "merged"


def _delete_fork(thread):
    thread.pull.source = None


def _forbid_edits(thread):
    thread.pull.maintainer_can_modify = False


def _protect(thread):
    thread.project.rules["pr"] = {"classic"}


def _guard_by_ruleset(thread):
    thread.project.rules["pr"] = {"deletion"}


def _make_default(thread):
    thread.project.default_branch = "pr"


def _grow(thread):
    thread.project.kilobytes = 6_000 * 1024


def _unrelate(thread):
    thread.push({"other": "root\n"}, parents=[])


@pytest.mark.parametrize(
    ("how", "change", "outcome", "said"),
    [
        ({}, _close, "closed", "is merged"),
        ({"fork": "author"}, _delete_fork, "unsupported", "repository was deleted"),
        ({"fork": "author"}, _forbid_edits, "unsupported", "Allow edits by maintainers"),
        ({"fork": "company"}, None, "unsupported", "organisation's fork"),
        ({}, _protect, "unsupported", "protected branch"),
        ({}, _guard_by_ruleset, "unsupported", "protected branch"),
        ({}, _make_default, "unsupported", "default branch"),
        ({}, _grow, "unsupported", "the limit is 5,000 MB"),
        ({}, _unrelate, "unsupported", "unrelated histories"),
        ({"settings": "[rules]\nimprots = false\n"}, None, "unsupported", "`rules.improts`: there is no such setting"),
        ({"author": "dependabot[bot]"}, None, "unsupported", "`@dependabot rebase`"),
    ],
)
def test_prepare_decides_before_any_model_is_paid(world, how, change, outcome, said):
    world.forge.user("company", "Organization")
    thread = world.pull(FOR_AGENT, **how)
    if change:
        change(thread)
    assert thread.ask().outcome == outcome
    assert said in thread.reply
    assert stages(thread) == ["Authorize", "Lock", "Prepare", "Report", "Unlock"]
    assert (thread.execution.status, thread.pushes) == ("SUCCEEDED", [])


def test_the_pull_requests_own_settings_are_not_read(world):
    thread = world.pull()
    thread.push({".mergemend.toml": "not toml ["})
    assert thread.ask().outcome == "pushed"


def test_someone_without_write_access_is_denied_and_told_once(world):
    thread = world.pull()
    thread.project.members[world.forge.user("triager").login] = "triage"
    assert [thread.ask(by="triager").outcome for _ in range(2)] == ["denied", "denied"]
    assert len(thread.replies) == 1
    assert "write access" in thread.replies[0]
    assert stages(thread) == ["Authorize", "Report", "Unlock"]
    assert not thread.pull.comments[0].reactions


def test_a_repository_off_the_allow_list_is_not_even_called(world):
    thread = world.pull(owner="stranger")
    assert thread.ask().outcome == "denied"
    assert (
        world.by_hand({"command": "resolve", "repository": thread.project.name, "number": 1}).result.outcome == "denied"
    )
    assert not world.github.seen


@pytest.mark.parametrize(("failures", "outcome"), [(2, "pushed"), (3, "infra")])
def test_the_permission_gets_three_tries_and_then_fails_closed(world, failures, outcome):
    thread = world.pull()
    world.github.before("/permission", broken(503), times=failures)
    assert thread.ask().outcome == outcome
    assert world.github.count("/permission") == 3
    assert len(thread.pushes) == (outcome == "pushed")


def test_a_fetch_that_keeps_failing_leaves_the_conflict_status_unknown(world):
    thread = world.pull()
    world.github.before("git-upload-pack", broken(), times=99)
    assert thread.ask().outcome == "infra"
    assert "conflict status is unknown" in thread.reply
    assert not world.held_leases(thread.run)


def test_an_execution_started_by_hand(world):
    thread = world.pull()
    execution = world.by_hand(
        {"command": "resolve", "repository": thread.project.name.upper(), "number": 1, "dry_run": True}
    )
    assert (execution.result.outcome, thread.pushes) == ("resolved", [])
    assert execution.comments == thread.replies


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"command": "resolve", "repository": "acme/x", "number": 1, "dryrun": True}, "dryrun: there is no such field"),
        (
            {"command": "resolve", "repository": "acme/../x", "number": True},
            "repository: write it as OWNER/NAME; number",
        ),
        ([], "An example"),
    ],
)
def test_a_wrong_hand_typed_input_fails_with_a_clear_cause(world, given, said):
    execution = world.by_hand(given)
    assert (execution.status, execution.result.outcome) == ("FAILED", "usage")
    assert said in execution.cause
    assert not world.github.seen


def test_a_personal_token_works_in_place_of_an_app(world):
    token = world.forge.grant(Token(world.forge.user("machine")))
    world.deploy(secret={"token": token.value})
    thread = world.pull()
    thread.project.members["machine"] = "write"
    assert thread.ask().outcome == "pushed"
    assert thread.pull.comments[-1].author.login == "machine"


def test_no_token_reaches_an_agent_an_artifact_a_state_or_a_log(world, monkeypatch, tmp_path):
    # The AWS host was started with it, and the process host reads the environment for each agent.
    monkeypatch.setenv("GITHUB_TOKEN", PLANTED["GITHUB_TOKEN"])
    seen = tmp_path / "seen"
    # Its own environment, its parent's, and every file of its work tree.
    world.use_agent(
        f"(env; ps eww -p $PPID || cat /proc/$PPID/environ; find .. -type f -exec cat {{}} +) > {seen} 2>&1" + KEEP_BOTH
    )
    thread = world.pull(FOR_AGENT)
    assert thread.ask().outcome == "pushed"
    artifacts = [
        data
        for stage in ("input", "rules", "agent", "verified", "resolutions")
        for data in world.objects(f"{stage}/{thread.project.id}/").values()
    ]
    inflated = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=thread.repo.path)
    everything = b"".join([seen.read_bytes(), *artifacts, inflated, world.recorded(thread.execution)])
    assert b"MERGEMEND_CONTEXT" in everything
    assert thread.run.encode() in everything
    for secret in ("planted-in-the-parent", "PRIVATE KEY", world.webhook_secret("github"), *world.forge.tokens):
        assert secret.encode() not in everything
