"""What each rule must not settle. The check is turned off here, so that each rule has to know by itself."""

import pytest
from support.cli import dry_run
from support.growth import INPUTS
from support.repos import framed, numbered, one_file

from mergemend.resolve.verifier import placement

LOG = "# Log\n\n## Unreleased\n\n{}- old\n\n## 1.0.0\n\n- first\n"
GO = 'package a\n\nimport (\n\t"fmt"\n{})\n'
UNION = {".gitattributes": "* merge=union\n"}


DECLINED = {
    "a space in a selector": framed(
        "a.css", "{}\n", "a :hover { top: 0 }", "a:hover { top: 0 }", "a :hover { top: 1 }"
    ),
    "a space in calc": framed(
        "a.css", "a {{ {} }}\n", "top: calc(1px +2px)", "top: calc(1px + 2px)", "left: calc(1px +2px)"
    ),
    "a space in SCSS": framed("a.scss", "{}\n", "& .a { top: 0 }", "&.a { top: 0 }", "& .a { top: 1 }"),
    "a space in a pattern": framed("a.rb", "{}\n", "f(/a b/)", "f(/a  b/)", "g(/a b/)"),
    "a space in JSX": framed("a.jsx", "x = <p>{}</p>;\n", "<a/><b/>", "<a/> <b/>", "<a/><i/>"),
    "a space in a macro": framed("a.c", "#define {}\n", "F (x) 1", "F(x) 1", "F (x) 2"),
    "a space in a Rust macro": framed("a.rs", "const A: &str = {};\n", "s!(a+b)", "s!(a + b)", "t!(a+b)"),
    "a space in shell": framed("a.sh", "{}\n", "rm -r $a /b", "rm -r $a/b", "rm -f $a /b"),
    "a line break in JavaScript": framed("a.js", "function f() {{\n{}\n}}\n", "return\nx;", "return x;", "return\ny;"),
    "a here-document": framed("a.sh", "cat <<E\n{}\nE\n", "a\nb", "a\n\nb", "a\nc"),
    "a block of code in prose": framed("a.md", "```\n{}\n```\n", "a b", "a  b", "a c"),
    "a space with no grammar": framed("a.lua", "{}\n", "f(a,b)", "f(a, b)", "f(a,c)"),
    "a blank after a continuation": framed("Dockerfile", "RUN a \\\n{}\n", "  b", "\n  b", "  c"),
    "a space after a continuation": framed("Makefile", "a:\n\t{}\n\tz\n", "b \\ ", "b \\", "c \\ "),
    "an equal decorator": framed(
        "A.java", "class A {{\n{}  void a() {{}}\n}}\n", "", "  @X\n", "  @X\n  void b() {}\n"
    ),
    "an equal line in another section": framed("a.cfg", "[a]\nx = 1\n{}", "", "y = 2\n", "\n[b]\ny = 2\n"),
    "an equal line in another stage": framed("Dockerfile", "FROM a\n{}", "", "USER app\n", "FROM b\nUSER app\n"),
    "an equal method behind private": framed(
        "a.rb", "class A\n{}end\n", "", "  def b; end\n", "  private\n  def b; end\n"
    ),
    "an equal line behind return": framed("a.py", "def f():\n    a()\n{}", "", "    b()\n", "    return\n    b()\n"),
    "an equal line in a condition": framed("Makefile", "A = 1\n{}", "", "B = 2\n", "ifdef C\nB = 2\nendif\n"),
    "an equal entry under a bold line": framed("NEWS.md", "**Added**\n- a\n{}", "", "- b\n", "\n**Removed**\n- b\n"),
    "a local that became a member": framed("a.py", "{}\n", "n = 1\nf()", "self.n = 1\nf()", "n = 1\nf(n)"),
    "a renamed script": framed(
        "package.json",
        '{{\n  "{}"\n}}\n',
        'build": "a",\n  "t": "b',
        'make": "a",\n  "t": "b',
        'build": "a",\n  "t": "npm run build',
    ),
    "a version and its suffix": framed(
        "a.props",
        "<a>\n{}</a>\n",
        *(
            f" <VersionPrefix>{v}.0.0</VersionPrefix>\n <VersionSuffix>beta.{s}</VersionSuffix>\n"
            for v, s in ("11", "21", "12")
        ),
    ),
    "an entry under a plain release": framed(
        "CHANGES",
        "{}\n\n",
        *(f"{h}\n\n- a\n{e}" for h, e in (("Unreleased:", ""), ("Unreleased:", "- b\n"), ("Changes in 1.2:", "- c\n"))),
    ),
    "files that override one another": framed("a.yml", "include:\n  - a\n{}", "", "  - b\n", "  - c\n"),
    "an unused module of a package": framed("a.py", "import a\n{}", "", "import app.signals\n", "import b\n"),
    "an import under a directive": framed(
        "a.ts", "// @ts-ignore\n{}f();\n", "", "import a from 'a';\n", "import b from 'b';\n"
    ),
    "front matter": framed("a.md", "---\n{}\n---\n", "a: 1\nb: 2", "a: 1 b: 2", "a: 1\nb: 3"),
    "a blank line in a string with no grammar": framed("a.sql", "select '\n{}\n';\n", "a", "\na", "b"),
    "a new key beside one that left its parent": framed(
        "a.yml", "a:\n  b: 1\n{}", "  c: 2\n", "c: 2\n", "  c: 2\n  d: 3\n"
    ),
    "a line indented within a block that was indented": framed(
        "a.txt", "{}", "a\nb\nc\n", "  a\n  b\n  c\n", "a\n  b\nc\n"
    ),
    "a deletion in what the other side moved": ("a.txt", "a\nb\nc\nx\ny\nz\n", "a\nc\nx\ny\nz\n", "x\ny\nz\na\nb\nc\n"),
    "imports in two scopes": framed(
        "a.py", "if T:\n    import a\n{}", "", "    from m import b\n", "from m import c\n"
    ),
    "an import for its effect": framed(
        "a.js", "import a from 'a';\n{}", "", "import './setup';\n", "import b from 'b';\n"
    ),
    "a star import": framed("a.py", "import a\n{}", "", "from m import *\n", "from n import b\n"),
    "a late __future__": framed("a.py", "{}import sys\n", "", "import abc\n", "from __future__ import annotations\n"),
    "a package and a name": framed("a.py", "import a\n{}", "", "import json.tool\n", "from fast import json\n"),
    "a name in a list of modules": framed("a.py", "import a\n{}", "", "import b as x, c\n", "from m import x\n"),
    "a Go package's versions": framed("a.go", GO, "", '\t"example.com/go-redis/v8"\n', '\t"example.com/redis"\n'),
    "Rust's self": framed("a.rs", "use a::A;\n{}", "", "use std::io::{self, Read};\n", "use tokio::io;\n"),
    "a namespace import": framed(
        "a.ts", "import a from 'a';\n{}", "", "import d, * as x from 'b';\n", "import { y as x } from 'c';\n"
    ),
    "an import of a new definition's name": (
        "a.py",
        "import a\n\n\nx = 1\n",
        "import a\nfrom m import slug\n\n\nx = 1\n",
        "import a\nimport b\n\n\nx = 1\ndef slug(): ...\n",
    ),
    "a script called changes": framed("bin/changes", "#!/bin/sh\n{}exit\n", "", "- a\n", "- b\n"),
    "a changelog of unknown form": framed("CHANGES", "Log\n{}", "", "if a; then\nb\nfi\n", "if c; then\nd\nfi\n"),
    "a sub-item and an entry": framed("NEWS.md", "## Next\n\n- old\n{}", "", "  - detail\n", "- new\n"),
    "dashes in a block of code": framed("NEWS.md", "## Next\n\n- old\n\n```\n{}```\n", "", "- a\n", "- b\n"),
    "authors in records": framed("CREDITS", "N: A\n{}", "", "\nN: B\nD: docs\n", "\nN: C\nD: docs\n"),
    "one package in two spellings": framed(
        "pyproject.toml", '[tool.poetry.dependencies]\na = "1"\n{}', "", 'Foo_Bar = "1"\n', 'foo-bar = "2"\n'
    ),
    "one requirement in two spellings": framed(
        "pyproject.toml", 'dependencies = [\n  "a",\n{}]\n', "", '  "Foo.Bar>=1",\n', '  "foo-bar[x]",\n'
    ),
    "a removed requirement": framed("pyproject.toml", 'dependencies = [\n  "a",\n{}]\n', '  "b",\n', "", '  "B>=2",\n'),
    "two conditions of an export": framed(
        "package.json", '{{\n "exports": {{\n  "types": "t"{}\n }}\n}}\n', "", ',\n  "node": "n"', ',\n  "default": "d"'
    ),
    "a pattern that takes back": framed(
        "package.json", '{{\n "files": [\n  "a"{}\n ]\n}}\n', "", ',\n  "b"', ',\n  "!b/x"'
    ),
    "a renamed variable": framed(
        "a.go", "package a\n\nfunc f() {{\n{}\n}}\n", "\tn := 1\n\tg()", "\tm := 1\n\tg()", "\tn := 1\n\tg(n)"
    ),
    "a renamed anchor": framed("a.yml", "{}\n", "a: &x 1\nb: 2", "a: &y 1\nb: 2", "a: &x 1\nb: *x"),
    **{
        f"a version in {path}": (path, *(frame.format(*parts) for parts in ((4, 0), (4, 1), (5, 0))))
        for path, frame in {
            "a.xml": "<v>\n <Minor>{}</Minor>\n <Patch>{}</Patch>\n</v>\n",
            "a.yml": "version:\n  x: 3\n  y: {}\n  z: {}\n",
            "a.toml": "v = [\n  3,\n  {},\n  {},\n]\n",
            "a.js": "v = {{\n  minor: {},\n  fix: {},\n}};\n",
            "Makefile": "PATCHLEVEL = {}\nSUBLEVEL = {}\n",
            "CMakeLists.txt": "set(A_VERSION_MINOR {})\nset(A_VERSION_PATCH {})\n",
            "a.rb": 'MINOR = "{}"\nTINY = "{}"\n',
            "VERSION": "3\n{}\n{}\n",
        }.items()
    },
}
SETTLED = {
    "two numbers of a server": framed(
        "a.yml",
        "server:\n{}",
        *(f"  port: {port}\n  timeout: {seconds}\n" for port, seconds in ("13", "23", "14", "24")),
    ),
    "two tools' versions": framed(
        "Dockerfile", "{}", *(f"ARG A_VERSION={a}\nARG B_VERSION={b}\n" for a, b in ("13", "23", "14", "24"))
    ),
    "two new sections": framed(
        "NEWS.md",
        "## Next\n\n{}## 1.0\n",
        "",
        "### A\n\n- a\n\n",
        "### B\n\n- b\n\n",
        "### B\n\n- b\n\n### A\n\n- a\n\n",
    ),
    "a YAML block's last line": framed("a.yml", "a: |\n  x{}\n", "\nb: 1", " \nb: 1", "\nb: 2", " \nb: 2"),
    "a re-wrapped call": framed("a.py", "f({})\n", "a, b", "\n    a, b\n", "a, c", "a, c"),
    "spaces around CSS's braces": framed("a.css", "{}\n", "a{top:0}", "a { top: 0 }", "a{top:1}", "a{top:1}"),
    "a re-wrapped paragraph": framed(
        "a.md", "{}\n", "One two three.", "One two\nthree.", "One 2 three.", "One 2 three."
    ),
    "line ends with no grammar": framed("a.lua", "{}\n", "f(a) ", "f(a)", "f(b) ", "f(b) "),
    "entries with the same sub-item": framed(
        "NEWS.md", LOG, "", "- a\n  - Breaking\n", "- b\n  - Breaking\n", "- b\n  - Breaking\n- a\n  - Breaking\n"
    ),
    "entries with the same code": framed(
        "NEWS.md",
        LOG,
        "",
        *(f"- {n}\n\n  ```\n  # x\n  ```\n" for n in "ab"),
        "".join(f"- {n}\n\n  ```\n  # x\n  ```\n" for n in "ba"),
    ),
    "two modules of a package": framed(
        "a.py", "import a\n{}\nb.c.x, b.d.y\n", "", "import b.c\n", "import b.d\n", "import b.c\nimport b.d\n"
    ),
    "two subpaths of an export": framed(
        "package.json",
        '{{\n "exports": {{\n  ".": "a"{}\n }}\n}}\n',
        "",
        ',\n  "./b": "b"',
        ',\n  "./c": "c"',
        ',\n  "./b": "b",\n  "./c": "c"',
    ),
    "two whole versions": framed(
        "a.properties", "{}\n", *(f"aVersion=1.{a}.0\nbVersion=1.{b}.0" for a, b in ((0, 0), (1, 0), (0, 1), (1, 1)))
    ),
}
BY_UNION = {
    "each statement's last line": framed(
        "a.sql",
        "begin;\n{}",
        "",
        "delete a\nwhere x;\n",
        "delete b\nwhere x;\n",
        "delete a\nwhere x;\ndelete b\nwhere x;\n",
    ),
    "two steps": framed("routes.rb", "a(1)\n{}", "", "b(1)\n", "c(1)\n", "b(1)\nc(1)\n"),
    "a shared line, once": framed("list", "a\n{}", "", "both\nhead\n", "both\nbase\n", "both\nhead\nbase\n"),
    "a deleted line stays deleted": framed("list", "a\n{}", "old\n", "", "old\nnew\n", "new\n"),
    "each record's last line": framed(
        "a.po",
        'msgid "a"\nmsgstr ""\n{}',
        "",
        *(f'\nmsgid "{n}"\nmsgstr ""\n' for n in "bc"),
        '\nmsgid "b"\nmsgstr ""\n\nmsgid "c"\nmsgstr ""\n',
    ),
    "each element's closing tag": framed(
        "a.xml",
        "<r>\n{}</r>\n",
        "",
        " <a>\n  1\n </a>\n",
        " <a n='2'>\n  2\n </a>\n",
        " <a>\n  1\n </a>\n <a n='2'>\n  2\n </a>\n",
    ),
    "the newer release on top": framed(
        "NEWS.md",
        "{}## 1.0.0-next.2\n\n- a\n\n## 1.0.0-next.1\n",
        "",
        "## 1.1\n\n- b\n\n",
        "## 2.0\n\n- c\n\n",
        "## 2.0\n\n- c\n\n## 1.1\n\n- b\n\n",
    ),
}


def result(repo, path, *sides, more=None):
    ancestor, head, base = one_file(path, *sides)
    ran = dry_run(repo.diverge(ancestor | (more or {}), head, base))
    assert ran["outcome"] in ("resolved", "unresolved")
    return ran["commit"] and repo.show(ran["commit"], path).decode()


@pytest.mark.parametrize("case", DECLINED.values(), ids=DECLINED)
def test_a_rule_declines_what_it_cannot_show(repo, monkeypatch, case):
    monkeypatch.setattr(placement, "losses", lambda *_, **__: [])
    assert result(repo, *case) is None


@pytest.mark.parametrize("case", SETTLED.values(), ids=SETTLED)
def test_what_only_looks_like_those_is_settled(repo, case):
    assert result(repo, *case[:-1]) == case[-1]


@pytest.mark.parametrize("case", BY_UNION.values(), ids=BY_UNION)
def test_union_keeps_each_side_whole(repo, case):
    assert result(repo, *case[:-1], more=UNION) == case[-1]


@pytest.mark.parametrize(
    "case",
    [
        framed("a.json", '{{\n "a": {}\n}}\n', "1", "2", "3"),
        ("NEWS.md", LOG.format(""), LOG.format("- new\n"), LOG.format("- fix\n").replace("Unreleased", "1.1.0")),
    ],
    ids=["it would not parse", "an entry under a release"],
)
def test_union_declines_what_it_would_break(repo, case):
    assert result(repo, *case, more=UNION) is None


@pytest.mark.parametrize(
    "later",
    [
        [{"a.txt": numbered(l6="other")}],
        [{"a.txt": numbered(), "b.txt": "b\n"}, {"a.txt": numbered(l6="other")}],
        [{"a.txt": numbered(l5="line 5\nguard")}, {"a.txt": numbered(l6="other")}],
    ],
    ids=["with an edit", "with another file", "in steps"],
)
def test_a_commit_that_the_base_reverted_is_no_ancestor(repo, later):
    landed = {"a.txt": numbered(l5="line 5\nguard the door")}
    repo.diverge({"a.txt": numbered()}, landed, landed)
    for files in later:
        repo.commit("main", files)
    assert dry_run(repo)["outcome"] == "unresolved"


def test_the_squash_rule_names_what_the_base_has_changed_since(repo):
    landed = {"a.txt": numbered(l5="retry three times at most")}
    repo.diverge({"a.txt": numbered()}, landed, landed).commit(
        "main", {"a.txt": numbered(l5="retry five times at most")}
    )
    ran = dry_run(repo)
    assert ran.by == {"a.txt": "rule:squash"}
    assert "`retry three times at most`" in ran["notices"][0]["detail"]


def test_a_refined_change_does_not_supersede_a_deletion_beside_it(repo):
    old, new = "a {\n  top: 0;\n}\n", "b.one.two {\n  color: red;\n}\n\n"
    repo.diverge({"a.css": old}, {"a.css": new + old, "own": "x\n"}, {"a.css": new.rstrip() + "\n"})
    repo.commit("pr", {"a.css": new.replace("two", "three") + old})
    assert dry_run(repo)["outcome"] == "unresolved"


def test_an_entry_that_the_base_picked_and_reworded_does_not_stand_twice(repo):
    picked = {"NEWS.md": LOG.format("- Add the export to CSV\n")}
    repo.diverge({"NEWS.md": LOG.format("")}, picked | {"own": "x\n"}, picked)
    repo.commit("main", {"NEWS.md": (reworded := LOG.format("- Add the export to CSV files\n"))})
    assert repo.show(dry_run(repo)["commit"], "NEWS.md").decode() == reworded


def test_yaml_that_nests_deeper_than_its_grammar_can_read_is_no_crash(repo):
    deep = "- " * 300 + "x\n"
    assert result(repo, "a.yml", f"{deep}- 1\n", f"{deep}- 2\n", f"{deep}- 3\n") is None


@pytest.mark.parametrize("name", INPUTS)
def test_each_input_of_the_growth_benchmark_conflicts_and_ends_in_an_answer(repo, name):
    assert dry_run(INPUTS[name](repo, 1_200 if name == "#elif chain" else 40))["outcome"] in ("resolved", "unresolved")
