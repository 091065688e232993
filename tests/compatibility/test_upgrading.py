"""A stack that is upgraded goes on from what the frozen samples hold."""

import json
from types import SimpleNamespace

import pytest
from compatibility.samples import V1, StoredRun, load
from support.model import APPROVE, call
from support.world import Thread

from mergemend.hosts.aws import leases
from mergemend.local.forge.state import Comment, Review
from mergemend.text import markers


def restored(world, run, *, on_issue=False):
    """The run's repository on the embedded forge, with the run's pull request or issue."""
    project, repo = world.project()
    run.unpack(repo, "repository.bundle")
    repo.head, repo.base = run.task["head"], run.task["base"]
    repo.git("update-ref", "refs/heads/main", repo.base)
    if on_issue:
        topic = project.open_issue(world.forge.user("maintainer"), run.task["title"], run.task["description"])
    else:
        repo.git("update-ref", "refs/heads/pr", repo.head)
        topic = project.open_pull(world.forge.user("author"), run.task["title"], "pr")
    return Thread(world, "github", project, topic, repo, repo)


def post_again(thread, run):
    bot = thread.world.app.bot
    for post in run.posted:
        if post["kind"] == "review":
            thread.pull.reviews.append(Review(bot, post["body"], state=post["marker"]["verdict"].upper()))
        elif post["kind"] == "comment":
            thread.pull.comments.append(Comment(bot, post["body"], post["path"], post["line"]))


def store_the_resolution(thread, run):
    ((key, path),) = ((key, path) for key, path in run.objects.items() if key.startswith("resolutions/"))
    key = key.replace(f"/{run.repository_id}/", f"/{thread.project.id}/")
    thread.world.put_object(key, path.read_bytes())


@pytest.mark.parametrize("name", ["by-agent", "whole-files"])
def test_a_stored_resolution_is_replayed_verified_and_pushed_with_no_agent(world, name):
    run = StoredRun(name)
    thread = restored(world, run)
    store_the_resolution(thread, run)
    result = thread.ask(f"@mergemend /resolve {run.task['guidance']}")
    assert (result.outcome, world.agent_runs) == ("pushed", 0)
    assert thread.repo.rev("pr^{tree}") == run.verified["tree"]
    assert result.summary == run.verified["result"]["summary"]


def test_under_auto_merge_a_stored_marker_proves_that_the_resolution_was_shown(world):
    run = StoredRun("by-agent")
    thread = restored(world, run)
    thread.pull.auto_merge = True
    store_the_resolution(thread, run)
    post_again(thread, run)
    assert thread.ask(f"@mergemend /resolve {run.task['guidance']}").outcome == "pushed"


def test_a_review_goes_on_from_a_stored_ledger_and_repeats_none_of_its_findings(world):
    run = StoredRun("review")
    thread = restored(world, run)
    post_again(thread, run)
    thread.push({"new.txt": "new\n"})
    earlier = run.posted[-1]["marker"]["ledger"]["findings"]
    world.use_model()
    world.model.resolver = [call("review", findings=load(run.path("background.json"))["earlier"])]
    assert thread.ask("@mergemend /review").verdict == "changes_requested"
    written = markers.read(thread.reply)["ledger"]
    assert (written["round"], written["findings"]) == (3, earlier)
    assert f"what changed since {run.task['head'][:10]}" in thread.reply
    assert sum(bool(comment.path) for comment in thread.pull.comments) == 3


@pytest.mark.parametrize(("amended", "outcome"), [(False, "opened"), (True, "needs_human")])
def test_a_stored_seal_lets_a_fix_be_replaced_until_it_is_amended(world, amended, outcome):
    run, branch = StoredRun("fix"), "mergemend/fix-1"
    thread = restored(world, run, on_issue=True)
    run.unpack(thread.repo, "commit.pack")
    thread.repo.git("update-ref", f"refs/heads/{branch}", run.verified["result"]["commit"])
    if amended:
        message = thread.repo.git("log", "-1", "--format=%B", branch).decode()
        thread.repo.commit(branch, {"till.py": "amended = True\n"}, [thread.base], message)
    world.use_model()
    world.model.resolver = [call("write", path="NOTES", text="again\n") + call("finish", summary="Another try.")]
    world.model.evaluator = [APPROVE]
    assert thread.ask("@mergemend /fix").outcome == outcome
    assert ("NOTES" in thread.repo.paths(branch)) is not amended


class StoredTable:
    """A new stack's table, holding one file of stored items, at the moment when they were stored."""

    def __init__(self, world, monkeypatch):
        world.deploy()
        self.stack, self.now = world.stack, 0
        monkeypatch.setattr(leases, "time", SimpleNamespace(time=lambda: self.now))

    def of(self, run):
        return leases.Table(self.stack.outputs["Table"], self.stack.client, run)

    def fill(self, name):
        """Returns the items by their kind: `lock`, `task`, `held`, `day` or `pause`."""
        items = {}
        for item in load(V1 / f"table/{name}.json"):
            self.stack.client("dynamodb").put_item(TableName=self.stack.outputs["Table"], Item=item)
            items[item["id"]["S"].partition("#")[0]] = SimpleNamespace(**{key: plain(item[key]) for key in item})
        return SimpleNamespace(**items)


def plain(attribute):
    ((kind, value),) = attribute.items()
    return json.loads(value) if kind == "N" else value


@pytest.fixture
def stored(world, monkeypatch):
    return StoredTable(world, monkeypatch)


@pytest.mark.hosts("aws")
def test_stored_leases_hold_until_they_end(stored):
    items = stored.fill("during-a-run")
    for lease in (items.lock, items.task):
        stored.now = lease.lease_ends - 1
        assert stored.of("another").acquire(lease.id) is None
        stored.now = lease.lease_ends + 1
        assert stored.of("another").acquire(lease.id) == 0


@pytest.mark.hosts("aws")
def test_stored_leases_are_released_from_their_runs_id_alone(stored):
    items = stored.fill("during-a-run")
    stored.now = items.lock.lease_ends - 1
    stored.of(items.lock.holder).release_all(pushed=False)
    assert [stored.of("another").acquire(lease.id) for lease in (items.lock, items.task)] == [0, 0]


@pytest.mark.hosts("aws")
def test_a_stored_lock_tells_its_last_push_and_a_run_that_has_ended_gets_no_lease(stored):
    items = stored.fill("after-a-push")
    assert stored.of(items.held.id.removeprefix("held#")).acquire(items.lock.id) is None
    assert stored.of("another").acquire(items.lock.id) == items.lock.last_push


@pytest.mark.hosts("aws")
def test_a_stored_days_model_runs_still_count(stored):
    day = stored.fill("after-a-push").day
    (counted,) = day.runs
    assert [stored.of(run).count_once(day.id, 1) for run in (counted, "another")] == [True, False]


@pytest.mark.hosts("aws")
def test_a_run_uses_the_ids_of_the_stored_items(world, stored):
    items, thread = stored.fill("during-a-run"), world.pull()
    thread.project.id = int(items.lock.id.split("#")[1])
    stored.now = items.lock.lease_ends - 1
    stored.of(items.lock.holder).release_all(pushed=False)
    held = []
    world.before("publish", lambda: held.extend(world.held_leases(thread.run)))
    assert (thread.ask().outcome, held) == ("pushed", [items.lock.id])


@pytest.mark.hosts("aws")
def test_a_stored_pause_holds(stored):
    stored.fill("paused")
    assert stored.of("another").is_paused()
