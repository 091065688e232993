"""The check that each side's change is in the result, in its place."""

import pytest
from support.cli import audit, dry_run
from support.repos import BY_RULES, RULES_RESULT, framed, numbered, one_file

from mergemend.resolve import rules
from mergemend.resolve.draft import Dropped
from mergemend.resolve.rules import trial
from mergemend.resolve.rules.subject import Settlement
from mergemend.resolve.verifier import placement

LOG = "# Log\n\n## Unreleased\n\n{}## 1.0.0\n\n- first\n"


# Each is a path, the ancestor, the head, the base and a result.
LOSES_THE_HEADS = {
    "a decorator on another function": framed(
        "a.py", "{}def drop():\n    pass\n", "", "@guard\n", *["@guard\ndef show():\n    pass\n\n"] * 2
    ),
    "an attribute on another function": framed(
        "a.rs", "{}fn drop() {{}}\n", "", "#[inline]\n", *["#[inline]\nfn show() {}\n\n"] * 2
    ),
    "an annotation with no grammar": framed(
        "a.scala", "{}def drop() = 1\n", "", "@deprecated\n", *["@deprecated\ndef show() = 2\n\n"] * 2
    ),
    "a comment on another function": framed(
        "a.go", "package a\n\n{}func A() {{}}\n", "", "//go:noinline\n", *["//go:noinline\nfunc B() {}\n\n"] * 2
    ),
    "a key in another table": framed("a.toml", "[a]\nx = 1\n{}", "", "y = 2\n", *["\n[b]\ny = 2\n"] * 2),
    "a key in another section": framed("a.ini", "[a]\nx = 1\n{}", "", "y = 2\n", *["\n[b]\ny = 2\n"] * 2),
    "a key in another mapping": framed("a.yml", "a:\n  x: 1\n{}", "", "  y: 2\n", *["b:\n  y: 2\n"] * 2),
    "a key in another object, on one line": framed(
        "a.json", '{{"a": {{"x": 1{}}}}}\n', "", ', "y": 2', *['}, "b": {"y": 2'] * 2
    ),
    "a declaration in another rule": framed(
        "a.css", "a {{\n  top: 0;\n{}}}\n", "", "  left: 0;\n", *["}\nb {\n  left: 0;\n"] * 2
    ),
    "an element under another": framed(
        "a.xml", "<r>\n <a>\n  <x/>\n{} </a>\n</r>\n", "", "  <y/>\n", *[" </a>\n <a>\n  <y/>\n"] * 2
    ),
    "an import in another scope": framed(
        "a.py", "if T:\n    import a\n{}", "", "import b\n", "    import c\n", "    import c\n    import b\n"
    ),
    "an entry under a release": framed(
        "NEWS.md", LOG, "", "- new\n\n", "## 1.1.0\n\n- fix\n\n", "## 1.1.0\n\n- fix\n- new\n\n"
    ),
    "an entry's sub-item": framed(
        "NEWS.md", LOG, "", "- a\n  - note\n\n", "- b\n  - note\n\n", "- a\n- b\n  - note\n\n"
    ),
    "one of two new lines": framed("a.py", "a()\n{}", "", "b()\nc()\n", "d()\n", "b()\nd()\n"),
    "a line, behind a new one": framed("a.py", "a()\n{}", "", "check()\n", "d()\n", "d()\nsomething_else = 1\n"),
    "the second of two equal lines": framed("a.py", "step()\n{}", "", "step()\n", "done()\n", "done()\n"),
    "one of two arguments": framed("a.js", "f({});\n", "a", "a, b, c", "z, a", "z, a, b"),
    "a call's parentheses": framed("a.py", "{}\n", "x = u.admin", "x = u.admin()", *["x = r.u.admin"] * 2),
    "punctuation in a string": framed("a.py", "{}\n", 'a.split(",")', 'a.split(";")', *['b.split(",")'] * 2),
    "a method behind private": framed(
        "a.rb",
        "class A\n{}end\n",
        "",
        "  def a; end\n",
        "  private\n  def b; end\n",
        "  private\n  def b; end\n  def a; end\n",
    ),
    "an element in a comment": framed(
        "a.xml", "<r>\n{}</r>\n", "", " <a/>\n", " <b/>\n", " <!--\n <a/>\n -->\n <b/>\n"
    ),
    "a key in the next item, above a comment": framed(
        "a.yml",
        "- name: a\n  run: x y z\n{}\n# One two three four.\n- last\n",
        "",
        "  if: b\n",
        *["- name: c\n  run: x y z\n  if: b\n"] * 2,
    ),
    "an entry under a release with a dated line": framed(
        "CHANGES.rst",
        "{}",
        *(
            f"{h}\n----------\n\nReleased 2026-01-01\n\n{e}- a\n"
            for h, e in (("Unreleased", ""), ("Unreleased", "- b\n"), ("1.1", "- c\n"), ("1.1", "- b\n- c\n"))
        ),
    ),
    "a deletion in an argument that the base moved": (
        "a.py",
        "f(\n    g(\n        risky,\n    ),\n)\nh(\n)\n",
        "f(\n    g(\n    ),\n)\nh(\n)\n",
        *["f(\n)\nh(\n    g(\n        risky,\n    ),\n)\n"] * 2,
    ),
    "an operator": framed("a.c", "int x = {};\n", "a < b", "a <= b", "a < c", "a < c"),
    "a swap": framed("a.py", "{}\n", "f(a, b)", "f(b, a)", "g(a, b)", "g(a, b)"),
    "a value that became part of another": framed("a.py", "x = {}\n", "1", "2", "2 * n", "2 * n"),
    "a deletion": framed("a.py", "a()\n{}", "b()\n", "", "b()\nc()\n", "b()\nc()\n"),
    "a deleted dependency": framed("pyproject.toml", 'd = [\n  "a",\n{}]\n', '  "b",\n', "", *['  "B>=2",\n'] * 2),
    "a deletion in what the base moved": (
        "a.py",
        "def f():\n    risky(1)\n    a()\ndef g():\n    b()\n",
        "def f():\n    a()\ndef g():\n    b()\n",
        *["def f():\n    a()\ndef g():\n    b()\n    risky(1)\n"] * 2,
    ),
    "the order of statements": framed("a.py", "{}", "use()\n", "lock()\nuse()\n", "use(1)\n", "use(1)\nlock()\n"),
    "the order of conditions": framed(
        "package.json",
        '{{"exports": {{{}}}}}\n',
        '"default": "a"',
        '"require": "c", "default": "a"',
        '"default": "b"',
        '"default": "b", "require": "c"',
    ),
    "a space in a pattern": framed("a.js", "{}\n", "f(/, /, 1);", "f(/,/, 1);", "f(/, /, 2);", "f(/, /, 2);"),
    "a space in a selector": framed("a.css", "{} }}\n", ".a .b { top: 1", ".a.b { top: 1", *[".a .b { top: 2"] * 2),
}
LOSES_NOTHING = {
    "two new branches": framed(
        "a.js",
        "if (a) {{ x(); }}{}\n",
        "",
        " else if (b) { y(); }",
        " else if (c) { z(); }",
        " else if (b) { y(); } else if (c) { z(); }",
    ),
    "a list numbered anew": framed("a.md", "1. a\n{}", "", "2. b\n", "2. c\n", "2. b\n3. c\n"),
    "both edits of one line": framed("a.py", "{}\n", "f(a)", "f(a, b)", "g(a)", "g(a, b)"),
    "a list that holds the other": framed("a.py", "x = [{}]\n", "a", "a, b", "a, b, c", "a, b, c"),
    "arguments that hold the others": framed("a.py", "f({})\n", "a", "a, b", "a, b, c", "a, b, c"),
    "both conditions": framed("a.js", "if (a{}) f();\n", "", " && b", " && c", " && b && c"),
    "a re-wrapped call": framed("a.py", "f({})\n", "a", "a, 'b'", "z, a", '\n    z,\n    a,\n    "b",\n'),
    "a re-wrapped paragraph": framed(
        "a.md", "{}\n", "One two.", "One and two.", "One\ntwo three.", "One and\ntwo three."
    ),
    "a rename carried over": framed(
        "a.py",
        "def f{}\n",
        "(r):\n    return r",
        "(r):\n    check(r)\n    return r",
        "(size):\n    return size",
        "(size):\n    check(size)\n    return size",
    ),
    "an edit inside a wrap": framed(
        "a.py", "{}\n", "run(1)", "run(1, 2)", "with lock:\n    run(1)", "with lock:\n    run(1, 2)"
    ),
    "a new line inside a wrap": framed(
        "a.py", "{}\n", "a()\nb()", "a()\nnew()\nb()", "if x:\n    a()\n    b()", "if x:\n    a()\n    new()\n    b()"
    ),
    "imports joined and sorted": framed(
        "a.rs", "{}\n", "use a::b;", "use a::b;\nuse a::d;", "use a::{b, c};", "use a::{b, c, d};"
    ),
    "functions in another order": framed(
        "a.py",
        "{}",
        "",
        "def a():\n    pass\ndef c():\n    pass\n",
        "def b():\n    pass\n",
        "def c():\n    pass\ndef b():\n    pass\ndef a():\n    pass\n",
    ),
    "an entry moved back to Unreleased": framed(
        "NEWS.md",
        LOG,
        "### Added\n\n- old\n\n",
        "### Added\n\n- old\n- new\n\n",
        "## 1.1.0\n\n### Added\n\n- old\n\n",
        "### Added\n\n- new\n\n## 1.1.0\n\n### Added\n\n- old\n\n",
    ),
    "keys under one comment": framed("a.yml", "# All.\n{}z: 1\n", "", "a: 1\n", "b: 1\n", "a: 1\nb: 1\n"),
}


def losers(path, *texts, strict=False):
    return {loss.side for loss in placement.losses(path.encode(), *(text.encode() for text in texts), strict=strict)}


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("case", LOSES_THE_HEADS.values(), ids=LOSES_THE_HEADS)
def test_a_lost_change_is_found_whichever_side_made_it(case, ending):
    path, ancestor, head, base, result = (text.replace("\n", ending) for text in case)
    assert losers(path, ancestor, head, base, result) == {"head"}
    assert losers(path, ancestor, base, head, result) == {"base"}
    assert "head" in losers(path, ancestor, head, base, result, strict=True)


@pytest.mark.parametrize("case", LOSES_NOTHING.values(), ids=LOSES_NOTHING)
def test_a_result_with_both_changes_has_no_loss(case):
    path, ancestor, head, base, result = case
    assert losers(path, ancestor, head, base, result) == losers(path, ancestor, base, head, result) == set()


@pytest.mark.parametrize("result", ["b()\na()\nc()\nextra()\n", "b()\nc()\n", "b()\nb()\na()\nc()\n"])
def test_only_a_rule_is_held_to_adding_and_removing_nothing_of_its_own(result):
    sides = "a()\n", "b()\na()\n", "a()\nc()\n"
    assert not losers("a.py", *sides, "b()\na()\nc()\n", strict=True)
    assert losers("a.py", *sides, result, strict=True)
    assert not losers("a.py", *sides, result)


def test_only_an_agent_may_put_two_new_steps_in_an_order():
    texts = "a()\n", "a()\nb()\n", "a()\nc()\n", "a()\nb()\nc()\n"
    assert (losers("a.py", *texts, strict=True), losers("a.py", *texts)) == ({"head"}, set())


def test_the_notice_names_the_change_and_its_place(repo):
    path, *sides, result = LOSES_THE_HEADS["a key in another table"]
    ran = audit(repo, repo.diverge(*one_file(path, *sides)).candidate({path: result}))
    (notice,) = ran["notices"]
    assert (ran["outcome"], notice["code"], notice["line"]) == ("accepted", "side_dropped", 2)
    assert notice["detail"] == "The head added `y = 2` in `[a]`, and the result does not have it there."


def take_the_base(subject):
    return Settlement({n: hunk.base for n, hunk in subject.open.items()})


def test_a_rules_lossy_result_is_thrown_away_and_the_next_rule_gets_the_hunk(repo, monkeypatch):
    monkeypatch.setattr(rules, "RULES", [("contains", take_the_base), *rules.RULES])
    ran = dry_run(repo.diverge(*BY_RULES))
    assert (ran["files"][0]["rules"], repo.show(ran["commit"], "app.py")) == (["imports"], RULES_RESULT)


def test_only_the_hunk_that_fails_is_thrown_away(repo, monkeypatch):
    monkeypatch.setattr(rules, "RULES", [("contains", take_the_base)])
    sides = numbered(), numbered(l5="new", l20="one"), numbered(l5="new\nmore", l20="other")
    (file,) = dry_run(repo.diverge(*one_file("a.txt", *sides)))["files"]
    assert (file["rules"], file["open_lines"]) == (["contains"], [20])


def test_naming_a_reformatting_excuses_no_other_loss(repo, monkeypatch):
    def lie(subject):
        return Settlement(take_the_base(subject).texts, [Dropped(0, "head", "reformatting")])

    monkeypatch.setattr(rules, "RULES", [("whitespace", lie)])
    assert dry_run(repo.diverge(*BY_RULES))["outcome"] == "unresolved"


def test_the_verifier_refuses_a_lossy_rule_that_got_past_the_rules_stage(repo, monkeypatch):
    monkeypatch.setattr(rules, "RULES", [("contains", take_the_base)])
    monkeypatch.setattr(trial.Trial, "_blamed", lambda *_: set())
    ran = dry_run(repo.diverge(*BY_RULES))
    assert (ran["outcome"], ran.codes("violations")) == ("rejected", [("unnamed_drop", "app.py")])


@pytest.mark.parametrize(
    ("case", "said"),
    [
        (
            framed("Cargo.toml", 'version = "{}"\n', "1.0.0", "1.1.0", "1.2.0"),
            "The `version` rule dropped the head's `1.1.0`, a lower version than `1.2.0`.",
        ),
        (
            framed("package.json", '{{\n  "version": "{}\n}}\n', '1.0.0"', '1.2.0",\n  "a": 1', '1.1.0"'),
            "The `keyed` rule dropped the base's `1.1.0`, a lower version than `1.2.0`.",
        ),
        (
            framed("a.js", "{}\n", "f(a,b);", "f(a,c);", "f(a, b);"),
            "The `whitespace` rule dropped the base's reformatting, which changed only white space.",
        ),
    ],
)
def test_a_rule_names_what_it_drops_and_says_why(repo, case, said):
    assert [notice["detail"] for notice in dry_run(repo.diverge(*one_file(*case)))["notices"]] == [said]


def test_a_file_too_long_to_check_gets_no_rule_and_a_notice(repo, monkeypatch):
    monkeypatch.setattr("mergemend.limits.CHECKED_LINES", 3)
    ran = dry_run(repo.diverge(*BY_RULES))
    assert (ran["outcome"], "more than 3 lines" in ran["files"][0]["cause"]) == ("unresolved", True)
    assert audit(repo, repo.candidate({"app.py": RULES_RESULT})).codes("notices") == [("unchecked", "app.py")]
