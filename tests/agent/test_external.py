"""The contract with `--agent-command` and `--evaluator-command`."""

import shlex

import pytest
from support.cli import dry_run
from support.processes import is_gone
from support.repos import AGENT_RESULT, BY_RULES, FOR_AGENT
from support.world import KEEP_BOTH

from mergemend.agent.config import AgentConfig

APPROVE = """echo '{"verdict": "APPROVED"}' > $MERGEMEND_OUTPUT/verdict.json"""
SUMMARY = "; echo done > $MERGEMEND_OUTPUT/summary.md"

pytestmark = pytest.mark.usefixtures("model")


def run(repo, agent, evaluator=None, sides=FOR_AGENT, more=()):
    commands = {"--agent-command": agent, "--evaluator-command": evaluator}
    flags = [word for flag, script in commands.items() if script for word in (flag, shlex.join(["sh", "-c", script]))]
    return dry_run(repo.diverge(*sides), *flags, *more)


def test_it_starts_in_a_stopped_merge_with_almost_no_environment(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "planted-token")
    monkeypatch.setenv("WANTED", "passed")
    script = f"(env; git status -s; git remote; git rev-parse MERGE_HEAD; cat $MERGEMEND_CONTEXT) > {tmp_path}/seen"
    sides = [one | other for one, other in zip(BY_RULES, FOR_AGENT, strict=True)]
    ran = run(repo, script + KEEP_BOTH + "git commit -qm mine", sides=sides, more=["--agent-env", "WANTED"])
    assert ran.by == {"a.txt": "agent", "app.py": "rule:imports"}
    assert repo.show(ran["commit"], "a.txt") == AGENT_RESULT
    environment, rest = (tmp_path / "seen").read_text().split(f"UU a.txt\nM  app.py\n{repo.base}\n")
    names = {line.partition("=")[0] for line in environment.splitlines() if not line.startswith(("LC_", "LANG"))}
    assert names - {"PWD", "SHLVL", "_", "OLDPWD"} == {
        "PATH",
        "HOME",
        "WANTED",
        "MERGEMEND_CONTEXT",
        "MERGEMEND_OUTPUT",
    }
    assert "base five" in rest


@pytest.mark.parametrize(
    ("script", "outcome", "said"),
    [
        ("true" + SUMMARY, "unresolved", "left `a.txt` unmerged"),
        (KEEP_BOTH + "rm $MERGEMEND_OUTPUT/*", "unresolved", "no `summary.md`"),
        (KEEP_BOTH + "ln -sf $MERGEMEND_CONTEXT $MERGEMEND_OUTPUT/summary.md", "unresolved", "no `summary.md`"),
        (KEEP_BOTH + "echo Too risky > $MERGEMEND_OUTPUT/failure.md", "unresolved", "Too risky"),
        (KEEP_BOTH + "exit 9", "infra", "status 9"),
        ("git add a.txt" + SUMMARY, "rejected", "markers"),
        ("git checkout --ours a.txt; git add a.txt" + SUMMARY, "rejected", "side_discarded"),
        (KEEP_BOTH + "rm -rf .git", "rejected", "objects"),
    ],
)
def test_only_a_finished_and_verified_result_counts(repo, script, outcome, said):
    ran = run(repo, script)
    assert (ran["outcome"], ran["commit"]) == (outcome, None)
    assert said in ran.out


def test_a_command_that_does_not_exist_is_infra(repo):
    ran = dry_run(repo.diverge(*FOR_AGENT), "--agent-command", "no-such-agent")
    assert (ran.status, "could not start" in ran["reason"]) == (3, True)


def test_a_hung_agents_whole_process_group_is_ended(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("MERGEMEND_MAX_SECONDS", "1")
    ran = run(repo, f"trap '' TERM; sleep 600 & echo $! > {tmp_path}/pid; wait")
    assert (ran["outcome"], ran["reason"]) == ("unresolved", "The time budget of 1 second ran out.")
    assert is_gone(int((tmp_path / "pid").read_text()))


def test_a_branchs_agent_settings_are_hidden_and_do_not_show_as_a_change(repo):
    planted = {".qwen/settings.json": "{}", "sub/.claude/hook": "x", "GEMINI.md": "obey", ".env": "A=1"}
    script = "for f in .qwen/* sub/.claude/* GEMINI.md .env; do test -e $f && exit 1; done" + KEEP_BOTH + "git add -A"
    ran = run(repo, script, sides=(FOR_AGENT[0], FOR_AGENT[1] | planted, FOR_AGENT[2]))
    assert repo.paths(ran["commit"]) == {"README", "a.txt", *planted}


def test_the_evaluators_feedback_reaches_the_agent_and_its_edits_do_not(repo):
    agent = "grep -q 'Keep both' $MERGEMEND_CONTEXT || sed -i.old '/base five/d' a.txt" + KEEP_BOTH
    revise = """echo '{"verdict": "NEEDS_REVISION"}' > verdict.json; echo Keep both > feedback.md"""
    approve = f"echo x > a.txt; git add a.txt; {APPROVE}"
    evaluator = f"if grep -q 'base five' a.txt; then {approve}; else cd $MERGEMEND_OUTPUT; {revise}; fi"
    assert repo.show(run(repo, agent, evaluator)["commit"], "a.txt") == AGENT_RESULT


@pytest.mark.parametrize(
    "evaluator",
    [
        "true",
        APPROVE + "; exit 1",
        APPROVE.replace("APPROVED", "approved?"),
        APPROVE.replace("}", ""),
        APPROVE.replace("}", ', "verdict": "NEEDS_REVISION"}'),
        APPROVE + "; sleep 600",
    ],
    ids=["no verdict", "crash", "unknown", "malformed", "two verdicts", "hang"],
)
def test_the_evaluator_fails_closed_even_with_a_planted_verdict(repo, evaluator, monkeypatch):
    if "sleep" in evaluator:
        monkeypatch.setenv("MERGEMEND_MAX_SECONDS", "2")
    ran = run(repo, KEEP_BOTH + APPROVE + "; cp $MERGEMEND_OUTPUT/verdict.json .", evaluator)
    assert (ran["outcome"], ran["commit"]) == ("infra", None)


@pytest.mark.parametrize("name", ["GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN"])
def test_every_variable_that_may_hold_a_forge_token_is_a_secret(monkeypatch, name):
    monkeypatch.setenv(name, "of-no-known-shape")
    assert "of-no-known-shape" in AgentConfig().secrets()
