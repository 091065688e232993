"""Where a stopped operation's settings come from, and what a failed agent leaves."""

import pytest
from support.checkouts import HALF_DONE, KEEP_BOTH, MIXED, agent, everything, having, resolve, shell, status
from support.model import Status
from support.repos import AGENT_RESULT, BY_RULES, RULES_RESULT

from mergemend.resolve import steps
from mergemend.resolve.verifier import Diagnostics
from mergemend.results import Diagnostic

pytestmark = pytest.mark.usefixtures("model")

NO_IMPORTS = "[rules]\nimports = false\n"


@pytest.mark.parametrize(
    "command",
    [
        "git rebase --merge main",
        "git rebase --apply main",
        "GIT_SEQUENCE_EDITOR=true git rebase -i main",
        "git rebase --onto main start",
        "git rebase --rebase-merges main",
        "git checkout -q main; git cherry-pick start..pr",
    ],
)
@pytest.mark.parametrize(("settings", "by"), [("", "rule:imports"), (NO_IMPORTS, None)])
def test_the_commits_being_replayed_do_not_choose_the_settings(repo, command, settings, by):
    ancestor, head, base = BY_RULES
    own = "" if settings else NO_IMPORTS
    repo.diverge(ancestor | {".mergemend.toml": settings}, {".mergemend.toml": own}, base).commit("pr", head)
    shell(repo.checkout(), f"{command}; true")
    assert repo.show("HEAD", ".mergemend.toml").decode() == own
    assert resolve(repo).by == {"app.py": by}


def test_a_merge_that_a_rebase_makes_again_belongs_to_the_rebase(repo):
    ancestor, head, side = BY_RULES
    repo.diverge(ancestor, head, {"unrelated": "u\n"})
    repo.commit("side", side | {".mergemend.toml": NO_IMPORTS}, ["start"])
    repo.commit("pr", {"app.py": RULES_RESULT, ".mergemend.toml": NO_IMPORTS}, ["pr", "side"])
    repo.checkout().git("rebase", "--rebase-merges=rebase-cousins", "main", check=False)
    ran = resolve(repo)
    assert (ran.by, ran["commands"][-1].split()[:3]) == ({"app.py": "rule:imports"}, ["git", "rebase", "--continue"])


def test_a_pick_of_ones_own_during_a_rebase_is_resolved(repo):
    shell(repo.diverge(*BY_RULES).checkout(), "GIT_SEQUENCE_EDITOR='echo edit pr >' git rebase -i start")
    repo.git("cherry-pick", "main", check=False)
    ran = resolve(repo)
    assert (ran["outcome"], ran["commands"][-1].split()[1]) == ("resolved", "cherry-pick")


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize(
    ("flags", "outcome", "exit_status"),
    [
        (("--model", "openai:m"), "infra", 3),
        (agent("exit 1"), "infra", 3),
        (agent("echo stray > README; git add README;" + KEEP_BOTH), "rejected", 1),
        (agent("echo '(' > app.py; git add app.py;" + KEEP_BOTH), "rejected", 1),
        (agent("echo No. > $MERGEMEND_OUTPUT/failure.md"), "unresolved", 1),
    ],
)
def test_an_agent_that_fails_leaves_the_rules_work_for_another_try(repo, model, stopped, flags, outcome, exit_status):
    model.resolver = [Status(401)]
    repo.diverge(*MIXED).checkout()
    if stopped:
        repo.git("merge", "main", check=False)
    ran = resolve(repo, *([] if stopped else ["main"]), *flags)
    assert (ran["outcome"], ran.status, status(repo)) == (outcome, exit_status, HALF_DONE)
    assert "The rules' work is in your work tree" in ran["reason"]
    assert ((repo.path / "app.py").read_bytes(), repo.rev("MERGE_HEAD")) == (RULES_RESULT, repo.base)
    assert "(agent)" not in (repo.path / ".git/MERGE_MSG").read_text()
    assert resolve(repo, *agent(KEEP_BOTH))["outcome"] == "resolved"
    assert repo.show("", "a.txt") == AGENT_RESULT


def test_a_budget_that_runs_out_leaves_the_rules_work(repo):
    repo.diverge(*having(MIXED, {".mergemend.toml": "[budget]\ntokens = 1\n"})).checkout()
    ran = resolve(repo, "main", "--model", "openai:m")
    assert (ran["outcome"], "ran out" in ran["reason"], status(repo)) == ("unresolved", True, HALF_DONE)


def test_an_outage_keeps_its_outcome_when_the_rules_work_cannot_be_written(repo):
    repo.diverge(*having(MIXED, base={"new": "theirs\n"})).checkout()
    (repo.path / "new").write_text("mine\n")
    before = everything(repo)
    ran = resolve(repo, "main", *agent("exit 1"))
    assert (ran["outcome"], "nothing was changed" in ran["reason"], everything(repo)) == ("infra", True, before)


def test_an_outage_in_a_dry_run_writes_nothing(repo):
    before = everything(repo.diverge(*MIXED).checkout())
    assert (resolve(repo, "main", "--dry-run", *agent("exit 1"))["outcome"], everything(repo)) == ("infra", before)


@pytest.mark.parametrize(("sides", "left"), [(MIXED, "UU a.txt\nUU app.py\n"), (BY_RULES, "")])
def test_a_rules_result_that_the_verifier_refuses_is_not_written(repo, monkeypatch, sides, left):
    monkeypatch.setattr(steps, "verify", lambda *_: Diagnostics([Diagnostic("syntax", "app.py")]))
    ran = resolve(repo.diverge(*sides).checkout(), "main", *agent(KEEP_BOTH))
    assert (ran["outcome"], status(repo)) == ("rejected", left)
