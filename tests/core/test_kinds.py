"""Every kind of conflict is named, is never resolved by default, and has choices that the verifier accepts."""

import pytest
from support.cli import dry_run
from support.model import resolve
from support.repos import executable, numbered, one_file, submodule, symlink

from mergemend import limits

TEXT, OTHER = numbered(), numbered().replace("line", "row")
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 1\n"
FOLDER = {"old/a": TEXT, "old/b": OTHER}

# The sides, and for each choice the paths that it leaves.
KINDS = {
    "modify/delete": (one_file("x", TEXT, numbered(l1="new"), None), {"keep": {"x"}, "delete": set()}),
    "rename/rename": (
        ({"x": TEXT}, {"x": None, "h": TEXT}, {"x": None, "b": TEXT}),
        {"head": {"h"}, "base": {"b"}, "both": {"h", "b"}},
    ),
    "rename/delete": (({"x": TEXT}, {"x": None, "h": TEXT}, {"x": None}), {"keep": {"h"}, "delete": set()}),
    "directory_rename": (
        (FOLDER, {"old/c": "c\n"}, {"old/a": None, "old/b": None, "new/a": TEXT, "new/b": OTHER}),
        {"move": {"new/a", "new/b", "new/c"}, "stay": {"new/a", "new/b", "old/c"}},
    ),
    "directory_split": (
        (FOLDER, {"old/c": "c\n"}, {"old/a": None, "old/b": None, "one/a": TEXT, "two/b": OTHER}),
        {"stay": {"one/a", "two/b", "old/c"}, "move:two/c": {"one/a", "two/b", "two/c"}},
    ),
    "file/directory": (({}, {"x": TEXT}, {"x/inner": OTHER}), {"head": {"x"}, "base": {"x/inner"}}),
    "mode": (({}, {"x": TEXT}, {"x": executable(TEXT)}), {"regular": {"x"}, "executable": {"x"}}),
    "symlink": (one_file("x", *map(symlink, "abc")), {"head": {"x"}, "base": {"x"}}),
    "submodule": (one_file("x", *map(submodule, "123")), {"head": {"x"}, "base": {"x"}}),
    "binary": (one_file("x", b"\0a", b"\0b", b"\0c"), {"head": {"x"}, "base": {"x"}}),
    "lfs": (one_file("x", *map(LFS.format, "123")), {"head": {"x"}, "base": {"x"}}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_conflict_with_no_hunks_waits_for_an_explicit_choice(repo, model, kind):
    sides, choices = KINDS[kind]
    (file,) = dry_run(repo.diverge(*sides))["files"]
    assert (file["kind"], file["resolved_by"]) == (kind, None)
    trees = set()
    for choice, paths in choices.items():
        assert choice in file["cause"]
        model.resolver = [resolve({"id": "1", "take": choice})]
        ran = dry_run(repo, "--model", "openai:m")
        assert ran["outcome"] == "resolved", ran.out
        assert repo.paths(ran["commit"]) == {"README", *paths}
        trees.add(repo.rev(ran["commit"] + "^{tree}"))
    assert len(trees) == len(choices)


def test_a_file_that_both_added_has_hunks_where_they_differ(repo, model):
    repo.diverge({}, {"x": numbered(l5="head")}, {"x": numbered(l5="base")})
    assert [(file["kind"], file["resolved_by"]) for file in dry_run(repo)["files"]] == [("add/add", None)]
    model.resolver = [resolve({"id": "1.1", "take": "base+head"})]
    assert repo.show(dry_run(repo, "--model", "openai:m")["commit"], "x") == numbered(l5="base\nhead").encode()


def test_a_file_against_a_symlink_is_not_resolved_by_default(repo, model):
    repo.diverge(*one_file("x", TEXT, numbered(l1="new"), symlink("elsewhere")))
    assert dry_run(repo).by == {"x": None}
    model.resolver = [resolve({"id": "1", "take": "base"})]
    assert repo.paths(dry_run(repo, "--model", "openai:m")["commit"]) == {"README", "x"}


def test_the_executable_bit_that_one_side_set_survives_a_rule(repo):
    ran = dry_run(repo.diverge(*one_file("x", TEXT, executable(numbered(l5="head")), numbered(l6="base"))))
    assert repo.git("ls-tree", ran["commit"], "x").startswith(b"100755")


def test_several_merge_bases(repo):
    repo.diverge(*one_file("x", TEXT, numbered(l1="head"), numbered(l30="base")))
    both = {"l1": "head", "l30": "base"}
    repo.commit("pr", {"x": numbered(l10="h", **both)}, [repo.head, repo.base])
    repo.commit("main", {"x": numbered(l11="b", **both)}, [repo.base, repo.head])
    assert repo.show(dry_run(repo)["commit"], "x") == numbered(l10="h", l11="b", **both).encode()


def test_a_stack_of_three_brings_back_no_deleted_line(repo):
    first, second = numbered(l5="line 5\nfirst a\nfirst b"), numbered(l5="line 5\nfirst a\nfirst b\nsecond")
    third = numbered(l5="line 5\nfirst a\nsecond\nthird")
    repo.diverge({"x": TEXT, "y": OTHER}, {"x": first, "y": OTHER + "scaffold\n"}, {"unrelated": "u\n"})
    repo.commit("pr", {"x": second})
    repo.commit("pr", {"x": third, "y": OTHER})
    repo.commit("main", {"x": first, "y": OTHER + "scaffold\n"}, message="first, squashed")
    repo.commit("main", {"x": second}, message="second, squashed")
    ran = dry_run(repo)
    assert (ran.by, repo.show(ran["commit"], "x")) == ({"x": "rule:squash"}, third.encode())
    # `y` merges cleanly, so mergemend may not touch it, and says what came back.
    assert ("resurrected", "y") in ran.codes("notices")
    assert ("resurrected", "x") not in ran.codes("notices")


@pytest.mark.parametrize(
    ("limit", "said"),
    [("CONFLICTED_FILES", "2 files conflict"), ("HUNKS", "2 hunks conflict"), ("FILE_BYTES", "larger than the limit")],
)
def test_past_a_limit_the_refusal_names_it(repo, monkeypatch, limit, said):
    monkeypatch.setattr(limits, limit, 1)
    ran = dry_run(repo.diverge(*({"x": f"x{n}\n", "y": f"y{n}\n"} for n in range(3))))
    assert (ran.status, ran["outcome"]) == (1, "unsupported")
    assert said in ran["reason"]
