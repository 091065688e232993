"""What git merges cleanly, and mergemend still refuses or points out."""

import json

import pytest
from support.cli import audit, dry_run, mergemend
from support.repos import BY_RULES, numbered, one_file

LOG = "# Log\n\n## Unreleased\n\n{}- one\n{}\n## 1.0.0\n\n- first\n"
DJANGO = "class Migration:\n    dependencies = [\n        ('{}', '{}'),\n    ]\n# {}\n"


def apart(path, frame, in_head, in_base):
    """Each side adds something, with enough between the two for git to merge them."""
    return one_file(path, frame.format("", ""), frame.format(in_head, ""), frame.format("", in_base))


def without_and_using(path, frame, entry, use):
    """The head removes a lockfile's entry, and the base starts to depend on it."""
    return one_file(path, frame.format(entry, ""), frame.format("", ""), frame.format(entry, use))


def notices(repo, sides):
    ran = dry_run(repo.diverge(*(one | other for one, other in zip(sides, BY_RULES, strict=True))))
    assert (ran["outcome"], list(ran.by)) == ("resolved", ["app.py"])
    return ran.codes("notices")


TWICE = {
    "a.py": ("{}x = 1\ny = 2\n{}", "def f():\n    return 1\n", "def f():\n    return 2\n"),
    "b.py": ("class A:\n{}    x = 1\n    y = 2\n{}", "    def f(self): ...\n", "    def f(self, n): ...\n"),
    "a.ts": ("{}a();\nb();\n{}", "export const x = 1;\n", "export const x = 2;\n"),
    "a.js": ("o = {{\n{} a: 1,\n b: 2,\n{}}};\n", " k: 1,\n", " k: 2,\n"),
    "a.go": ("package a\n{}var a int\nvar b int\n{}", "func (t T) F() {}\n", "func (s *T) F() {}\n"),
    "a.rs": ("{}fn a() {{}}\nfn b() {{}}\n{}", "use m::X;\n", "use m::X;\n"),
    "A.java": ("class A {{\n{}int a;\nint b;\n{}}}\n", "void f(int x) {}\n", "void f(int y) {}\n"),
    "a.rb": ("{}a\nb\n{}", "def f; end\n", "def f(x); end\n"),
    "b.ts": ("enum A {{\n{} A,\n B,\n{}}}\n", " K = 1,\n", " K = 2,\n"),
    "a.kt": ("{}val a = 1\nval b = 2\n{}", "fun k(a: Int) = 1\n", "fun k(b: Int) = 2\n"),
    "requirements.txt": ("{}a\nb\n{}", "Foo_Bar==1\n", "foo-bar==2\n"),
    "Cargo.lock": ('{}[[package]]\nname = "a"\n\n{}', *['[[package]]\nname = "k"\nversion = "1"\n\n'] * 2),
    "a.properties": ("{}a=1\nb=2\n{}", "k=1\n", "k=2\n"),
    "a.resx": ("<r>\n{} <a/>\n <b/>\n{}</r>\n", ' <data name="k"/>\n', ' <data name="k" v="2"/>\n'),
}
NOT_TWICE = {
    "a.rs": ("{}fn a() {{}}\nfn b() {{}}\n{}", "#[cfg(unix)]\nfn k() {}\n", "#[cfg(windows)]\nfn k() {}\n"),
    "a.ts": ("{}a();\nb();\n{}", "type K = 1;\n", "const K = 2;\n"),
    "a.rb": ("class A\n{}a\nb\n{}end\n", "def k; end\n", "def self.k; end\n"),
    "A.java": ("class A {{\n{}int a;\nint b;\n{}}}\n", "void f(int x) {}\n", "void f(String x) {}\n"),
    "a.go": (
        "package a\n{}var a int\nvar b int\n{}",
        "func (t T) F() {}\nfunc init() {}\n",
        "func (t U) F() {}\nfunc init() {}\n",
    ),
    "a.py": ("class A:\n{}    x = 1\nclass B:\n    y = 2\n{}", "    def f(self): ...\n", "    def f(self): ...\n"),
    "a.js": ("class A {{\n{} a() {{}}\n b() {{}}\n{}}}\n", " get x() {}\n", " set x(v) {}\n"),
}
LOCKFILES = {
    "Cargo.lock": (
        '{}[[package]]\nname = "b"\nversion = "1"\ndependencies = [\n{}]\n',
        '[[package]]\nname = "a"\nversion = "1"\n\n[[package]]\nname = "c"\nversion = "1"\n\n',
        ' "a 1",\n',
    ),
    "uv.lock": (
        '{}[[package]]\nname = "b"\ndependencies = [\n{}]\n',
        '[[package]]\nname = "a"\n\n',
        '  { name = "a" },\n',
    ),
    "poetry.lock": (
        '{}[[package]]\nname = "b"\n\n[package.dependencies]\n{}',
        '[[package]]\nname = "a-a"\n\n',
        'A_a = "*"\n',
    ),
    "package-lock.json": (
        '{{"packages": {{\n{}"x": {{}},\n"node_modules/b": {{"dependencies": {{\n{}}}}}}}}}\n',
        '"node_modules/a": {},\n',
        '"a": "1"\n',
    ),
    "pnpm-lock.yaml": ("snapshots:\n{}  b@1:\n    dependencies:\n      b: 1\n{}", "  a@1: {}\n", "      a: 1\n"),
    "yarn.lock": ('{}b@1:\n  version "1"\n  dependencies:\n    b "1"\n{}', 'a@^1:\n  version "1"\n\n', '    a "^1"\n'),
    "Gemfile.lock": ("GEM\n  specs:\n{}    b (1)\n\nDEPENDENCIES\n  b\n{}", "    a (1)\n", "  a\n"),
}


@pytest.mark.parametrize("path", TWICE)
def test_a_definition_that_each_side_added_is_a_duplicate(repo, path):
    assert notices(repo, apart(path, *TWICE[path])) == [("duplicate", path)]


@pytest.mark.parametrize("path", NOT_TWICE)
def test_one_name_for_two_things_is_no_duplicate(repo, path):
    assert notices(repo, apart(path, *NOT_TWICE[path])) == []


@pytest.mark.parametrize(
    ("path", "frame", "in_head", "in_base"),
    [
        ("a.yml", "{}a: 1\nb: 2\n{}", "k: 1\n", "k: 2\n"),
        ("uv.lock", "{}a = 1\nb = 2\n{}", "k = 1\n", "k = 2\n"),
        ("tsconfig.json", '// All.\n{{\n{}"a": 1,\n"b": 2,\n{}}}\n', '"k": 1,\n', '"k": 2,\n'),
        ("a.py", "{}'''Text.'''\n\n\n{}", "x = 1\n", "from __future__ import annotations\n"),
    ],
)
def test_a_file_that_stops_parsing_gets_a_notice(repo, path, frame, in_head, in_base):
    assert notices(repo, apart(path, frame, in_head, in_base)) == [("syntax", path)]


def test_a_file_is_followed_through_a_rename(repo):
    ancestor, head, base = apart("a.yml", "{}" + numbered().replace("\n", ": 1\n") + "{}", "k: 1\n", "k: 2\n")
    assert notices(repo, (ancestor, {"a.yml": None, "b.yml": head["a.yml"]}, base)) == [("syntax", "b.yml")]


@pytest.mark.parametrize("path", LOCKFILES)
def test_a_lockfile_that_refers_to_a_removed_entry_gets_a_notice(repo, path):
    assert notices(repo, without_and_using(path, *LOCKFILES[path])) == [("missing_entry", path)]


@pytest.mark.parametrize(
    ("above", "expected"), [("## 1.1.0\n\n", [("released_entry", "NEWS.md")]), ("- zero\n", []), ("### Added\n\n", [])]
)
def test_a_new_entry_under_a_release_gets_a_notice(repo, above, expected):
    assert (
        notices(repo, one_file("NEWS.md", LOG.format("", ""), LOG.format("", "- two\n"), LOG.format(above, "")))
        == expected
    )


def test_a_version_made_of_both_sides_parts_gets_a_notice(repo):
    texts = (f"#define MINOR {minor}\n\n#define PATCH {patch}\n" for minor, patch in ((4, 0), (4, 1), (5, 0)))
    assert notices(repo, one_file("v.h", *texts)) == [("mixed_version", "v.h")]


@pytest.mark.parametrize(
    ("folder", "own", "other", "clashes"),
    [
        (
            "shop/migrations",
            {"2_a.py": DJANGO.format("shop", "1_x", "a")},
            {"2_b.py": DJANGO.format("shop", "1_x", "b")},
            True,
        ),
        (
            "shop/migrations",
            {"2_a.py": DJANGO.format("auth", "1_y", "a")},
            {"2_b.py": DJANGO.format("auth", "1_y", "b")},
            False,
        ),
        ("alembic/versions", {"a.py": "down_revision = 'f00'\n"}, {"b.py": 'down_revision: str = "f00"\n'}, True),
        ("alembic/versions", {"a.py": "down_revision = 'f00'\n"}, {"b.py": "down_revision = 'ba4'\n"}, False),
        ("db/migration", {"V7__a.sql": "a"}, {"V7__b.sql": "b"}, True),
        ("db/migrate", {"20260101_a.rb": "a"}, {"20260102_b.rb": "b"}, False),
    ],
)
def test_two_new_migrations_with_one_parent_get_a_notice(repo, folder, own, other, clashes):
    sides = [{f"{folder}/{name}": text for name, text in files.items()} for files in ({"1_x.py": ""}, own, other)]
    assert notices(repo, sides) == ([("migrations", *sides[1])] if clashes else [])


def test_a_workflow_that_only_comes_along_gets_no_notice(repo):
    assert notices(repo, ({}, {}, {".github/workflows/ci.yml": "on: push\n"})) == []


def both_changed(path, attributes):
    ancestor, head, base = one_file(path, numbered(), numbered(l2="head"), numbered(l20="base"))
    return ancestor, head, base | {".gitattributes": attributes}


@pytest.mark.parametrize("attribute", ["-merge", "merge=binary", "binary", "frozen"])
@pytest.mark.parametrize("path", ["a.idx", 'd/[a] "*\\.idx'])
def test_an_attribute_of_the_base_that_forbids_merging_makes_a_conflict(repo, attribute, path):
    ran = dry_run(repo.diverge(*both_changed(path, f"[attr]frozen -merge\r\n*.idx {attribute}\r\n")))
    assert (ran["outcome"], ran["files"][0]["path"], ran["files"][0]["kind"]) == ("unresolved", path, "binary")


def test_the_heads_attributes_and_a_file_that_one_side_changed_make_none(repo):
    ancestor, base, head = both_changed("a.idx", "a.idx -merge\n")
    base |= {"sub/.gitattributes": "* binary\n", "sub/b.idx": "changed\n"}
    assert dry_run(repo.diverge(ancestor | {"sub/b.idx": "old\n"}, head, base))["outcome"] == "no_conflict"


def test_such_a_file_must_be_one_sides_and_a_checkout_holds_what_git_would(repo):
    ancestor, head, base = both_changed("a.idx", "*.idx -merge\n")
    repo.diverge(ancestor | {".gitattributes": base[".gitattributes"]}, head, base)
    assert audit(repo, repo.candidate({"a.idx": numbered(l2="head", l20="base")})).codes("violations") == [
        ("invented", "a.idx")
    ]
    assert audit(repo, repo.candidate({"a.idx": base["a.idx"]}))["outcome"] == "accepted"
    repo.checkout().git("merge", "main", check=False)
    by_git = repo.git("ls-files", "-s"), (repo.path / "a.idx").read_bytes()
    repo.git("merge", "--abort")
    assert mergemend("resolve", "main", "-C", repo.path).status == 1
    assert (repo.git("ls-files", "-s"), (repo.path / "a.idx").read_bytes()) == by_git


def test_a_lockfile_that_may_not_be_merged_can_still_be_the_bases(repo):
    ancestor, head, base = both_changed("yarn.lock", "yarn.lock binary\n")
    base[".mergemend.toml"] = '[resolve]\nlockfiles = "take-base"\n'
    ran = dry_run(repo.diverge(ancestor, head | {"own": "x\n"}, base))
    assert repo.show(ran["commit"], "yarn.lock").decode() == base["yarn.lock"]
    assert ran.codes("notices")[0] == ("regenerate", "yarn.lock")


def test_the_chain_sees_a_conflict_that_only_an_attribute_makes(world):
    thread = world.pull(both_changed("a.lock", "a.lock -merge\n"))
    assert thread.ask().outcome == "unresolved"


def test_bench_does_not_count_an_entry_under_another_release_as_agreeing(repo, tmp_path):
    repo.diverge(*one_file("NEWS.md", LOG.format("", ""), LOG.format("- head\n", ""), LOG.format("- base\n", "")))
    agreeing = []
    for people in (LOG.format("- head\n- base\n", ""), LOG.format("- base\n", "") + "- head\n"):
        case = {"merge": repo.candidate({"NEWS.md": people}), "head": repo.head, "base": repo.base}
        (tmp_path / "cases").write_text(json.dumps(case))
        agreeing.append(
            mergemend("bench", repo.path, "--cases", tmp_path / "cases", "--json")["merges"]["line_order_aside"]
        )
    assert agreeing == [1, 0]
