"""The person goes on working while the agent does, and loses nothing."""

import re

import pytest
from support.checkouts import HALF_DONE, MIXED, having, meanwhile, resolve, status
from support.repos import AGENT_RESULT, RULES_RESULT

pytestmark = pytest.mark.usefixtures("model")

DECLINE = "echo No. > $MERGEMEND_OUTPUT/failure.md"
# The person's own view of the checkout, which has to be the same just after they acted and at the end.
VIEW = "git status --porcelain --branch --ignored; git rev-parse HEAD; git ls-files -s; git diff; cat .git/MERGE_HEAD"


def kept_commit(ran):
    return re.search(r"`git (?:merge|show) ([0-9a-f]{40})", ran["reason"])[1]


def assert_nothing_changed_after(repo, action, arguments, **how):
    ran = resolve(repo, *arguments, *meanwhile(repo, f"{action}; ({VIEW}) > ../view 2>&1; true", **how))
    now = repo.git("-c", f"alias.view=!({VIEW}) 2>&1; true", "view")
    assert now == (repo.path.parent / "view").read_bytes()
    assert (ran.status in (1, 2), "nothing was changed" in ran["reason"]) == (True, True), ran.out
    return ran


@pytest.fixture
def mixed(repo):
    repo.diverge(*MIXED).commit("other", {"a.txt": "other\n"}, ["start"])
    return repo.checkout()


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_an_edited_file_is_left_and_the_others_are_staged(mixed, operation):
    mixed.git(operation, "main", check=False)
    ran = resolve(mixed, *meanwhile(mixed, "echo mine > a.txt"))
    assert (ran.status, ran["outcome"], ran.by) == (1, "unresolved", {"a.txt": None, "app.py": "rule:imports"})
    assert ((mixed.path / "a.txt").read_text(), status(mixed)) == ("mine\n", HALF_DONE)
    assert b"<<<" not in mixed.show(kept_commit(ran), "a.txt")


@pytest.mark.parametrize(
    ("action", "state"),
    [
        ("echo mine >> app.py", "UU app.py"),
        ("rm app.py", "UU app.py"),
        ("chmod +x app.py", "UU app.py"),
        ("git add app.py", "M  app.py"),
        ("git rm -q app.py", "D  app.py"),
        ("rm app.py; mkdir app.py; echo mine > app.py/inner", "UU app.py"),
    ],
)
def test_what_is_done_to_a_file_that_a_rule_settled_stands(mixed, action, state):
    mixed.git("merge", "main", check=False)
    ran = resolve(mixed, *meanwhile(mixed, action))
    assert (ran.status, ran.by) == (1, {"a.txt": "agent", "app.py": None})
    assert status(mixed).splitlines()[:2] == ["M  a.txt", state]
    file = mixed.path / "app.py"
    assert not file.is_file() or b"<<<<<<<" in file.read_bytes()
    assert (mixed.path / "a.txt").read_bytes() == AGENT_RESULT


def test_an_edit_survives_an_agent_that_gives_up(mixed):
    mixed.git("merge", "main", check=False)
    ran = resolve(mixed, *meanwhile(mixed, "echo mine > app.py", then=DECLINE))
    assert (ran.by, (mixed.path / "app.py").read_text()) == ({"a.txt": None, "app.py": None}, "mine\n")


@pytest.mark.parametrize("action", ["echo mine > README", "echo mine > README; git add README"])
@pytest.mark.parametrize("arguments", [[], ["main"]])
def test_unrelated_work_is_no_obstacle(mixed, arguments, action):
    if not arguments:
        mixed.git("merge", "main", check=False)
    assert resolve(mixed, *arguments, *meanwhile(mixed, f"touch app.py; {action}"))["outcome"] == "resolved"
    files = [(mixed.path / name).read_bytes() for name in ("README", "a.txt", "app.py")]
    assert files == [b"mine\n", AGENT_RESULT, RULES_RESULT]


@pytest.mark.parametrize(
    ("operation", "action"),
    [
        ("merge", "git merge --abort"),
        ("merge", "git merge --abort; git switch -q other; echo mine > a.txt"),
        ("merge", "git merge --abort; git merge other"),
        ("merge", "git merge --abort; git switch -qc twin; git merge main"),
        ("merge", "git merge --abort; git cherry-pick main"),
        ("merge", "git merge --quit"),
        ("merge", "git commit -qam mine"),
        ("merge", "touch .git/index.lock"),
        ("rebase", "git rebase --abort"),
        ("rebase", "git rebase --skip"),
        ("cherry-pick", "git cherry-pick --abort"),
    ],
)
def test_an_operation_that_is_over_gets_nothing(mixed, operation, action):
    mixed.git(operation, "main", check=False)
    ran = assert_nothing_changed_after(mixed, action, [])
    assert mixed.show(kept_commit(ran), "app.py") == RULES_RESULT


WITH_BASE = [
    "echo mine > a.txt",
    "echo mine > app.py; git add app.py",
    "rm app.py",
    "git commit -q --allow-empty -m mine",
    "git switch -qc twin",
    "git switch -q --detach",
    "git merge other",
    "git merge -s ours --no-commit other",
    "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD",
    "touch .git/index.lock",
]


@pytest.mark.parametrize("action", WITH_BASE)
def test_a_verified_merge_that_no_longer_fits_is_kept_aside(mixed, action):
    ran = assert_nothing_changed_after(mixed, action, ["main"])
    assert mixed.parents(kept_commit(ran)) == [mixed.head, mixed.base]


@pytest.mark.parametrize("action", [*WITH_BASE, "echo mine > README; git add README", "touch new; git add -N new"])
def test_a_partial_merge_that_no_longer_fits_is_not_begun(mixed, action):
    assert assert_nothing_changed_after(mixed, action, ["main"], then=DECLINE)["commands"] == []


def test_aborting_a_partial_merge_keeps_an_unrelated_edit(mixed):
    resolve(mixed, "main", *meanwhile(mixed, "echo mine > README", then=DECLINE))
    assert status(mixed) == " M README\n" + HALF_DONE
    mixed.git("merge", "--abort")
    assert status(mixed) == " M README\n"


def test_a_conflicted_file_that_the_merge_would_not_rewrite_is_guarded_too(repo):
    repo.diverge(*having(MIXED, {"x": "1\n"}, {"x": "2\n"}, {"x": None})).checkout()
    assert "`x`" in assert_nothing_changed_after(repo, "echo mine > x", ["main"], then=DECLINE)["reason"]
