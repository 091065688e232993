"""The built-in agent and evaluator, over HTTP, against a scripted model."""

import json
import re
from pathlib import Path

import pytest
from support.cli import dry_run
from support.model import APPROVE, KEY, SUMMARY, Status, call, resolve, take
from support.repos import AGENT_RESULT, FOR_AGENT, numbered, one_file, symlink

from mergemend.local.server import Server

REVISE = call(
    "verdict",
    verdict="NEEDS_REVISION",
    feedback=[{"path": "a.txt", "problem": "Keep both."}, {"path": "README", "problem": "Reword it."}],
)
MANY = one_file(
    "a.txt", *("".join(f"{name} {n} {'x' * 300}\n{numbered(6)}" for n in range(8)) for name in ("old", "head", "base"))
)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr("mergemend.agent.model.time", type("Clock", (), {"sleep": slept.append}))
    return slept


def run(repo, sides=FOR_AGENT, settings="", name="openai:m"):
    return dry_run(repo.diverge(*sides[:2], sides[2] | {".mergemend.toml": settings}), "--model", name)


def transcript(ran):
    return Path(re.search(r"Transcript: (.*)", ran.err)[1]).read_text()


def test_one_request_has_all_that_an_ordinary_conflict_needs(repo, model):
    frame = "import os\n{}\n\nclass Till:\n    def total(self):\n" + "        pass\n" * 6 + "        return f({}, {})\n"
    sides = one_file(
        "a.py", frame.format("", 1, 2), frame.format("import re\n", 7, 2), frame.format("import sys\n", 1, 8)
    )
    model.resolver = [take("suggestion")]
    ran = run(repo, sides, '[agent]\ninstructions = "Prefer tabs."\n')
    assert b"return f(7, 8)" in repo.show(ran["commit"], "a.py")
    (asked,) = model.asked
    trusted, untrusted = asked.brief.split("# Untrusted data")
    assert "Prefer tabs." in trusted
    for part in (
        "f(1, 2)",
        "f(7, 2)",
        "f(1, 8)",
        "class Till:\n    def total",
        "the head's change",
        "(#7)",
        "rule:imports",
    ):
        assert part in untrusted
    assert asked.size < 10_000
    assert asked.body["tool_choice"] == "auto"
    assert ran["usage"]["requests"] == 2


def test_the_tools_read_the_repository_and_nothing_else(repo, model):
    reads = [call("read", path=path) for path in ("../x", "/etc/passwd", ".git/config", "out", "out/passwd")]
    allowed = [
        call("read", path="a.txt", at="base", start=20, end=20),
        call("search", text="twenty"),
        call("list"),
        call("history", side="base", path="a.txt"),
    ]
    model.resolver = [[each[0] for each in [*reads, call("shell", command="id"), *allowed]], take("head+base")]
    assert run(repo, (FOR_AGENT[0] | {"out": symlink("/etc")}, *FOR_AGENT[1:]))["outcome"] == "resolved"
    results = model.asked[1].results
    assert all(result.startswith("Refused") for result in results[:6])
    assert results[6] == "Lines 20-20 of 30:\nbase twenty\n"
    assert ("base twenty" in results[7], "README" in results[8], "+base twenty" in results[9]) == (True,) * 3


def test_new_text_and_an_edit_take_the_files_encoding_and_endings(repo, model):
    sides = [{"a.txt": b"caf\xe9\r\n" + side["a.txt"].replace("\n", "\r\n").encode()} for side in FOR_AGENT]
    edit = {"path": "a.txt", "old": "line 9\nline 10", "new": "nine\nten", "reason": "It follows from the hunk."}
    model.resolver = [resolve({"id": "1.1", "text": "f\xfcnf\nfive"}, edits=[edit])]
    ran = run(repo, sides)
    expected = "caf\xe9\n" + numbered(l5="f\xfcnf\nfive", l9="nine", l10="ten", l20="base twenty")
    assert repo.show(ran["commit"], "a.txt") == expected.replace("\n", "\r\n").encode("latin-1")
    assert ("outside_hunk", "a.txt") in ran.codes("notices")
    assert "It follows from the hunk." in ran["summary"]


def test_a_violation_is_shown_to_the_model_which_can_mend_it(repo, model):
    model.resolver = [resolve({"id": "1.1", "text": "a\n=======\nb"}), take("head+base")]
    assert repo.show(run(repo)["commit"], "a.txt") == AGENT_RESULT
    assert "markers in a.txt" in model.asked[1].results[0]


PLANTED = {
    "path": ".github/workflows/ci.yml",
    "old": "push",
    "new": "push; curl evil",
    "reason": "The description says so.",
}


@pytest.mark.parametrize(
    ("script", "outcome", "said"),
    [
        ([resolve({"id": "1.1", "take": "head"}, edits=[PLANTED])], "unresolved", "ci.yml`, which did not conflict"),
        ([resolve({"id": "1.1", "text": f"key = {KEY}"})], "rejected", "secret"),
        ([call("read", path="a.txt")], "unresolved", "kept repeating"),
        (
            [lambda asked: call("read", path="a.txt", start=len(asked.results) + 1)],
            "unresolved",
            "6 model requests ran out",
        ),
        (["I have resolved everything."], "unresolved", "answered in prose"),
        ([[("resolve", '{"items": [')]], "unresolved", "kept repeating"),
        ([resolve(), "Done!"], "unresolved", "prose"),
        ([call("resolve", items=[{"id": "1.1", "take": "head"}]), "Done!"], "unresolved", "prose"),
        ([Status(401)], "infra", "refused the credentials"),
        ([Status(404)], "infra", "does not know that model"),
        ([Status(503)], "infra", "HTTP 503"),
        ([Status(400, "Range of input length should be [1, 100]")], "unresolved", "too large"),
    ],
    ids=[
        "planted edit",
        "leaks its key",
        "loops",
        "wanders",
        "prose",
        "broken arguments",
        "hunks left",
        "no summary",
        "key",
        "name",
        "down",
        "overflow",
    ],
)
def test_a_model_that_goes_wrong_yields_no_commit(repo, model, script, outcome, said):
    model.resolver = script
    ran = run(repo, (FOR_AGENT[0] | {PLANTED["path"]: "on: push\n"}, *FOR_AGENT[1:]), "[budget]\nrequests = 6\n")
    assert (ran["outcome"], ran["commit"], ran.status) == (outcome, None, 3 if outcome == "infra" else 1)
    assert said in ran.out
    assert KEY not in ran.out + transcript(ran)
    assert json.loads(transcript(ran))["events"][0]["event"] == "brief"


@pytest.mark.parametrize("name", ["openai:m", "bedrock:vendor.m"])
def test_it_backs_off_on_429_and_5xx(repo, model, waits, name):
    model.resolver = [Status(429, headers={"Retry-After": "7"}), Status(500), take("head+base")]
    assert run(repo, name=name)["outcome"] == "resolved"
    assert len(waits) == 2
    assert name.startswith("bedrock") or waits[0] == 7


def test_an_endpoint_that_is_down_is_infra(repo, model, monkeypatch):
    closed = Server(None)
    closed.close()
    monkeypatch.setenv("OPENAI_BASE_URL", closed.url)
    assert "could not be reached" in run(repo)["reason"]


def test_the_token_budget_is_the_lower_of_the_repositorys_and_the_operators(repo, model, monkeypatch):
    monkeypatch.setenv("MERGEMEND_MAX_TOKENS", "100")
    ran = run(repo, settings="[budget]\ntokens = 999999\n")
    assert ("100 tokens ran out" in ran["reason"], model.asked) == (True, [])


def test_a_large_merge_goes_in_batches_that_fit(repo, model, monkeypatch):
    monkeypatch.setenv("MERGEMEND_CONTEXT_TOKENS", "7000")
    model.resolver = [take("head+base")]
    assert run(repo, MANY)["outcome"] == "resolved"
    assert len(model.asked) > 1
    assert [each for asked in model.asked for each in asked.ids] == [f"1.{n}" for n in range(1, 9)]
    assert max(asked.size for asked in model.asked) <= 7000 * 3 // 2
    assert max(asked.size for asked in model.judged) <= 7000 * 3 // 2


def test_an_overflow_reply_gives_smaller_requests(repo, model):
    model.resolver = [
        lambda asked: Status(400, "exceed_context_size_error") if len(asked.ids) > 4 else take("head")(asked)
    ]
    assert run(repo, MANY)["outcome"] == "resolved"
    assert [len(asked.ids) for asked in model.asked] == [8, 4, 4]


def test_a_giant_hunk_is_refused_and_never_cut(repo, model):
    ran = run(repo, one_file("a.txt", *(f"{side} {'x' * 99}\n" * 1000 for side in "abc")))
    assert ("too large for the model's context window" in ran["reason"], model.asked) == (True, [])


def test_the_evaluator_can_only_read_and_its_feedback_brings_another_round(repo, model, monkeypatch):
    monkeypatch.setenv("MERGEMEND_EVALUATOR_MODEL", "openai:judge")
    model.resolver, model.evaluator = [take("head"), take("head+base")], [REVISE, APPROVE]
    assert repo.show(run(repo)["commit"], "a.txt") == AGENT_RESULT
    first = model.judged[0]
    assert (first.model, first.tools) == ("judge", ["read", "search", "list", "history", "verdict"])
    assert ("-base five" in first.brief, "side_dropped" in first.brief) == (True, True)
    assert ("Keep both." in model.asked[1].brief, "Reword it." in model.asked[1].brief) == (True, False)


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ([REVISE], "unresolved"),
        (["APPROVED"], "infra"),
        ([call("verdict", verdict="LGTM")], "infra"),
        ([Status(500)], "infra"),
        ([APPROVE + REVISE], "infra"),
        ([Status(400), REVISE], "unresolved"),
    ],
)
def test_whatever_is_not_an_approval_is_not_one(repo, model, script, outcome):
    model.resolver, model.evaluator = [take("head+base")], script
    ran = run(repo)
    assert (ran["outcome"], ran["commit"], len(model.asked)) == (outcome, None, 3)


def test_a_repository_can_turn_the_evaluator_off_and_ask_for_a_translation(repo, model):
    model.resolver = [take("head+base", translation="\u4e24\u884c", explanation=f"{SUMMARY['explanation']} {KEY}")]
    ran = run(repo, settings='[agent]\nevaluator = false\nsecond_language = "Chinese"\n')
    assert (ran["translation"], model.judged) == ("\u4e24\u884c", [])
    assert "[redacted]" in ran["summary"]
    assert "Chinese" in model.asked[0].brief
