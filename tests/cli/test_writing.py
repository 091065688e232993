"""A write to a checkout destroys nothing, happens whole or not at all, and can be aborted."""

import os

import pytest
from support.checkouts import HALF_DONE, MIXED, everything, having, resolve, shell, smudge_with, status
from support.model import resolve as answer
from support.model import take
from support.repos import BY_RULES, FOR_AGENT, RULES_RESULT, Repo, executable, numbered, one_file, submodule, symlink

TEXT, OTHER = numbered(), numbered().replace("line", "row")
FOLDER = {"old/a": TEXT, "old/b": OTHER}
FOLDER_RENAMED = (FOLDER, {"old/c": "c\n"}, {"old/a": None, "old/b": None, "new/a": TEXT, "new/b": OTHER})
FOLDER_SPLIT = (FOLDER, {"old/c": "c\n"}, {"old/a": None, "old/b": None, "one/a": TEXT, "two/b": OTHER})
FILE_OR_FOLDER = ({}, {"x": TEXT}, {"x/inner": OTHER})
RENAMED_TWICE = ({"x": TEXT}, {"x": None, "h": TEXT}, {"x": None, "b": TEXT})

each_ending = pytest.mark.parametrize("sides", [BY_RULES, MIXED, ({}, {}, {})], ids=["full", "partial", "clean"])


def abort(repo):
    repo.git("merge", "--abort")
    assert status(repo) == ""
    # As after git's own merge, a file that conflicted outside a sparse checkout stays, with the head's content.
    repo.git("sparse-checkout", "reapply", check=False)


def assert_refused(repo, *arguments, said):
    before = everything(repo)
    ran = resolve(repo, *arguments)
    assert (ran.status, said in ran["reason"], "nothing was changed" in ran["reason"]) == (2, True, True), ran.out
    assert everything(repo) == before


@each_ending
@pytest.mark.parametrize(
    ("added", "own"),
    [("new", "new"), ("new", "new/deep/mine"), ("new/deep/theirs", "new"), ("new/deep/theirs", "new/deep")],
)
def test_an_ignored_file_in_the_way_is_named_and_kept(repo, sides, added, own):
    repo.diverge(*having(sides, {".gitignore": "new\n"}, base={added: "theirs\n"})).checkout()
    shell(repo, f"mkdir -p $(dirname {own}); echo mine > {own}")
    assert_refused(repo, "main", said=f"`{own}`")


def test_a_fast_forward_keeps_an_ignored_file_too(repo):
    repo.diverge({".gitignore": "new\n"}, {}, {"new": "theirs\n"}).checkout("start")
    (repo.path / "new").symlink_to("nowhere")
    assert_refused(repo, "main", said="`new`")


@each_ending
def test_an_ignored_file_in_a_folder_that_becomes_a_file_is_kept(repo, sides):
    ancestor = {".gitignore": "*.o\n", "d/x": "x\n"}
    repo.diverge(*having(sides, ancestor, base={"d/x": None, "d": "file\n"})).checkout()
    (repo.path / "d/x.o").write_text("mine\n")
    assert_refused(repo, "main", said="`d/x.o`")
    (repo.path / "d/x.o").rename(repo.path / "x.o")
    resolve(repo, "main")
    assert (repo.path / "d").read_text() == "file\n"


def test_an_ignored_file_that_an_abort_would_delete_is_kept(repo):
    repo.diverge(*RENAMED_TWICE).checkout()
    shell(repo, "echo x > .git/info/exclude; echo mine > x")
    assert_refused(repo, "main", said="`x`")


@pytest.mark.parametrize("own", ["old", "old/c", "old/c/mine"])
def test_a_resolution_in_a_stopped_merge_creates_no_path_over_a_persons_file(repo, model, own):
    repo.diverge(*FOLDER_RENAMED).checkout().git("merge", "main", check=False)
    shell(repo, f"echo old > .git/info/exclude; mkdir -p $(dirname {own}); echo mine > {own}")
    before, model.resolver = everything(repo), [answer({"id": "1", "take": "stay"})]
    ran = resolve(repo, "--model", "openai:m")
    assert (ran["outcome"], ran.by, everything(repo)) == ("unresolved", {"new/c": None}, before)


@each_ending
@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_not_to_see_is_kept(repo, sides, flag):
    repo.diverge(*having(sides, {"x": "1\n", "y": "1\n"}, base={"x": "2\n"})).checkout()
    repo.git("update-index", flag, "x", "y")
    shell(repo, "echo mine > x; echo mine > y")
    assert_refused(repo, "main", said="`x`")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_such_an_edit_is_kept_in_a_conflict_that_would_not_rewrite_it(repo, flag):
    repo.diverge(*one_file("x", "1\n", "2\n", None)).checkout().git("update-index", flag, "x")
    (repo.path / "x").write_text("mine\n")
    assert_refused(repo, "main", said="`x`")


@pytest.mark.parametrize(
    "setting",
    [
        "branch.pr.mergeoptions=--squash",
        "branch.pr.mergeoptions=--no-ff --no-commit",
        "branch.pr.mergeoptions=-s ours",
        "merge.ff=false",
        "merge.autoStash=true",
        "merge.verifySignatures=true",
        "submodule.recurse=true",
        "core.splitIndex=true",
        "core.ignoreStat=true",
    ],
)
def test_no_setting_changes_what_success_means(repo, setting):
    repo.diverge(*having(BY_RULES, {"m": submodule("1")}, base={"m": submodule("2")})).checkout()
    repo.git("config", *setting.split("="))
    repo.git("update-index", "--force-write-index")
    ran = resolve(repo, "main")
    assert (ran.status, repo.rev("pr"), repo.rev("ORIG_HEAD"), status(repo)) == (0, ran["commit"], repo.head, "")
    assert ((repo.path / "app.py").read_bytes(), repo.rev("pr@{1}")) == (RULES_RESULT, repo.head)


def test_a_linked_work_tree_is_written_and_the_main_one_is_not(repo, tmp_path):
    repo.diverge(*MIXED).checkout("main").git("worktree", "add", "-q", tmp_path / "linked", "pr")
    linked = Repo.__new__(Repo)
    linked.path = tmp_path / "linked"
    resolve(linked, "main")
    assert (status(linked), status(repo)) == (HALF_DONE, "")


EVERY_CHANGE = {
    "ancestor": {"b/gone": "1\n", "c": "file\n", "d/x": "1\n", "e": symlink("b"), "f": executable("1\n")},
    "base": {"b/gone": None, "c": None, "c/x": "1\n", "d/x": None, "d": "file\n", "e": None, "e/gone": "1\n"}
    | {"f": "2\n", "g/h/new": "1\n", "z.bin": "pointer\n"},
}


@each_ending
def test_a_filter_that_fails_halfway_leaves_no_trace(repo, sides):
    repo.diverge(*having(sides, **EVERY_CHANGE)).checkout()
    smudge_with(repo, "*.bin", "false")
    assert_refused(repo, "main", said="z.bin")
    assert repo.git("diff-files") == b""


def test_a_filter_that_fails_in_a_stopped_merge_leaves_no_trace(repo):
    sides = [side | {"z.py": side["app.py"]} for side in BY_RULES]
    repo.diverge(*sides).checkout().git("merge", "main", check=False)
    smudge_with(repo, "z.py", "false")
    assert_refused(repo, said="z.py")


def test_a_branch_that_cannot_move_takes_the_files_back(repo):
    repo.diverge(*having(BY_RULES, **EVERY_CHANGE)).checkout()
    (repo.path / ".git/refs/heads/pr.lock").touch()
    assert_refused(repo, "main", said="pr.lock")


@pytest.mark.skipif(os.geteuid() == 0, reason="root writes anywhere")
@each_ending
@pytest.mark.parametrize("change", [{"z/x": "2\n"}, {"z/x": None}, {"z/new": "1\n"}])
def test_a_folder_that_cannot_be_written_leaves_no_trace(repo, sides, change):
    repo.diverge(*having(sides, {"z/x": "1\n"}, base=change)).checkout()
    (repo.path / "z").chmod(0o555)
    assert_refused(repo, "main", said="z/")


def test_what_cannot_be_put_back_is_named_and_its_copy_is_kept(repo):
    repo.diverge(*having(BY_RULES, **EVERY_CHANGE)).checkout()
    smudge_with(repo, "*.bin", "touch c/stranger; false")
    ran = resolve(repo, "main")
    assert (ran.status, "nothing was changed" in ran["reason"]) == (3, False)
    assert "`c` could not be put back" in ran["reason"]
    (copies,) = (repo.path / ".git").glob("mergemend-*")
    assert (str(copies) in ran["reason"], (copies / "work-tree/c").read_text()) == (True, "file\n")


PARTIAL = {
    "content": FOR_AGENT,
    "clean changes of every kind": having(FOR_AGENT, **EVERY_CHANGE),
    "half settled": one_file("x", TEXT, numbered(l5="h", l20="head"), numbered(l6="b", l20="base")),
    "add/add": ({}, {"d/x": "1\n"}, {"d/x": "2\n"}),
    "modify/delete": one_file("d/x", TEXT, numbered(l1="new"), None),
    "rename/rename": RENAMED_TWICE,
    "rename/delete": ({"x": TEXT}, {"x": None, "d/h": TEXT}, {"x": None}),
    "directory rename": FOLDER_RENAMED,
    "directory split": FOLDER_SPLIT,
    "file/directory": FILE_OR_FOLDER,
    "file/directory of an edited file": ({"x": TEXT}, {"x": numbered(l1="new")}, {"x": None, "x/inner": OTHER}),
    "file/symlink": one_file("x", TEXT, numbered(l1="new"), symlink("elsewhere")),
    "binary": one_file("d/x", b"\0a", b"\0b", b"\0c"),
    "submodule": one_file("d/x", *map(submodule, "123")),
}
CHECKOUTS = {
    "plain": "find . -name .git -prune -o -type f -exec touch -t 200101010000 {} +",
    "crlf": "git config core.autocrlf true; git rm -rq .; git reset -q --hard",
    "sparse index": "git sparse-checkout set --sparse-index other",
    "no cone": "git sparse-checkout set --no-cone /README",
}


@pytest.mark.parametrize(
    ("swapped", "setup"), [(False, "plain"), (True, "crlf"), (False, "sparse index"), (True, "no cone")]
)
@pytest.mark.parametrize("kind", PARTIAL)
def test_an_abort_undoes_every_partial_result(repo, kind, swapped, setup):
    ancestor, head, base = having(PARTIAL[kind], *({"src/app.py": side["app.py"]} for side in BY_RULES))
    repo.diverge(ancestor, *((base, head) if swapped else (head, base))).checkout()
    shell(repo, CHECKOUTS[setup])
    before = everything(repo)
    ran = resolve(repo, "main")
    assert "`git merge --abort` undoes it" in ran["commands"][-1], ran.out
    assert repo.git("ls-files", "--unmerged")
    abort(repo)
    assert everything(repo) == before


def test_an_abort_is_not_promised_where_git_would_refuse_it(repo):
    repo.diverge(*having(MIXED, {".gitattributes": "*.bat text\n"}, base={"run.bat": "committed with CRLF\r\n"}))
    before = everything(repo.checkout())
    ran = resolve(repo, "main")
    if "`git merge --abort` undoes it" not in ran["commands"][-1]:
        assert "`run.bat`" in ran["reason"]
        repo.git("add", "run.bat")
    repo.git("merge", "--abort")
    assert everything(repo) == before


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("how", ["other", "--sparse-index other", "--no-cone /README"])
def test_a_conflict_outside_a_sparse_checkout_has_its_file(repo, how, stopped):
    sides = [{f"d/{path}": text for path, text in side.items()} for side in MIXED]
    repo.diverge(*having(sides, {"e/far": "1\n"}, base={"e/far": "2\n"})).checkout()
    repo.git("sparse-checkout", "set", *how.split())
    before = everything(repo)
    if stopped:
        repo.git("merge", "main", check=False)
    resolve(repo, *([] if stopped else ["main"]))
    assert status(repo) == "UU d/a.txt\nM  d/app.py\nM  e/far\n"
    assert ("<<<<<<< HEAD" in (repo.path / "d/a.txt").read_text(), (repo.path / "e").exists()) == (True, False)
    abort(repo)
    assert everything(repo) == before


def test_a_file_that_was_committed_with_crlf_keeps_it(repo):
    repo.diverge(*({"app.py": side["app.py"].replace("\n", "\r\n")} for side in BY_RULES)).checkout()
    repo.git("config", "core.autocrlf", "true")
    repo.git("merge", "main", check=False)
    assert resolve(repo)["outcome"] == "resolved"
    assert repo.show("", "app.py") == RULES_RESULT.replace(b"\n", b"\r\n")


@pytest.mark.parametrize(
    ("sides", "choice", "left"),
    [
        (FILE_OR_FOLDER, "head", ["x"]),
        (FILE_OR_FOLDER, "base", ["x/inner"]),
        (FOLDER_SPLIT, "move:two/c", ["one/a", "two/b", "two/c"]),
        (RENAMED_TWICE, "base", ["b"]),
    ],
)
def test_a_second_run_finishes_what_the_first_left(repo, model, sides, choice, left):
    resolve(repo.diverge(*sides).checkout(), "main")
    model.resolver = [take(choice)]
    assert resolve(repo, "--model", "openai:m")["outcome"] == "resolved"
    assert repo.git("ls-files", "--cached", "--others").decode().split() == ["README", *left]
    assert repo.git("diff-files") == b""


@pytest.mark.parametrize(("file_mode", "by"), [("true", None), ("false", "rule:imports")])
def test_a_mode_that_the_person_set_is_an_edit(repo, file_mode, by):
    repo.diverge(*BY_RULES).checkout().git("merge", "main", check=False)
    shell(repo, f"git config core.fileMode {file_mode}; chmod +x app.py")
    assert resolve(repo).by == {"app.py": by}
