"""Each rule: what it settles, and where it declines."""

import re
from pathlib import Path

import pytest
from support.cli import dry_run
from support.repos import BY_RULES, framed, numbered, one_file

from mergemend.git.hunks import Hunk
from mergemend.resolve.rules.subject import Settlement, Subject

LOG = "# Changes\n\n## Unreleased\n\n{}- old\n\n## 1.0.0\n\n- first\n"
DEPENDS = '{{\n  "dependencies": {{\n    "left": "{}"\n  }}\n}}\n'
GO = 'package a\n\nimport (\n\t"fmt"\n{}\t"time"\n)\n'


SETTLED = {
    "version": [
        framed("package.json", DEPENDS, "^1.2.0", "^1.10.0", "^1.9.0", "^1.10.0"),
        framed("v.py", '__version__ = "{}"\n', "1.0.0", "2.0.0rc1", "2.0.0", "2.0.0"),
        framed("Cargo.toml", 'version = "{}"\n', "1.0.0", "1.1.0-beta.10", "1.1.0-beta.2", "1.1.0-beta.10"),
    ],
    "contains": [framed("a.txt", "top\n{}end\n", "", "one\n", "one\ntwo\n", "one\ntwo\n")],
    "whitespace": [framed("a.js", "{}\n", "f(a,b);", "f(a, b);", "f(a,c);", "f(a,c);")],
    "neighbours": [("a.txt", numbered(), numbered(l5="head"), numbered(l6="base"), numbered(l5="head", l6="base"))],
    "imports": [
        framed("a.py", "from x import {}\n", "b", "a, b", "b, c", "a, b, c"),
        framed("a.js", "import {{ {} }} from 'x';\n", "b", "a, b", "b, c", "a, b, c"),
        framed(
            "a.ts",
            "import a from 'a';\n{}",
            "",
            "import c from 'c';\n",
            "import b from 'b';\n",
            "import b from 'b';\nimport c from 'c';\n",
        ),
        framed("a.go", GO, "", '\t"os"\n', '\t"io"\n', '\t"io"\n\t"os"\n'),
        framed("a.rs", "use std::{{{}}};\n", "fmt, io", "env, fmt, io", "fmt, io, mem", "env, fmt, io, mem"),
        framed(
            "A.java",
            "import a.A;\n{}\nclass X {{}}\n",
            "",
            "import a.C;\n",
            "import a.B;\n",
            "import a.B;\nimport a.C;\n",
        ),
        framed(
            "a.c",
            "#include <a.h>\n{}\nint x;\n",
            "",
            "#include <c.h>\n",
            "#include <b.h>\n",
            "#include <b.h>\n#include <c.h>\n",
        ),
    ],
    "changelog": [
        framed("CHANGELOG.md", LOG, "", "- head\n", "- base\n", "- base\n- head\n"),
        framed("CHANGELOG.md", LOG, "", "- head\n- both\n", "- base\n- both\n", "- base\n- head\n- both\n"),
        framed("AUTHORS", "Ada\n{}Zoe\n", "", "Max\n", "Bea\n", "Bea\nMax\n"),
    ],
    "keyed": [
        framed("a.json", '{{\n  "a": 1{}\n}}\n', "", ',\n  "b": 2', ',\n  "c": 3', ',\n  "b": 2,\n  "c": 3'),
        framed("a.toml", "[t]\na = 1  # kept\n{}", "", "b   = 2\n", "c = 3\n", "b   = 2\nc = 3\n"),
        framed("a.yml", "t:\n  a: 1\n{}", "", "  b: 2\n", "  c: [3]\n", "  b: 2\n  c: [3]\n"),
    ],
}
DECLINED = {
    "a downgrade": framed("package.json", DEPENDS, "^1.2.0", "^1.1.0", "^1.3.0"),
    "a changed operator": framed("package.json", DEPENDS, "^1.2.0", "~1.4.0", "^1.3.0"),
    "a range": framed("requirements.txt", "left>={},<2\n", "1.2.0", "1.4.0", "1.3.0"),
    "a number that is no version": framed("a.py", "timeout = {}\n", "1.5", "2.5", "3.5"),
    "an address": framed("a.py", 'host = "10.0.0.{}"\n', "1", "2", "3"),
    "a deleted line that the other side kept": framed("a.txt", "top\n{}end\n", "one\n", "", "one\ntwo\n"),
    "indentation in Python": framed("a.py", "if a:\n    b()\n{}\n", "c()", "    c()", "c(1)"),
    "indentation in YAML": framed("a.yml", "a:\n  b: 1\n{}\n", "c: 1", "  c: 1", "c: 2"),
    "white space in a string": framed("a.js", "{}\n", "f('a b');", "f('a  b');", "g('a b');"),
    "two added blocks of source": framed("a.py", "x = 1\n{}", "", "y = f()\n", "z = g()\n"),
    "one name from two modules": framed("a.py", "import os\n{}", "", "from a import x\n", "from b import x\n"),
    "an import beside a removed one": framed("a.py", "import a\n{}", "import b\n", "", "import b\nimport c\n"),
    "parts of one version": framed(
        "v.h", "#define MAJOR {}\n", "1\n#define PATCH 0", "2\n#define PATCH 0", "1\n#define PATCH 1"
    ),
    "two new releases": framed(
        "CHANGELOG.md", "{}## 1.0\n\n- first\n", "", "## 1.x\n\n- head\n\n", "## 1.1\n\n- base\n\n"
    ),
    "one key with two values": framed("a.json", '{{\n  "a": 1{}\n}}\n', "", ',\n  "b": 2', ',\n  "b": 3'),
    "an entry under a release": (
        "CHANGELOG.md",
        LOG.format(""),
        LOG.format("- head\n"),
        LOG.format("- base\n").replace("Unreleased", "1.1.0"),
    ),
}


def outcome(repo, path, *sides):
    ran = dry_run(repo.diverge(*one_file(path, *sides)), "--no-model")
    return ran.by[path], ran["commit"] and repo.show(ran["commit"], path)


@pytest.mark.parametrize(("rule", "case"), [(rule, case) for rule, cases in SETTLED.items() for case in cases])
@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_a_rule_settles_its_kind_in_the_files_own_endings(repo, rule, case, ending):
    path, *texts = case
    *sides, expected = (text.replace("\n", ending).encode() for text in texts)
    assert outcome(repo, path, *sides) == (f"rule:{rule}", expected)


@pytest.mark.parametrize("case", DECLINED.values(), ids=DECLINED)
def test_a_rule_that_is_unsure_declines(repo, case):
    assert outcome(repo, *case) == (None, None)


@pytest.mark.parametrize("side", [0, 1], ids=["base", "head only"])
def test_union_is_taken_from_the_bases_attributes_alone(repo, side):
    sides = list(one_file("list.txt", "a\n", "a\nhead\n", "a\nbase\n"))
    sides[side] = sides[side] | {".gitattributes": "list.txt merge=union\n"}
    assert dry_run(repo.diverge(*sides)).by["list.txt"] == ["rule:union", None][side]


@pytest.mark.parametrize("saved", [b"[rules]\nimports = false\n", b"\xef\xbb\xbf\r\n[rules]\r\n\r\nimports = false"])
def test_a_repository_can_turn_a_rule_off(repo, saved):
    ancestor, head, base = BY_RULES
    assert dry_run(repo.diverge(ancestor, head, base | {".mergemend.toml": saved}))["outcome"] == "unresolved"


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (b"[Rules]\nimports = false\n", "`Rules`: there is no such setting (names are in lower case)"),
        ("[rules]\n".encode("utf-16"), "not saved as UTF-8"),
        (b"[rules\n", "not valid TOML"),
        (b"[agent]\nrounds = 0\n", "from 1 to 10"),
        (b'[resolve]\nsubject = "{branch}"\n', "subject has {branch}"),
        (b"#" * 70_000, "limit of 64 KiB"),
    ],
)
def test_a_settings_file_that_cannot_be_used_says_why(repo, saved, said):
    ran = dry_run(repo.diverge(*BY_RULES[:2], BY_RULES[2] | {".mergemend.toml": saved}))
    assert (ran.status, ran["outcome"]) == (1, "unsupported")
    assert said in ran["reason"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"\xef\xbb\xbfmark\n", b"no final newline"),
        ("caf\xe9\n".encode("latin-1"), "\u4e2d\u6587\n".encode("gbk")),
        (b"one\r\ntwo\n", b"three\r\n"),
        (b"<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n", b"=======\n"),
    ],
    ids=["mark", "encodings", "mixed endings", "marker lines"],
)
def test_bytes_outside_the_hunk_survive(repo, before, after):
    *sides, expected = (before + text.encode() + after for text in SETTLED["neighbours"][0][1:])
    assert outcome(repo, "a.txt", *sides) == ("rule:neighbours", expected)


@pytest.mark.parametrize(
    "path", ["a b.txt", "q\"uo'te", "new\nline", "[1].txt", "-dash", "\u6587\u4ef6/\xe9.txt", ":(top)x", "*"]
)
def test_any_path_works(repo, path):
    *sides, expected = SETTLED["neighbours"][0][1:]
    assert outcome(repo, path, *sides) == ("rule:neighbours", expected.encode())


@pytest.mark.parametrize(
    ("ancestor", "later", "rule"),
    [
        (numbered(), "retry(times=5, loudly)", "rule:superseded"),
        (None, "retry(times=5, loudly)", "rule:superseded"),
        (numbered(), "something else", None),
    ],
)
def test_a_change_that_the_other_side_picked_and_refined_is_superseded(repo, ancestor, later, rule):
    picked = numbered(l5="retry(times=3)")
    repo.diverge({"a.txt": ancestor} if ancestor else {}, {"a.txt": picked, "own": "x\n"}, {"a.txt": picked})
    repo.commit("main", {"a.txt": numbered(l5=later)})
    ran = dry_run(repo)
    assert ran.by == {"a.txt": rule}
    assert not rule or repo.show(ran["commit"], "a.txt") == numbered(l5=later).encode()


def test_a_relative_import_is_not_added_to_a_file_that_moved(repo):
    frame = "import a from 'a';\n{}\n" + numbered().replace("line ", "f(").replace("\n", ");\n")
    head = {"a.js": None, "lib/a.js": frame.format("import b from 'b';\n")}
    ran = dry_run(repo.diverge({"a.js": frame.format("")}, head, {"a.js": frame.format("import c from './c';\n")}))
    assert ran.by == {"lib/a.js": None}


def test_the_rule_that_the_docs_show_works(repo, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs/developing.md").read_text()
    (example,) = re.findall(r"(?s)```python\n(def settle.*?)```", guide)
    names = {"Subject": Subject, "Settlement": Settlement, "Hunk": Hunk}
    exec(example, names)
    monkeypatch.setattr("mergemend.resolve.rules.RULES", [("contains", names["settle"])])
    *sides, expected = SETTLED["contains"][0]
    assert outcome(repo, *sides) == ("rule:contains", expected.encode())
