"""The table of stages, and the ASL file and template.yaml that have to agree with it."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from typing import get_args

import pytest

from mergemend.chain import request
from mergemend.chain.command import Command
from mergemend.chain.policy import Policy
from mergemend.chain.run import Admission, Run
from mergemend.chain.services import Services
from mergemend.chain.states import TERMS, State
from mergemend.local.application import ROOT, Application
from mergemend.outcomes import Outcome, Stop
from mergemend.stages import table
from mergemend.stages.step import step

ASL = json.loads((ROOT / "statemachine/mergemend.asl.json").read_text())["States"]
BY_LABEL = {state.label: state for state in State}
GIVEN = {"command": "resolve", "repository": "acme/x", "number": 1}


def reachable(command):
    """Each state that a run of this command can enter, with where its stage may send it."""
    found, pending = {}, [State.AUTHORIZE]
    while pending:
        state = pending.pop()
        if state is not State.DONE and state not in found:
            found[state] = table.row(command, state).goes_to
            pending += [*found[state], TERMS[state].after_crash]
    return found


def entered(name, following=None):
    """The state that the ASL file enters from `name`, through its choices and waits, when a stage returned this."""
    while name not in BY_LABEL:
        node = ASL[name]
        if node["Type"] == "Fail":
            return State.DONE
        if node["Type"] == "Choice":
            chosen = (each["Next"] for each in node["Choices"] if each["StringEquals"] == following)
            name = next(chosen, node["Default"])
        else:
            name = node["Next"]
    return BY_LABEL[name]


def test_the_asl_file_has_the_tables_states_and_no_others():
    in_the_table = {state for command in get_args(Command) for state in reachable(command)}
    assert {name for name, node in ASL.items() if node["Type"] == "Task"} == {state.label for state in in_the_table}
    assert in_the_table == set(TERMS) == set(State) - {State.DONE}


@pytest.mark.parametrize("state", TERMS)
def test_the_asl_file_has_the_tables_transitions_and_no_others(state):
    goes_to = {to for command in get_args(Command) for to in reachable(command).get(state, ())}
    after = ASL[state.label]["Next"]
    assert {to: entered(after, to) for to in goes_to} == {to: to for to in goes_to}
    assert {entered(after, anything) for anything in State} == goes_to


@pytest.mark.parametrize("state", TERMS)
def test_the_asl_file_retries_and_catches_as_the_terms_say(state):
    node, terms = ASL[state.label], TERMS[state]
    (catch,) = node["Catch"]
    assert (catch["ResultPath"], entered(catch["Next"])) == (f"$.crash.{state}", terms.after_crash)
    pauses = [
        retry["IntervalSeconds"] * retry["BackoffRate"] ** n
        for retry in node["Retry"]
        if "Crashed" in retry["ErrorEquals"]
        for n in range(retry["MaxAttempts"])
    ]
    assert tuple(pauses) == terms.retries
    assert set(terms.writes.split()) <= set(Run.model_fields)


@pytest.mark.parametrize("state", sorted(set(TERMS) - {State.AGENT}))
def test_each_function_is_told_its_state_and_has_the_token_of_its_terms(state):
    node = ASL[state.label]
    assert node["Parameters"] == {"state": state, "run.$": "$"}
    variables = Application("x", {}).function(node["Resource"].strip("${}"))["Environment"]
    alias = variables.get("MERGEMEND_TOKENS_ALIAS", "").rpartition(":")[2]
    assert (alias or None) == TERMS[state].token
    assert not (alias and TERMS[state].parses_content)


def test_the_policys_limits_default_as_the_stacks_do():
    parameters = Application("x", {}).parameters
    limits = {name.title().replace("_", ""): str(value) for name, value in Policy() if name.startswith("max_")}
    assert len(limits) == 4
    assert limits.items() <= parameters.items()


def test_a_row_loads_no_other_stage():
    code = "import sys; from mergemend.stages.table import *; row('resolve', State.LOCK); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "mergemend.stages.turns" in loaded
    assert not [name for name in loaded if name.startswith(("mergemend.resolve", "tree_sitter", "dulwich", "boto"))]


def step_with(stage, state, monkeypatch, goes_to=frozenset(State)):
    monkeypatch.setattr(table, "row", lambda *_: table.Row(stage, goes_to))
    given = Run(id="x", started=datetime.now(UTC), input=GIVEN)
    given.end(Outcome.RESOLVED, "It was verified.")
    try:
        return step(given, state, Services(Policy(), None, None))
    finally:
        assert (given.outcome, given.admission) == ("resolved", Admission())


def test_report_cannot_change_the_outcome(monkeypatch):
    def report(run, _services):
        run.end(Outcome.PUSHED, "So it says.")
        return State.UNLOCK

    with pytest.raises(RuntimeError, match="report may not write ending"):
        step_with(report, State.REPORT, monkeypatch)


def test_no_stage_goes_where_the_table_has_no_way(monkeypatch):
    with pytest.raises(RuntimeError, match="no way from rules to publish"):
        step_with(lambda *_: State.PUBLISH, State.RULES, monkeypatch, {State.VERIFY})


def test_a_stop_after_the_ending_leaves_it_as_it_was(monkeypatch):
    def keep(_run, _services):
        raise Stop(Outcome.INFRA, "The forge is down.")

    run, following = step_with(keep, State.KEEP, monkeypatch)
    assert (run.outcome, following) == ("resolved", State.CONCLUDE)


@pytest.mark.parametrize(
    ("more", "trigger"),
    [
        ({}, "operator"),
        ({"requester": "someone"}, "operator"),
        ({"requester": "someone", "comment_id": 7}, "comment"),
        ({"requester": "someone", "trigger": " Comment"}, "comment"),
    ],
)
def test_every_request_has_a_trigger(more, trigger):
    assert request.parse(GIVEN | more).trigger == trigger


@pytest.mark.parametrize(
    ("more", "outcome"),
    [
        ({"trigger": "operator"}, "pushed"),
        ({"trigger": "operator", "requester": "stranger"}, "denied"),
        ({"trigger": "comment", "requester": "stranger"}, "denied"),
        ({"trigger": "comment"}, "usage"),
        ({"trigger": None}, "usage"),
    ],
)
def test_only_an_operator_has_rights_with_no_requester(world, more, outcome):
    thread = world.pull()
    assert world.by_hand(GIVEN | {"repository": thread.project.name} | more).result.outcome == outcome
    assert len(thread.pushes) == (outcome == "pushed")
