"""`mergemend resolve` in a user's own repository."""

import os
import subprocess

import pytest
from support.checkouts import MIXED, resolve
from support.cli import dry_run, mergemend
from support.repos import BY_RULES, RULES_RESULT, Repo, numbered, one_file


def state(repo):
    files = {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file() and "objects" not in path.parts}
    return files, repo.git("for-each-ref")


def test_it_merges_as_git_merge_does_and_runs_none_of_the_repositorys_programs(repo):
    repo.diverge(BY_RULES[0] | {".gitattributes": "* merge=evil\n"}, *BY_RULES[1:]).checkout()
    repo.git("config", "merge.evil.driver", "touch ran")
    (repo.path / ".git/hooks").mkdir()
    (repo.path / ".git/hooks/post-merge").write_text("#!/bin/sh\ntouch ran\n")
    (repo.path / ".git/hooks/post-merge").chmod(0o755)
    ran = resolve(repo, "main")
    assert (ran.status, ran["outcome"], ran["commit"]) == (0, "resolved", repo.rev("HEAD"))
    assert repo.parents("pr") == [repo.head, repo.base]
    assert (repo.path / "app.py").read_bytes() == RULES_RESULT
    assert repo.git("status", "--porcelain") == b""
    assert resolve(repo, "main")["outcome"] == "no_conflict"


def test_a_dry_run_touches_nothing_and_works_in_a_bare_repository(repo, tmp_path):
    before = state(repo.diverge(*BY_RULES).checkout())
    assert repo.show(resolve(repo, "main", "--dry-run")["commit"], "app.py") == RULES_RESULT
    assert state(repo) == before
    assert dry_run(Repo(tmp_path / "bare", bare=True).diverge(*BY_RULES))["outcome"] == "resolved"


def test_a_partial_result_is_an_ordinary_stopped_merge(repo):
    ran = resolve(repo.diverge(*MIXED).checkout(), "main")
    assert (ran.status, ran.by) == (1, {"a.txt": None, "app.py": "rule:imports"})
    assert repo.git("status", "--porcelain") == b"UU a.txt\nM  app.py\n"
    assert "<<<<<<< HEAD\nhead five\n=======\nbase five\n>>>>>>> main\n" in (repo.path / "a.txt").read_text()
    repo.git("merge", "--abort")
    assert (repo.git("status", "--porcelain"), repo.rev("HEAD")) == (b"", repo.head)


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_a_stopped_operation_gets_what_can_be_settled_and_is_not_continued(repo, operation):
    repo.diverge(*MIXED).checkout().git(operation, "main", check=False)
    before, marked = repo.rev("HEAD"), (repo.path / "a.txt").read_bytes()
    assert resolve(repo)["outcome"] == "unresolved"
    assert repo.git("status", "--porcelain") == b"UU a.txt\nM  app.py\n"
    assert (repo.show("", "app.py"), (repo.path / "a.txt").read_bytes()) == (RULES_RESULT, marked)
    assert repo.rev("HEAD") == before
    repo.git(operation, "--abort")


def test_the_users_own_edits_are_kept(repo):
    repo.diverge(*MIXED).checkout().git("merge", "main", check=False)
    (repo.path / "a.txt").write_text("my own resolution\n")
    with (repo.path / "app.py").open("a") as file:
        file.write("mine = 1\n")
    assert resolve(repo)["outcome"] == "unresolved"
    assert (repo.path / "a.txt").read_text() == "my own resolution\n"
    assert (repo.path / "app.py").read_bytes() == RULES_RESULT + b"mine = 1\n"


def test_a_half_settled_file_keeps_markers_only_where_it_is_open(repo):
    repo.diverge(*one_file("x", numbered(), numbered(l5="h", l20="head"), numbered(l6="b", l20="base"))).checkout()
    repo.git("config", "core.autocrlf", "true")
    repo.git("merge", "main", check=False)
    resolve(repo)
    text = (repo.path / "x").read_bytes()
    assert (text.count(b"<<<<<<<"), b"\r\nh\r\nb\r\n" in text) == (1, True)


def _dirty(repo):
    (repo.path / "app.py").write_text("unsaved work\n")


def _in_the_way(repo):
    repo.commit("main", {"new.txt": "theirs\n"})
    (repo.path / "new.txt").write_text("untracked work\n")


@pytest.mark.parametrize(
    ("change", "arguments", "status", "said"),
    [
        (None, ["nowhere"], 2, "unknown revision"),
        (None, ["--", "--help"], 2, "unknown revision"),
        (None, [], 2, "Name the BASE"),
        (None, ["main", "--bogus"], 2, "--bogus"),
        (None, ["main", "--model", "gpt"], 2, "is not a model"),
        (None, ["main", "--model", "openai:x", "--no-model"], 2, "Choose one"),
        (None, ["main", "--agent-command", "'open"], 2, "cannot be split"),
        (_dirty, ["main"], 2, "uncommitted changes"),
        (_in_the_way, ["main"], 2, "nothing was changed"),
        (lambda repo: repo.commit("other", {"x": "x\n"}, []), ["other"], 1, "unrelated histories"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(repo, change, arguments, status, said):
    repo.diverge(*BY_RULES).checkout()
    if change:
        change(repo)
    before = {path: data for path, data in state(repo)[0].items() if ".git" not in path.parts}, state(repo)[1]
    ran = mergemend("resolve", "-C", repo.path, *arguments)
    assert (ran.status, ran.out, ran.err.count("\n")) == (status, "", 1)
    assert said in ran.err
    assert said in mergemend("resolve", "--json", "-C", repo.path, *arguments)["reason"]
    assert ({path: path.read_bytes() for path in before[0]}, state(repo)[1]) == before


def test_no_repository_and_an_old_git_are_named(tmp_path, monkeypatch):
    assert "is not a git repository" in mergemend("verify", "HEAD", "-C", tmp_path).err
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.34.1\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    ran = mergemend("resolve", "main")
    assert (ran.status, ran.err) == (2, "mergemend: mergemend needs git 2.39 or newer, and found 2.34.1.\n")


def test_a_path_cannot_drive_the_terminal_or_a_ci_runner(repo):
    repo.diverge(*one_file("\x1b[2J\n::error::x", "1\n", "2\n", "3\n"))
    out = mergemend("resolve", "main", "--head", "pr", "--dry-run", "-C", repo.path).out
    assert "\\x1b[2J\\n::error::x" in out
    assert "\x1b" not in out


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_what_it_needs(repo, tmp_path, kind):
    repo.diverge(*BY_RULES).git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    subprocess.run(["git", "clone", "-q", f"--filter={kind}", "-b", "pr", f"file://{repo.path}", clone], check=True)
    assert mergemend("resolve", "origin/main", "-C", clone, "--json")["outcome"] == "resolved"


def test_bench_compares_with_what_people_committed(repo, tmp_path):
    merge = repo.diverge(*BY_RULES).candidate({"app.py": "import os\nimport sys\nimport re\n\nos.sep\n"})
    repo.git("update-ref", "refs/heads/pr", merge)
    cases = tmp_path / "cases.jsonl"
    cases.write_text(f'\ufeff{{"merge": "{merge}", "head": "{repo.head}", "base": "{repo.base}"}}\r\n\r\n')
    for more in ([], ["--cases", cases]):
        ran = mergemend("bench", repo.path, "--json", *more)
        assert ran["merges"] == {"total": 1, "settled": 1, "exact": 0, "white_space_aside": 0, "line_order_aside": 1}
        assert (ran["people"]["accepted"], list(ran["by_rule"])) == (1, ["imports"])
