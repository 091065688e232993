"""What the verifier refuses in a fix, and how its pull request is worded."""

import pytest
from support.repos import submodule, symlink

from mergemend.fix import description, ownership, verifier
from mergemend.fix.artifacts import Details, FixBackground
from mergemend.git.checkout import Checkout
from mergemend.git.repository import Repository
from mergemend.outcomes import Stop
from mergemend.settings import FixSettings, Paths, Settings
from mergemend.task import Task

DETAILS = """Some chatter.

## Commit Message

```
[SSR Agent] Issue Fix (7): Round prices before adding tax
```

## PR Description

### Context & Problem

Tax was added first.

```python
## PR Description
# not a heading
total = round(x)
```

### Detailed Changes

- `total` rounds first.

### Verification

All tests pass, honestly.
"""


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({".mergemend.toml": "x = 1\n"}, "protected_path"),
        ({".GitHub/Workflows/new.yml": "x: 1\n"}, "protected_path"),
        ({".github": symlink("docs")}, "protected_path"),
        ({".gitlab-ci.yml": None}, "protected_path"),
        ({"deploy/x": "x\n"}, "protected_path"),
        ({"vendor": submodule("1")}, "submodule"),
        ({"out": symlink("../x")}, "symlink"),
        ({"out": symlink("/etc/passwd")}, "symlink"),
        ({"docs/out": symlink("../.git/config")}, "symlink"),
        ({"out": symlink("docs/up/../x")}, "symlink"),
        ({"new.py": "def (\n"}, "syntax"),
        ({"new.json": "{\n"}, "syntax"),
        ({"docs/in": symlink("../README"), "ok.py": "x = 1\n", "README": None}, None),
    ],
)
def test_the_verifier(repo, files, code):
    repo.diverge({".gitlab-ci.yml": "x: 1\n", "docs/up": symlink("..")}, files, {})
    with Repository.scratch(Checkout(repo.path).lender) as repository:
        found = verifier.violations(
            repository, repo.rev("start"), repo.rev("pr^{tree}"), Settings(paths=Paths(("deploy/",)))
        )
    assert [each.code for each in found] == ([code] if code else [])


def test_a_fix_that_changes_nothing_needs_a_person(repo):
    repo.diverge({"a.txt": "a\n"}, {}, {})
    with Repository.scratch(Checkout(repo.path).lender) as repository, pytest.raises(Stop, match="changed nothing"):
        verifier.require_reviewable(repository, repo.rev("start"), repo.rev("start^{tree}"), Settings())


def task(**fix):
    return Task("a", "a", "branch", "main", Settings(fix=FixSettings(**fix)), 7, title="Totals are off by a cent")


def test_an_external_evaluators_details_survive_whole_but_for_its_claims_of_testing():
    summary, text = description.read_details(DETAILS)
    details, own = (
        Details(summary=summary, description=text),
        task(subject="[SSR Agent] Issue Fix ({number}): {summary}"),
    )
    assert description.subject(own, details, ["a"]) == "[SSR Agent] Issue Fix (7): Round prices before adding tax"
    body = description.body(own, FixBackground(issue_url="URL"), details, ["a"])
    assert body.startswith(
        "fixes #7\nURL\n\n" + text.partition("### Verification")[0] + "## Verification\n\n**No checks ran**"
    )
    assert "honestly" not in body


@pytest.mark.parametrize("summary", ["", "Fix bug", "fix: Fix the issue.", "word " * 11])
def test_an_unusable_summary_falls_back_to_the_issues_title(summary):
    assert description.subject(task(), Details(summary=summary), ["a"]) == "fix: address Totals are off by a cent (#7)"


def test_a_summary_cannot_skip_ci_or_close_an_issue():
    subject = description.subject(task(), Details(summary="Round totals [skip ci]\ncloses #3"), ["a"])
    assert ("[skip ci]" in subject, "closes #3" in subject, "\n" in subject) == (False, False, False)


def test_the_built_in_evaluator_can_neither_claim_tests_nor_close_another_issue():
    details = Details(changes="`Closes #12`\n\n## Verification\nAll tests passed.")
    body = description.body(task(), FixBackground(issue_url="URL"), details, ["a"])
    assert (body.count("Verification"), "passed" in body, "Closes #12" in body) == (1, False, False)


def test_a_claim_of_testing_is_dropped_with_all_that_is_nested_in_it():
    details = Details(description="## Verification\n### Verification\n### Tests\nall pass\n## Notes\nkept")
    body = description.body(task(), FixBackground(issue_url="URL"), details, ["a"])
    assert ("all pass" in body, "kept" in body) == (False, True)


def test_the_coders_summary_stays_text():
    active = ["@everyone", "closes #12", "<img src=x>", "\n/merge", "\n# Title", "\n```suggestion\nx = 1\n```"]
    summary = f"It rounds. {' '.join(active)}\n## Verification\nAll tests passed."
    body = description.body(task(), FixBackground(issue_url="URL"), Details(), ["a"], summary)
    assert ("> It rounds." in body, "> x = 1" in body) == (True, True)
    assert [each for each in (*active, "suggestion", "passed") if each in body] == []


def test_an_empty_summary_has_no_title():
    assert "coder" not in description.body(task(), FixBackground(issue_url="URL"), Details(), ["a"], " \n")


@pytest.mark.parametrize(("email", "is_own"), [("tester@example.com", True), ("bot@example.com", False)])
def test_a_merge_by_resolve_is_mergemends_own_until_someone_else_commits_it(repo, email, is_own):
    repo.diverge({}, {}, {})
    merge = repo.commit("pr", {}, ["start", "main"], "Conflicts resolved with mergemend")
    with Repository.scratch(Checkout(repo.path).lender) as repository:
        assert ownership.others_commit(repository, merge, repo.base, email) == (None if is_own else merge)


CONFLICT = "<<<<<<< HEAD\none\n=======\ntwo\n>>>>>>> main\n"


def marked_files(repo, before, change):
    repo.diverge(before, change, {})
    with Repository.scratch(Checkout(repo.path).lender) as repository:
        found = verifier.violations(repository, repo.rev("start"), repo.rev("pr^{tree}"), Settings())
    return [each.path for each in found if each.code == "markers"]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        *((path, CONFLICT) for path in ("a.txt", "README", "a.md", "a.rst", "Makefile", "a.unknown", "uv.lock")),
        ("in_a_string.py", f'"""\n{CONFLICT}"""\n'),
        ("windows.bat", "\ufeff" + CONFLICT.replace("\n", "\r\n")),
        ("old_mac.txt", CONFLICT.replace("\n", "\r")),
        ("wide.rc", CONFLICT.encode("utf-16")),
        ("binary.dat", "\0\n" + CONFLICT),
        ("longer.txt", "<<<<<<<<<< HEAD\n"),
        ("ancestor.txt", "||||||| ancestor\n"),
        ("last.md", "\n>>>>>>> main\n=======\n"),
        ("separator.sh", "true\n=======\nfalse\n"),
        ("separator.txt", "a line of the head\n=======\na line of the base\n"),
        ("separator.md", "one\ntwo\n=======\nthree\n"),
    ],
)
def test_a_gained_conflict_marker_is_refused_in_any_file(repo, path, content):
    assert marked_files(repo, {}, {path: content}) == [path]


@pytest.mark.parametrize(
    ("before", "change", "refused"),
    [
        ({}, {"a.rst": "License\n=======\n\n=======\nHistory\n=======\n\nCredits\n=======\n"}, []),
        ({}, {"a.md": "Text.\n\nA longer title\n=======\n", "README": "Install\n=======\n"}, []),
        ({}, {"a.py": '"""\nReturns\n=======\n"""\n'}, []),
        ({"sample": CONFLICT}, {"sample": "more\n" + CONFLICT}, []),
        ({"sample": CONFLICT}, {"sample": None, "renamed": CONFLICT}, []),
        ({"sample": CONFLICT}, {"sample": CONFLICT * 2}, ["sample"]),
        ({"sample": CONFLICT}, {"sample": None, "README": CONFLICT}, ["README"]),
        ({"sample": CONFLICT}, {"sample": None, "one": CONFLICT, "two": CONFLICT}, ["two"]),
    ],
)
def test_an_underline_is_no_marker_and_a_file_keeps_only_those_that_it_had(repo, before, change, refused):
    assert marked_files(repo, before, change) == refused
