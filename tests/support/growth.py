"""Merges of any size, one for each rule and check and for each shape that has made one slow."""

from support.repos import BY_RULES, one_file


def everywhere(path, unit, variants, start="", end="", every=5, **more):
    """A file of units, every fifth of which conflicts. `unit` has the unit's number as {n} and its variant as {v}."""

    def build(repo, size):
        texts = (
            start
            + "".join(unit.format(n=n, v=(v if n % every == 1 else variants[0]).format(n=n)) for n in range(size))
            + end
            for v in variants
        )
        ancestor, head, base = one_file(path, *texts)
        return repo.diverge(ancestor | more.get("files", {}), head, base)

    return build


def one_hunk(path, line, start="", end=""):
    """Each side adds all of its lines at one place."""

    def build(repo, size):
        sides = ("".join(line.format(n=n, side=side) for n in range(size)) for side in ("h", "b"))
        return repo.diverge(*one_file(path, *(start + added + end for added in ("", *sides))))

    return build


def with_a_run(path, frame, run, variants=("", "b", "c")):
    """One long run of the same text, in a file with a small conflict."""

    def build(repo, size):
        return repo.diverge(*one_file(path, *(frame.format(run=run * size * 10, v=v) for v in variants)))

    return build


def cleanly(path, unit, start=""):
    """A file that git merges cleanly, beside a small conflict."""

    def build(repo, size):
        def text(changed):
            return start + "".join(unit.format(n=n, v=int(n % 10 == changed)) for n in range(size))

        files = one_file(path, text(None), text(2), text(7))
        return repo.diverge(*(one | other for one, other in zip(files, BY_RULES, strict=True)))

    return build


def long_history(repo, size):
    repo.diverge(*one_file("a.txt", "0\n", "h\n", "b\n"))
    for branch, commits in (("main", size * 2 // 5), ("pr", size // 20)):
        stream = [b"reset refs/heads/%s\nfrom %s\n" % (branch.encode(), repo.rev(branch).encode())]
        for n in range(commits):
            header = b"commit refs/heads/%s\ncommitter t <t@example.com> %d +0000\n" % (
                branch.encode(),
                2**31 - 9000 + n,
            )
            stream.append(
                header + b"data 0\nM 100644 inline a.txt\ndata <<END\n%s %04d\nEND\n\n" % (branch[0].encode(), n)
            )
        repo.git("fast-import", "--quiet", stdin=b"".join(stream))
    return repo


def picked(commits_more):
    """The base has the head's change in its history, and went on from it. With no other file, that is a squash."""

    def build(repo, size):
        def text(word):
            return "".join(f"step{n}({word if n % 60 == 1 else 'old'});\n" for n in range(size))

        repo.diverge({"a.js": text("old")}, {"a.js": text("new"), **commits_more}, {"a.js": text("new")})
        repo.commit("main", {"a.js": text("new, loudly")})
        return repo

    return build


INPUTS = {
    "union": everywhere(
        "list", "item {n}\n{v}", ("", "head {n}\n", "base {n}\n"), files={".gitattributes": "* merge=union"}
    ),
    "changelog": everywhere("NEWS.md", "## 1.{n}\n\n{v}- old {n}\n\n", ("", "- head {n}\n", "- base {n}\n")),
    "changelog, one hunk": one_hunk("NEWS.md", "- {side} {n}\n  - detail\n", "## Unreleased\n\n", "- old\n"),
    "version": everywhere("requirements.txt", "p{n}==1.{v}.0\n", "012"),
    "version, one hunk": everywhere("requirements.txt", "p{n}==1.{v}.0\nq{n}==1.{v}.0\n", "012", every=2),
    "whitespace": everywhere("a.js", "f{n}({v});\n", ("a,b", "a, b", "a,c")),
    "whitespace, prose": everywhere("a.md", "Line {n} {v}.\n\n", ("is old", "is  old", "is new")),
    "imports": everywhere("a.py", "from m{n} import {v}\n", ("b{n}", "a{n}, b{n}", "b{n}, c{n}")),
    "imports, one hunk": one_hunk("a.py", "import {side}{n}\n", "import os\n"),
    "contains": everywhere("a.py", "def f{n}():\n{v}    pass\n\n\n", ("", "    a{n}()\n", "    a{n}()\n    b{n}()\n")),
    "superseded": picked({"own": "x\n"}),
    "squash": picked({}),
    "squash, long history": long_history,
    "keyed, TOML": everywhere("a.toml", "[t{n}]\na = 1\n{v}\n", ("", "b = 2\n", "c = 3\n")),
    "keyed, one hunk": one_hunk("a.yml", "{side}{n}: 1\n", "first: 1\n"),
    "keyed, JSON array": everywhere("a.json", ' {{\n  "id": {n},\n  "v": {v}\n }},\n', "012", "[\n", " 0\n]\n"),
    "neighbours": everywhere("a.c", "int a{n} = {v};\n", ("0;\nint b{n} = 0", "1;\nint b{n} = 0", "0;\nint b{n} = 1")),
    "lockfile": everywhere(
        "Cargo.lock",
        '\n[[package]]\nname = "p{n}"\nversion = "1.0.0"\nsource = "r"\n{v}',
        ("", *(f'\n[[package]]\nname = "p{{n}}{s}"\nversion = "1.0.0"\nsource = "r"\n' for s in "hb")),
    ),
    "agent, code": everywhere("a.go", "func f{n}() {{\n\tg({v})\n}}\n\n", "012", "package a\n\n"),
    "agent, one hunk": one_hunk("a.py", "{side}({n})\n", "start()\n"),
    "agent, equal lines": everywhere("a.rb", "x({v})\n", "012"),
    "agent, XML": everywhere("a.xml", '<s name="n{n}">\n <v>{v}</v>\n</s>\n', "012", "<r>\n", "</r>\n"),
    "agent, comments": everywhere("a.rs", "/// Line {v}.\n", "012", "", "fn f() {}\n"),
    "clean, code": cleanly("b.py", "def f{n}():\n    return {v}\n\n\n"),
    "clean, changelog": cleanly("NEWS.md", "## 1.{n}\n\n- entry {n} {v}\n\n"),
    "clean, lockfile": cleanly("yarn.lock", 'p{n}@1:\n  version "1.{v}"\n  dependencies:\n    p0 "1"\n\n'),
    "#elif chain": everywhere(
        "a.c",
        "#elif B{n}\n#include <b{n}.h>\n{v}",
        ("", "#include <h{n}.h>\n", "#include <x{n}.h>\n"),
        "#if A\n",
        "#endif\n",
        every=10**9,
    ),
    "spaces in YAML": with_a_run("a.yml", "a: 1\nk:\n  - x{run}y\n  - z\n{v}", " ", ("", "b: 2\n", "c: 3\n")),
    "spaces in an import": with_a_run("a.py", "from m import a{run}, z  # {v}\n", " "),
    "blank lines": with_a_run("requirements.txt", "a\n{run}{v}\n", "\n"),
    "nested JSON": with_a_run("a.json", '{{\n"a": 1,\n"d": {run}\n{v}', "[", ("", "b\n", "c\n")),
    "one long line": with_a_run("a.md", "{run}{v}\n", "`a 1.2, "),
}
