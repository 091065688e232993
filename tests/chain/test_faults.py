"""Every call of a run, failing before and after its effect; and every way for the agent to go wrong."""

import json
import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from support.hosts import crashed_function
from support.processes import is_gone
from support.repos import BY_RULES, FOR_AGENT
from support.tap import broken
from support.world import KEEP_BOTH

from mergemend.chain.states import TERMS
from mergemend.hosts.aws.leases import LEASE_SECONDS
from mergemend.text import markers

SHARDS = 2


def assert_sound(world, thread, execution, answered=True):
    """At most one push, no commit lost, one truthful comment, and the lock free."""
    assert thread.pushes in ([], [thread.tip])
    assert thread.tip == thread.head or thread.repo.parents("pr") == [thread.head, thread.base]
    assert not world.held_leases(thread.run)
    assert len(thread.replies) in ([1] if answered else [0, 1])
    for reply in thread.replies:
        assert (markers.read(reply)["outcome"] == "pushed") == bool(thread.pushes)
        assert ("Nothing was pushed" in reply) == (not thread.pushes)
    if thread.pushes and thread.replies and "The lock was not freed" not in execution.states:
        assert execution.status in ("SUCCEEDED", "ABORTED")


def _names(thread, run):
    return {"RUN": run, "REPO": thread.project.name, "ID": str(thread.project.id)}


def _calls(world, sides):
    """Each call of a clean run, as a pattern that fits any run, with how many like it came before."""
    servers = ("github", "aws") if world.is_aws else ("github",)
    for server in servers:
        getattr(world, server).reset()
    thread = world.pull(sides)
    assert thread.ask().outcome == "pushed"
    names, found, seen = _names(thread, thread.run), [], Counter()
    for server in servers:
        for line in getattr(world, server).seen:
            pattern = re.escape(re.sub(r"\?AWS\S*|\?X-Amz\S*", "", line))
            for key, value in names.items():
                pattern = re.sub(rf"(?<!\d){re.escape(re.escape(value))}(?!\d)", key, pattern)
            pattern = re.sub(r"comments/\d+", r"comments/\\d+", pattern) + r"(\?X-Amz|$)"
            if any(key in pattern for key in names) and not re.search("_api|AWSStepFunctions", pattern):
                found.append((server, pattern, seen[pattern]))
                seen[pattern] += 1
    return found


def _fault(server, pattern, when):
    if "invocations" in pattern:
        return crashed_function
    # The SDK would hide a 500 that comes before the effect behind its own retries.
    return broken(403 if (server, when) == ("aws", "before") else 502)


def _cases(world):
    by_rules = _calls(world, BY_RULES)
    only_agent = [
        each for each in _calls(world, FOR_AGENT) if re.search(r"agent/|dispatch|agenttask|(task|day)\\#", each[1])
    ]
    for sides, calls in ((BY_RULES, by_rules), (FOR_AGENT, only_agent)):
        for server, pattern, earlier in calls:
            # Three failures in a row use up the retries. A read has no effect to fail after.
            yield sides, server, pattern, earlier, "before", 3
            if not re.search("^GET|GetItem|upload-pack|tokens", pattern.replace("\\", "")):
                yield sides, server, pattern, earlier, "after", 1


@pytest.mark.hosts("aws", "process")
@pytest.mark.parametrize("shard", range(SHARDS))
def test_every_call_may_fail_before_or_after_its_effect(world, shard):
    world.deploy(AgentCommand="true", MaxTasks=50)
    world.use_agent(KEEP_BOTH)
    cases = list(_cases(world))
    assert len(cases) > (60 if world.is_aws else 30)

    def run(case):
        sides, server, pattern, earlier, when, times = case
        thread = world.pull(sides)
        delivery = thread.delivery()
        thread.run = f"github-{thread.project.id}-1-{thread.pull.comments[0].id}"
        own = re.sub("RUN|REPO|ID", lambda key: re.escape(_names(thread, thread.run)[key[0]]), pattern)
        hook = getattr(getattr(world, server), when)(own, _fault(server, pattern, when), times, earlier)
        execution = world.follow(thread.receive(*delivery), pause=1)
        try:
            assert hook.fired or "task" in pattern
            needed_for_the_comment = server == "github" and re.search("comments|installation", pattern)
            assert_sound(
                world, thread, execution, answered=when == "after" or thread.pushes or not needed_for_the_comment
            )
            assert thread.pushes or when == "before" or "agenttask" in pattern
        except AssertionError as error:
            return f"{case[1:]}: {execution.result.reason} {error}"

    with ThreadPoolExecutor(6) as pool:
        assert not "\n".join(filter(None, pool.map(run, cases[shard::SHARDS])))


@pytest.mark.hosts("process")
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("state", ["authorize", "lock", "prepare", "rules", "verify", "publish", "conclude", "unlock"])
def test_a_state_that_crashes_on_every_try_still_leads_to_one_true_answer(world, state, when):
    thread = world.pull()
    crashes = getattr(world, when)(state, world.crash, times=99)
    thread.ask()
    assert crashes.fired == 1 + len(TERMS[state].retries)
    assert_sound(world, thread, thread.execution)


def test_a_push_that_cannot_be_looked_for_is_not_denied(world):
    thread = world.pull()
    world.after("publish", world.crash, times=3)
    world.before("conclude", lambda: world.github.before("/installation", broken(403)))
    assert (thread.ask().outcome, len(thread.pushes)) == ("infra", 1)
    assert ("could not be checked" in thread.reply, "Nothing was pushed" in thread.reply) == (True, False)


def test_a_push_whose_every_reply_is_lost_is_reported_as_the_success_it_was(world):
    thread = world.pull()
    world.after("publish", world.crash, times=3)
    world.github.after("POST .*git-receive-pack", lambda: thread.push({"later.txt": "on top\n"}))
    assert thread.ask().outcome == "pushed"
    assert thread.pushes == [thread.repo.rev("pr^")]
    assert thread.pushes[0] in thread.reply


def test_a_forge_that_takes_no_comment_does_not_fail_the_push(world):
    thread = world.pull()
    world.github.before("POST .*/issues/1/comments", broken(403))
    assert (thread.ask().outcome, thread.execution.status, thread.replies) == ("pushed", "SUCCEEDED", [])
    told = b'"Unanswered":[1.0]' if world.is_aws else b"No comment was posted"
    assert told in world.recorded(thread.execution)


def test_its_own_comment_is_found_on_a_later_page_and_a_forged_one_is_not_believed(world):
    thread = world.pull()
    for _ in range(120):
        thread.delivery("chatter")
    delivery = thread.delivery()
    run = f"github-{thread.project.id}-1-{thread.pull.comments[-1].id}"
    thread.delivery(markers.write(run=run, outcome="pushed"), by="stranger")
    world.github.after("POST .*/issues/1/comments", broken())
    world.follow(thread.receive(*delivery))
    assert sum(comment.author == world.app.bot for comment in thread.pull.comments) == 1


def test_a_rate_limit_is_waited_out(world):
    thread, times = world.pull(), []
    world.github.before("POST .*/issues/1/comments", lambda: times.append(time.monotonic()), times=2)
    world.github.before("POST .*/issues/1/comments", broken(403, {"Retry-After": "1"}, "secondary rate limit"))
    assert (thread.ask().outcome, len(thread.replies)) == ("pushed", 1)
    assert times[1] - times[0] >= 1


def test_a_long_rate_limit_is_not_tried_again(world):
    thread = world.pull()
    headers = {
        "X-RateLimit-Remaining": "0",
        "X-RateLimit-Limit": "5000",
        "X-RateLimit-Reset": str(int(time.time()) + 3000),
    }
    world.github.before("/permission", broken(403, headers), times=9)
    assert (thread.ask().outcome, world.github.count("/permission")) == ("infra", 1)
    assert "rate limit" in thread.reply


@pytest.mark.parametrize(("script", "said"), [("kill -9 $PPID", "task failed"), ("exit 3", "exited with status 3")])
def test_an_agent_that_dies_is_infra(world, script, said):
    world.use_agent(script)
    thread = world.pull(FOR_AGENT)
    assert thread.ask().outcome == "infra"
    assert said in thread.reply
    assert_sound(world, thread, thread.execution)


def test_a_hung_task_is_ended_with_its_children_and_its_transcript_is_saved(world, tmp_path):
    world.use_agent(f"sleep 600 & echo $! > {tmp_path}/pid; sleep 0.3; kill -{signal.SIGTERM:d} $PPID; wait")
    thread = world.pull(FOR_AGENT)
    assert thread.ask().outcome == "infra"
    assert is_gone(int((tmp_path / "pid").read_text()))
    assert any("transcript" in key for key in world.objects(f"agent/{thread.project.id}/"))
    assert_sound(world, thread, thread.execution)


@pytest.mark.parametrize(
    ("name", "damage", "outcome"),
    [
        ("candidate.bundle", lambda data, _: None, "artifact_missing"),
        ("report.json", lambda data, _: None, "artifact_missing"),
        ("report.json", lambda data, _: data[:40], "artifact_missing"),
        ("report.json", lambda data, _: data.replace(b'"resolved"', b'"pushed"'), "artifact_missing"),
        ("report.json", lambda data, _: data + b" " * 2**20, "artifact_missing"),
        ("candidate.bundle", lambda data, _: data[: len(data) * 2 // 3], "rejected"),
        ("candidate.bundle", lambda data, thread: data.replace(thread.head.encode(), b"1" * 40), "rejected"),
    ],
    ids=["no bundle", "no report", "short report", "lying report", "huge report", "short bundle", "another's bundle"],
)
def test_a_result_that_is_missing_cut_short_or_swapped_pushes_nothing(world, name, damage, outcome):
    thread = world.pull(FOR_AGENT)

    def tamper():
        ((key, data),) = (item for item in world.objects(f"agent/{thread.project.id}/").items() if name in item[0])
        world.put_object(key, damage(data, thread))

    world.before("verify", tamper)
    assert (thread.ask().outcome, thread.pushes) == (outcome, [])
    assert ("rerun this execution" in thread.reply) == (outcome == "artifact_missing")
    assert "ask again" not in thread.reply.lower()
    assert_sound(world, thread, thread.execution)


@pytest.mark.parametrize(("stage", "outcome"), [("prepare", "infra"), ("publish", "pushed")])
@pytest.mark.hosts("aws")
def test_a_run_that_is_stopped_still_gets_its_comment_and_frees_the_lock(world, stage, outcome):
    thread, held = world.pull(), []

    def stop():
        held.extend(world.held_leases(thread.run))
        world.stack.client("stepfunctions").stop_execution(executionArn=world.stack.execution_arn(thread.run))

    world.after(stage, stop)
    thread.ask()
    assert held
    assert (thread.execution.status, markers.read(thread.reply)["outcome"]) == ("ABORTED", outcome)
    assert_sound(world, thread, thread.execution)


@pytest.mark.parametrize(("status", "said"), [("TIMED_OUT", "timed out"), ("FAILED", "state machine failed")])
@pytest.mark.hosts("aws")
def test_a_timeout_or_a_runtime_error_is_reported_once_from_its_event(world, status, said):
    thread, key = world.pull(), {"TableName": world.stack.outputs["Table"]}
    thread.run, lock = f"abrupt-{status}", f"lock#{thread.project.id}#pull/1"
    world.stack.client("dynamodb").put_item(**key, Item={"id": {"S": lock}, "holder": {"S": thread.run}})
    world.stack.client("dynamodb").put_item(**key, Item={"id": {"S": f"held#{thread.run}"}, "leases": {"SS": [lock]}})
    given = json.dumps({"command": "resolve", "repository": thread.project.name, "number": 1})
    error = "States.Runtime" if status == "FAILED" else None
    for _ in range(2):
        world.stack.ended(
            {"name": thread.run, "status": status, "input": given, "error": error, "startDate": datetime.now()}
        )
    assert said in thread.reply
    assert not world.held_leases(thread.run)


@pytest.mark.hosts("aws")
def test_a_run_whose_lease_has_ended_cannot_free_its_successors(world):
    thread, dynamodb = world.pull(), world.stack.client("dynamodb")
    table, key = world.stack.outputs["Table"], {"id": {"S": f"lock#{thread.project.id}#pull/1"}}

    def hold(holder, ends):
        dynamodb.put_item(TableName=table, Item=key | {"holder": {"S": holder}, "lease_ends": {"N": str(ends)}})

    hold("long-dead", 1)
    world.before("unlock", lambda: hold("successor", 2**40))
    assert thread.ask().outcome == "pushed"
    assert world.held_leases("successor")
    assert world.stack.application.definition()["TimeoutSeconds"] < LEASE_SECONDS


@pytest.mark.hosts("aws")
def test_a_lock_that_is_taken_after_the_run_was_cleaned_up_is_given_back(world):
    def invoke(state):
        name = world.stack.application.physical(f"{state}Function")
        given = {"command": "resolve", "repository": "acme/x", "number": 1}
        run = {"id": "stopped-early", "started": "2026-01-01T00:00:00Z", "input": given}
        return world.cloud.functions[name].invoke({"state": state, "run": run}, name)

    invoke("unlock")
    assert invoke("lock")["next"] == "lock"
    assert not world.held_leases("stopped-early")


def test_a_commit_that_the_server_failed_to_take_is_still_kept(world):
    thread = world.pull()
    world.github.before("POST .*git-receive-pack", broken(), times=3)
    result = thread.ask()
    assert (result.outcome, thread.repo.rev("refs/mergemend/1")) == ("infra", result.commit)
    assert "refs/mergemend/1" in thread.reply
