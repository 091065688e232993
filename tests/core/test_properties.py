"""What holds for every rule, on seeded random edits."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.repos import Repo

from mergemend.git.checkout import Checkout
from mergemend.git.hunks import Hunk, Regions
from mergemend.git.merge import compute
from mergemend.git.repository import Repository
from mergemend.resolve import rules
from mergemend.resolve.alignment import align, hunk_texts
from mergemend.resolve.draft import Draft
from mergemend.resolve.verifier import verify
from mergemend.settings import Settings
from mergemend.text import diff, lines

FILES = 60
# For each rule: a file's name, what comes first, and line N in one of its variants.
KINDS = {
    "union": ("list.union", "", lambda n, v: f"item {n} {v}\n"),
    "changelog": ("CHANGELOG.md", "## Unreleased\n\n", lambda n, v: f"- entry {n} {v}\n"),
    "version": ("requirements.txt", "", lambda n, v: f"package{n}==1.{v}.0\n"),
    "whitespace": ("a.js", "", lambda n, v: f"f{n}(a,{' ' * v}{'bbbc'[v]});\n"),
    "imports": ("a.py", "", lambda n, v: f"from m{n:03} import {', '.join(f'n{n}_{k}' for k in {0, v})}\n"),
    "contains": ("a.txt", "", lambda n, v: "".join(f"line {n} part {k}\n" for k in range(v + 1))),
    "superseded": ("a.txt", "", lambda n, v: f"line {n} {'picked' if v else 'old'} {v}\n"),
    "keyed": ("a.toml", "[table]\n", lambda n, v: f"key{n:03} = {v}\n"),
    "neighbours": ("a.txt", "", lambda n, v: f"line {n} {v}\n"),
    "lockfile": ("go.sum", "", lambda n, v: f"example.com/m{n:03} v1.{v}.0 h1:{n}{v}=\n"),
}


def edited(chance, items):
    items = dict(items)
    for n in chance.sample(range(8, 16), chance.randint(1, 3)):
        if n in items and chance.random() < 0.2:
            del items[n]
        else:
            items[n] = chance.randint(1, 3)
    return items


@pytest.mark.parametrize("rule", KINDS)
def test_a_rule_keeps_the_rest_adds_no_marker_repeats_nothing_and_is_repeatable(tmp_path, rule):
    name, opening, line = KINDS[rule]
    chance, sides = random.Random(rule), [{".gitattributes": "*.union merge=union\n"}, {}, {}]
    for n in range(FILES):
        start, ending = dict.fromkeys(range(0, 24, 2), 0), chance.choice(["\n", "\r\n"])
        in_head, in_base = edited(chance, start), edited(chance, start)
        if rule == "superseded":
            in_base = {number: variant and variant + 3 for number, variant in in_head.items()}
        for side, items in zip(sides, [start, in_head, in_base], strict=True):
            side[f"{n}/{name}"] = (opening + "".join(line(*item) for item in sorted(items.items()))).replace(
                "\n", ending
            )
    repo = Repo(tmp_path / "repo")
    if rule == "superseded":
        # The base has the head's change in its history. The head's own file keeps that from counting as a squash.
        repo.diverge(sides[0], sides[1] | {"own": "x\n"}, sides[1])
        repo.base = repo.commit("main", sides[2])
    else:
        repo.diverge(*sides)
    with Repository.scratch(Checkout(repo.path).lender) as repository:
        merge = compute(repository, repo.head, repo.base)
        drafts = [Draft(merge), Draft(merge)]
        for draft in drafts:
            rules.apply(draft, Settings())
        assert [file.text() for file in drafts[0].files] == [file.text() for file in drafts[1].files]
        settled = [file for file in drafts[0].files if file.settled]
        assert any(f"rule:{rule}" in file.decision.by for file in settled)
        refused = {found.path for found in verify(merge, drafts[0].tree(), Settings()).violations}
    for file in settled:
        text, (_, head, base) = file.text(), (side[file.conflict.name].encode() for side in sides)
        assert hunk_texts(file.conflict.regions, text) is not None
        assert not lines.markers(text)
        assert lines.endings(text) == lines.endings(head)
        assert max(Counter(filter(bytes.strip, lines.split(text))).values()) == 1
        assert set(lines.split(head)) & set(lines.split(base)) <= set(lines.split(text))
        assert file.conflict.name not in refused


texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n", b"\n", b"d\r\n"]), max_size=12)


@given(texts, texts)
def test_the_edits_turn_one_text_into_the_other(old, new):
    result = list(old)
    for edit in reversed(diff.edits(old, new)):
        result[edit.start : edit.end] = new[edit.new_start : edit.new_end]
    assert result == new


@given(st.lists(texts, min_size=9, max_size=9), texts)
def test_an_alignment_is_always_exactly_the_file(parts, result):
    joined = [b"".join(part) for part in parts]
    aligned = align(Regions(tuple(joined[:3]), (Hunk(*joined[3:6]), Hunk(*joined[6:]))), b"".join(result))
    assert Regions(aligned.clean).join(aligned.texts) == b"".join(result)
