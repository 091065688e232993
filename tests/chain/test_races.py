"""A resolution is never lost, and a person is never overwritten."""

import re
import threading

import pytest
from support.repos import AGENT_RESULT, BY_RULES, FOR_AGENT, numbered, symlink
from support.tap import broken
from support.world import KEEP_BOTH

PUSH = "service=git-receive-pack"


pytestmark = pytest.mark.hosts("aws", "process")


@pytest.mark.parametrize("moment", ["agent", "POST .*git-receive-pack"], ids=["agent", "mid-push"])
def test_a_new_commit_is_kept_and_the_resolution_replayed_with_no_model(world, moment):
    thread = world.pull(FOR_AGENT)
    edited = {"a.txt": "a new first line\n" + numbered(l5="head five")}
    moved = []
    (world.github if "git" in moment else world).before(moment, lambda: moved.append(thread.push(edited)))
    result = thread.ask()
    assert (result.outcome, result.files[0].resolved_by, world.agent_runs) == ("pushed", "rule:reuse", 1)
    assert thread.repo.parents("pr") == [moved[0], thread.base]
    assert thread.file("a.txt") == b"a new first line\n" + AGENT_RESULT
    assert "replayed" in thread.reply
    assert "Both lines are kept." in thread.reply


@pytest.mark.parametrize("stage", ["authorize", "prepare", "rules", "verify", "publish", "conclude", "report"])
def test_a_head_that_moves_at_any_stage_loses_no_commit(world, stage):
    thread = world.pull()
    moved = []
    world.before(stage, lambda: moved.append(thread.push({"new.txt": "new\n"})))
    result = thread.ask()
    assert (result.outcome, thread.pushes) == ("pushed", [result.commit])
    assert {moved[0], result.commit} <= set(thread.repo.git("rev-list", "pr").decode().split())
    assert result.commit in thread.reply


def test_a_head_that_moves_during_the_fetch_is_fetched_again(world):
    thread = world.pull()
    world.github.after("POST .*git-upload-pack", lambda: thread.push({"new.txt": "new\n"}), skip=1)
    assert thread.ask().outcome == "pushed"
    assert thread.execution.states.count("Prepare") == 1
    assert thread.file("new.txt") == b"new\n"


def test_deletions_and_picked_sides_survive_a_force_push(world):
    head = {"gone.txt": "edited\n", "link": symlink("head")}
    thread = world.pull(
        ({"gone.txt": "old\n", "link": symlink("old")}, head, {"gone.txt": None, "link": symlink("base")})
    )
    world.use_agent(
        "git rm -q gone.txt; git checkout --theirs link; git add link; echo done > $MERGEMEND_OUTPUT/summary.md"
    )
    world.github.before(PUSH, lambda: thread.push(head | {"amended.txt": "x\n"}, parents=["start"]))
    assert (thread.ask().outcome, world.agent_runs) == ("pushed", 1)
    assert thread.repo.paths("pr") == {"README", "link", "amended.txt"}
    assert thread.file("link") == b"base"


def test_a_changed_hunk_stops_as_moved_and_keeps_the_commit(world):
    thread = world.pull(FOR_AGENT)
    world.github.before(PUSH, lambda: thread.push({"a.txt": numbered(l5="second thoughts")}))
    result = thread.ask()
    assert (result.outcome, result.reason, thread.pushes, world.agent_runs) == ("push_failed", "moved", [], 1)
    assert thread.repo.rev("refs/mergemend/1") == result.commit
    assert f"git merge {result.commit}" in thread.reply


def test_a_head_that_never_rests_is_replayed_three_times(world):
    thread = world.pull()
    world.before("verify", lambda: thread.push({"n.txt": thread.tip}), times=99)
    result = thread.ask()
    assert (result.outcome, result.reason, thread.pushes) == ("push_failed", "moved", [])
    assert thread.execution.states.count("Prepare") == 4


def test_an_author_who_merged_the_base_gets_no_empty_commit(world):
    thread = world.pull()
    world.github.before(PUSH, lambda: thread.push({"app.py": "theirs\n"}, parents=["pr", "main"]))
    result = thread.ask()
    assert (result.outcome, result.commit, thread.pushes) == ("no_conflict", None, [])


@pytest.mark.parametrize(("change", "conflicts"), [({"app.py": "rewritten\n"}, True), ({"other": "x\n"}, False)])
def test_the_comment_says_when_a_moved_base_conflicts_again(world, change, conflicts):
    thread = world.pull()
    world.github.before(PUSH, lambda: thread.repo.commit("main", change))
    assert thread.ask().outcome == "pushed"
    assert ("conflicts again" in thread.reply) == conflicts


def test_a_closed_pull_request_is_not_pushed_to(world):
    thread = world.pull()
    world.before("publish", lambda: setattr(thread.pull, "state", "closed"))
    assert (thread.ask().outcome, thread.pushes) == ("closed", [])


@pytest.mark.parametrize("moment", [PUSH, "POST .*git-receive-pack"])
def test_a_deleted_branch_is_not_brought_back(world, moment):
    thread = world.pull()
    world.github.before(moment, lambda: thread.repo.git("branch", "-D", "pr"))
    assert thread.ask().outcome == "closed"
    assert "refs/heads/pr" not in thread.project.refs()


def test_a_dry_run_is_pushed_free_unless_the_guidance_differs(world):
    thread = world.pull(FOR_AGENT)
    assert (thread.ask("@mergemend /resolve --dry-run keep  both").outcome, thread.pushes) == ("resolved", [])
    assert "-=======\n base five" in thread.reply
    assert (thread.ask("@mergemend /resolve --dry-run other words").outcome, world.agent_runs) == ("resolved", 2)
    assert (thread.ask("@mergemend /resolve keep both").outcome, world.agent_runs) == ("pushed", 2)
    assert thread.file("a.txt") == AGENT_RESULT
    assert "earlier run" in thread.reply
    assert "refs/mergemend/1" not in thread.project.refs()

    if world.is_aws:
        # Whoever undoes a pushed resolution does not want that one back. The lock remembers the push.
        thread.repo.git("update-ref", "refs/heads/pr", thread.head)
        assert (thread.ask("@mergemend /resolve keep both").outcome, world.agent_runs) == ("pushed", 3)


def test_the_two_commands_of_a_dry_run_apply_it(world, repo):
    thread = world.pull()
    result = thread.ask("@mergemend /resolve --dry-run")
    for verb, ref in re.findall(r"(?m)^git (fetch|push) \S+ (\S+)$", thread.reply):
        repo.git(verb, thread.repo.path, ref)
    assert thread.tip == result.commit


def test_with_auto_merge_a_models_resolution_waits_to_be_seen(world):
    thread, by_rules = world.pull(FOR_AGENT), world.pull()
    thread.pull.auto_merge = by_rules.pull.auto_merge = True
    assert (thread.ask().outcome, thread.pushes) == ("resolved", [])
    assert "Auto-merge is on" in thread.reply
    assert (thread.ask().outcome, world.agent_runs) == ("pushed", 1)
    assert by_rules.ask().outcome == "pushed"


@pytest.mark.hosts("aws")
def test_a_second_request_queues_and_then_looks_again(world):
    thread, queued = world.pull(FOR_AGENT), threading.Event()
    world.before("agent", lambda: queued.wait(60))
    world.aws.after("lockfunction", queued.set, skip=3)
    executions = [world.follow(run) for run in [thread.start(), thread.start()]]
    assert sorted(each.result.outcome for each in executions) == ["no_conflict", "pushed"]
    assert any("Wait for the run ahead" in each.states for each in executions)
    assert (len(thread.pushes), world.agent_runs, len(thread.replies)) == (1, 1, 2)


@pytest.mark.hosts("aws")
def test_tasks_are_capped_at_once_and_by_the_day(world):
    world.deploy(AgentCommand="true", MaxTasks=1, MaxDailyModelRuns=1)
    world.use_agent(KEEP_BOTH)
    threads, queued = [world.pull(FOR_AGENT), world.pull(FOR_AGENT)], threading.Event()
    world.before("agent", lambda: queued.wait(60))
    world.aws.after("lockfunction", queued.set, skip=3)
    executions = [world.follow(run) for run in [each.start("@mergemend /resolve --dry-run") for each in threads]]
    assert [each.result.outcome for each in executions] == ["resolved", "resolved"]
    assert sum("Wait for a free task" in each.states for each in executions) == 1
    assert threads[0].ask("@mergemend /resolve another way").outcome == "unsupported"
    assert "MaxDailyModelRuns" in threads[0].reply


@pytest.mark.hosts("aws")
def test_the_operator_can_pause_it(world):
    thread, table = world.pull(), {"TableName": world.stack.outputs["Table"]}
    world.stack.client("dynamodb").put_item(**table, Item={"id": {"S": "pause"}})
    outcome = thread.ask().outcome
    world.stack.client("dynamodb").delete_item(**table, Key={"id": {"S": "pause"}})
    assert (outcome, thread.pushes) == ("unsupported", [])
    assert "paused" in thread.reply


def test_with_auto_merge_a_resolution_that_was_never_shown_is_not_pushed(world):
    thread = world.pull(FOR_AGENT)
    thread.pull.auto_merge = True
    world.github.before("POST .*/issues/1/comments", broken(403))
    assert [thread.ask().outcome for _ in range(2)] == ["resolved", "resolved"]
    assert (world.agent_runs, thread.pushes) == (1, [])


@pytest.mark.parametrize("how", ["rewritten", "retargeted"])
def test_a_base_that_is_no_longer_wanted_is_not_merged(world, how):
    thread, branch = world.pull(), "main" if how == "rewritten" else "release"

    def change():
        thread.repo.commit(branch, BY_RULES[2], ["start"], "without the bad commit")
        thread.pull.base_branch = branch

    world.before("publish", change)
    assert thread.ask().outcome == "pushed"
    assert thread.repo.parents("pr") == [thread.head, thread.repo.rev(branch)]
    assert thread.repo.rev(branch) != thread.base
