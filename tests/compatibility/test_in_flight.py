"""A run that began before an update goes on in the earlier state machine, and meets today's functions."""

import json

import pytest
from compatibility.samples import V1, load

from mergemend.local.application import ACCOUNT, function_arn
from mergemend.text import markers

pytestmark = pytest.mark.hosts("aws")

UPDATED = "mergemend was updated during the run"


def go_on(world, thread, state, record, **changes):
    """Run the earlier state machine from `state`, with a frozen record of version 1, while the run holds its lock."""
    application, states = world.stack.application, world.stack.client("stepfunctions")
    text = (V1 / "in-flight/mergemend.asl.json").read_text()
    for name, value in application.properties("StateMachine")["DefinitionSubstitutions"].items():
        text = text.replace(f"${{{name}}}", value)
    thread.run = f"old-{thread.project.id}"
    flat = load(V1 / f"in-flight/{record}.json") | {"id": thread.run, "crash": {}} | changes
    flat["input"]["repository"] = thread.project.name
    definition = json.loads(text) | {"StartAt": "Go on"}
    definition["States"]["Go on"] = {"Type": "Pass", "Result": flat, "Next": state}
    definition["States"]["Agent"]["Resource"] = function_arn(application.physical("AgentTask"))
    role = f"arn:aws:iam::{ACCOUNT}:role/any"
    machine = states.create_state_machine(name=thread.run, definition=json.dumps(definition), roleArn=role)

    lock, table = f"lock#{thread.project.id}#pull/1", {"TableName": world.stack.outputs["Table"]}
    world.stack.client("dynamodb").put_item(**table, Item={"id": {"S": lock}, "holder": {"S": thread.run}})
    world.stack.client("dynamodb").put_item(**table, Item={"id": {"S": f"held#{thread.run}"}, "leases": {"SS": [lock]}})

    arn = machine["stateMachineArn"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(world.stack.outputs, "StateMachine", arn)
        states.start_execution(stateMachineArn=arn, name=thread.run, input=json.dumps(flat["input"]))
        return world.follow(thread.run)


@pytest.mark.parametrize(
    ("state", "record", "changes", "outcome", "said"),
    [
        ("Authorize", "authorize", {}, "infra", UPDATED),
        ("Warn about the fork", "rules", {"next": "warn", "warning": "It may be refused."}, "infra", UPDATED),
        ("Dispatch", "dispatch", {}, "infra", UPDATED),
        ("Publish", "publish", {}, "infra", UPDATED),
        ("Report", "report", {}, "resolved", "kept at `refs/mergemend/1`"),
    ],
)
def test_it_ends_with_one_answer_and_a_free_lock(world, state, record, changes, outcome, said):
    thread = world.pull()
    execution = go_on(world, thread, state, record, **changes)
    (reply,) = thread.replies
    assert (execution.result.outcome, markers.read(reply)["outcome"], said in reply) == (outcome, outcome, True)
    assert execution.status == ("FAILED" if outcome == "infra" else "SUCCEEDED")
    assert (thread.pushes, world.held_leases(thread.run), world.agent_runs) == ([], [], 0)


def test_a_push_that_the_earlier_code_made_is_found(world):
    thread = world.pull()
    landed = thread.push({"app.py": "merged\n"}, parents=["pr", "main"])
    assert go_on(world, thread, "Publish", "publish", commit=landed).result.outcome == "pushed"
    assert f"Pushed {landed}" in thread.reply


def test_a_report_that_met_the_update_halfway_is_made_up_for(world):
    thread, crash = world.pull(), {"report": {"Error": "Runtime.ImportModuleError", "Cause": ""}}
    go_on(world, thread, "Unlock", "publish", crash=crash)
    assert (len(thread.replies), world.held_leases(thread.run)) == (1, [])
