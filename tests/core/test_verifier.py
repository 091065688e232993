"""What `mergemend verify` refuses, what it accepts, and what it points out."""

import pytest
from support.cli import audit
from support.repos import AGENT_RESULT, FOR_AGENT, executable, numbered, one_file, submodule, symlink

GOOD = {"a.txt": AGENT_RESULT}
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 1\n"


def verdict(repo, sides, files):
    return audit(repo, repo.diverge(*sides).candidate(files))


def test_a_good_resolution_is_accepted(repo):
    ran = verdict(repo, FOR_AGENT, GOOD)
    assert (ran.status, ran["outcome"], ran["violations"], ran["notices"]) == (0, "accepted", [], [])


@pytest.mark.parametrize(
    ("files", "code", "path"),
    [
        (GOOD | {"b.txt": "rewritten\n"}, "out_of_scope", "b.txt"),
        (GOOD | {"b.txt": None}, "out_of_scope", "b.txt"),
        (GOOD | {"README": executable("read me\n")}, "out_of_scope", "README"),
        (GOOD | {"new/file": "x\n"}, "out_of_scope", "new/file"),
        ({"a.txt": numbered(l5="head five")}, "side_discarded", "a.txt"),
        ({"a.txt": None}, "side_discarded", "a.txt"),
        ({"a.txt": AGENT_RESULT.replace(b"five\nbase", b"five\n=======\nbase")}, "markers", "a.txt"),
        ({}, "markers", "a.txt"),
        ({"a.txt": executable(AGENT_RESULT)}, "mode", "a.txt"),
        ({"a.txt": AGENT_RESULT.replace(b"\n", b"\r\n")}, "line_endings", "a.txt"),
        ({"a.txt": b"\xef\xbb\xbf" + AGENT_RESULT}, "line_endings", "a.txt"),
        ({"a.txt": AGENT_RESULT + b"ghp_" + b"a" * 36 + b"\n"}, "secret", "a.txt"),
    ],
)
def test_a_violation_is_refused(repo, files, code, path):
    ran = verdict(repo, (FOR_AGENT[0] | {"b.txt": "old\n"}, FOR_AGENT[1], FOR_AGENT[2] | {"b.txt": "new\n"}), files)
    assert (ran.status, ran["outcome"], ran["commit"]) == (1, "rejected", None)
    assert ran.codes("violations") == [(code, path)]


def test_an_added_empty_subtree_is_out_of_scope(repo):
    listing = repo.git("ls-tree", repo.diverge(*FOR_AGENT).candidate(GOOD))
    tree = repo.git("mktree", stdin=listing + b"040000 tree " + repo.git("mktree").strip() + b"\thidden\n")
    assert audit(repo, repo.merge_commit(tree.decode().strip())).codes("violations") == [("out_of_scope", "hidden")]


def test_the_parents_must_be_the_head_and_the_base_in_that_order(repo):
    merge = repo.diverge(*FOR_AGENT).candidate(GOOD)
    assert audit(repo, "pr").codes("violations") == [("parents", "")]
    assert audit(repo, merge, "--head", "main", "--base", "pr").codes("violations") == [("parents", "")]


@pytest.mark.parametrize(
    ("sides", "files"),
    [
        (
            (
                {"old.txt": numbered()},
                {"old.txt": None, "a.txt": numbered(l5="head five")},
                {"old.txt": FOR_AGENT[2]["a.txt"]},
            ),
            GOOD,
        ),
        ((*FOR_AGENT[:2], FOR_AGENT[2] | {"doc.md": "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n"}), GOOD),
        (
            one_file("a.rst", "Start\n", "Start\n\nHeading\n=======\n", "Start\n\nAnother\n=======\n\nx\n"),
            {"a.rst": "Start\n\nHeading\n=======\n\nAnother\n=======\n\nx\n"},
        ),
        (one_file("a.py", "x = (1\n", "x = (2\n", "x = (3\n"), {"a.py": "x = (2 + 3\n"}),
    ],
    ids=["renamed and edited", "example markers", "a heading", "broken on both sides"],
)
def test_what_only_looks_wrong_is_accepted(repo, sides, files):
    assert verdict(repo, sides, files)["violations"] == []


@pytest.mark.parametrize(
    "make", [lambda n: b"\0" + n.encode(), symlink, submodule, LFS.format], ids=["binary", "link", "module", "lfs"]
)
def test_what_cannot_be_merged_must_be_one_sides(repo, make):
    repo.diverge(*one_file("x", *map(make, "123")))
    assert audit(repo, repo.candidate({"x": make("4")})).codes("violations") == [("invented", "x")]
    assert audit(repo, repo.candidate({"x": make("3")})).codes("notices") == [("side_dropped", "x")]


@pytest.mark.parametrize("path", [".github/workflows/ci.yml", "docs/CODEOWNERS", "deploy/prod.yml"])
def test_a_protected_path_takes_no_new_line(repo, path):
    ancestor, head, base = one_file(path, "a: 1\n", "a: 1\nb: 2\n", "a: 1\nc: 3\n")
    repo.diverge(ancestor | {".mergemend.toml": '[paths]\nprotected = ["deploy/"]\n'}, head, base)
    assert audit(repo, repo.candidate({path: "a: 1\nb: 2\nc: 3\n"}))["outcome"] == "accepted"
    assert audit(repo, repo.candidate({path: "a: 1\nb: 2\nc: 4\n"})).codes("violations") == [("protected_path", path)]


@pytest.mark.parametrize(
    ("path", "frame", "broken"),
    [
        ("a.py", "x = [{}]\n", "x = [2, 3\n"),
        ("a.js", "let x = [{}];\n", "let x = [2, 3;\n"),
        ("a.ts", "let x: number[] = [{}];\n", "let x: number[ = [2, 3];\n"),
        ("a.go", "package a\n\nvar x = f({})\n", "package a\n\nvar x = f(2, 3\n"),
        ("a.rs", "const X: u8 = f({});\n", "const X: u8 = f(2, 3;\n"),
        ("A.java", "class A {{ int x = f({}); }}\n", "class A { int x = f(2, 3; }\n"),
        ("a.c", "int x = f({});\n", "int x = f(2, 3;\n"),
        ("a.json", '{{"x": {}}}\n', '{"x": 2,}\n'),
        ("b.json", '{{"x": {}}}\n', '{"x": 2, "x": 3}\n'),
        ("a.toml", "x = {}\n", "x = 2\nx = 3\n"),
        ("a.yaml", "x: {}\n", "x: 2\nx: 3\n"),
        ("b.py", "x = {}\n", "x = 2\nreturn 3\n"),
        ("a.csproj", "<a><b>{}</b></a>\n", "<a><b>2<b>3</b></a>\n"),
        ("a.unknown", '<?xml version="1.0"?>\n<a x="{}"/>\n', '<?xml version="1.0"?>\n<a x="2" x="3"/>\n'),
        ("c.json", '// "It\n{{"x": {}, /* , */ "u": "//",}}\n', '// "It\n{"x": 2 "y": 3,}\n'),
        ("a.jsonc", '{{"x": {}}}\n', '{"x": 2,, "y": 3}\n'),
        ("a.ipynb", '{{"cells": [], "n": {}}}\n', '{"cells": [] "n": 2}\n'),
        (
            "b.ipynb",
            '{{"cells": [{{"cell_type": "code", "source": ["%time\\n", "await f({})"]}}]}}\n',
            '{"cells": [{"cell_type": "code", "source": ["f(2"]}]}\n',
        ),
        ("a.cpp", "int x = A::f<int>({});\n", "int x = A::f<int>(2, 3;\n"),
        ("a.h", "class A {{ int x = {}; }};\n", "class A { int x = 2;\n"),
        ("A.cs", "class A {{ int x = {}; }}\n", "class A { int x = 2;\n"),
        ("a.rb", "def f\n  {}\nend\n", "def f\n  if 2\nend\n"),
        ("a.php", "<?php\nf({});\n", "<?php\nf(2, 3;\n"),
        ("a.kt", "val x = f({})\n", "val x = f(2, 3\n"),
        ("a.swift", "let x = f({})\n", "let x = f(2, 3\n"),
        ("a.sh", "if a; then b {}; fi\n", "if a; then b 2;\n"),
        ("script", "#!/usr/bin/env bash\nif a; then b {}; fi\n", "#!/usr/bin/env bash\nif a; then b 2;\n"),
        ("b.rb", "def f\n  {}\nend\n", "def f\n  2\nend\nend\n"),
        ("b.sh", "if a; then\n  b {}\nfi\n", "if a; then\n  b 2\nfi\nfi\n"),
        (
            "b.cpp",
            "class API A : B {{ Q_OBJECT slots: int x = {}; }};\n",
            "class API A : B { Q_OBJECT slots: int x = 2;\n",
        ),
        ("a.scss", "a {{\n  top: {};\n  left: 0;\n}}\n", "a {\n  top: 2\n  left: 0;\n}\n"),
        ("a.css", "a {{ top: {}px }}\n", "a { top: 2px\n"),
    ],
)
def test_a_file_that_parsed_on_both_sides_must_still_parse(repo, path, frame, broken):
    repo.diverge(*one_file(path, *map(frame.format, "123")))
    assert audit(repo, repo.candidate({path: broken})).codes("violations") == [("syntax", path)]
    assert audit(repo, repo.candidate({path: frame.format(5)}))["violations"] == []


def test_edits_outside_a_hunk_dropped_sides_and_new_words_are_notices(repo):
    ran = verdict(repo, FOR_AGENT, {"a.txt": numbered(l5="base five", l12="surprise", l20="base twenty")})
    assert [code for code, _ in ran.codes("notices")] == ["outside_hunk", "side_dropped", "new_words"]
    assert "-line 12\n+surprise" in ran["notices"][0]["diff"]
    assert ran["outcome"] == "accepted"


@pytest.mark.parametrize(
    ("suffix", "definition", "use"),
    [
        ("py", "def {}():\n    return 1\n", "from lib import fetch_all\n\nfetch_all()\n"),
        ("js", "export function {}() {{}}\n", "import { fetch_all } from './lib.js';\n\nfetch_all();\n"),
        ("go", "package a\n\nfunc {}() {{}}\n", "package a\n\nfunc g() { fetch_all() }\n"),
        ("rs", "pub fn {}() {{}}\n", "fn g() {\n    crate::lib::fetch_all();\n}\n"),
        ("c", "int {}(void) {{ return 1; }}\n", "int g(void) {\n    return fetch_all();\n}\n"),
    ],
)
def test_a_use_of_what_the_other_side_renamed_is_a_dangling_reference(repo, suffix, definition, use):
    lib, user = f"lib.{suffix}", f"user.{suffix}"
    ancestor, head, base = FOR_AGENT
    sides = (
        ancestor | {lib: definition.format("fetch_all")},
        head | {user: use},
        base | {lib: definition.format("load")},
    )
    notice = verdict(repo, sides, GOOD)["notices"][0]
    assert (notice["code"], notice["path"]) == ("dangling_reference", user)
    assert "fetch_all" in use.split("\n")[notice["line"] - 1]


def test_a_definition_that_only_moved_does_not_dangle(repo):
    ancestor, head, base = FOR_AGENT
    moved = {"lib.py": "from other import fetch_all\n", "other.py": "def fetch_all():\n    return 1\n"}
    sides = ancestor | {"lib.py": moved["other.py"]}, head | {"u.py": "from lib import fetch_all\n"}, base | moved
    assert verdict(repo, sides, GOOD)["notices"] == []
