"""The rules against conflicts whose right merge is known. benchmarks/planted.py does the same at scale."""

import random
from collections import Counter

import pytest
from support.planted import sources, trial
from support.planted.formats import FORMATS, format_of
from support.planted.meaning import is_valid, meaning

SIZES = {"plain": 450, "picked": 60, "squashed": 60, "reverted": 40}


@pytest.fixture(scope="module")
def verdicts():
    found = []
    for history, size in SIZES.items():
        found += trial.run(trial.batch(sources.seeds(), random.Random(history), size, history), history)
    return found


def test_no_conflict_is_settled_wrongly(verdicts):
    wrong = [verdict for verdict in verdicts if verdict.is_wrong]
    assert [verdict.describe() for verdict in wrong] == []


def test_many_conflicts_are_settled_rightly_and_by_many_rules(verdicts):
    right = [verdict for verdict in verdicts if verdict.result is not None and not verdict.is_wrong]
    assert len(verdicts) >= 300
    assert len(right) >= len(verdicts) // 5
    assert len({rule for verdict in right for rule in verdict.rules}) >= 8


def test_every_format_has_a_valid_seed_and_gets_conflicts(verdicts):
    assert all(is_valid(source.form, source.text) for source in sources.seeds())
    assert {verdict.case.source.form for verdict in verdicts} == set(FORMATS)


@pytest.mark.parametrize("side", ["head", "base"])
def test_taking_one_side_is_wrong_where_both_added_something(verdicts, side):
    cases = [verdict.case for verdict in verdicts if verdict.case.scenario in ("one_gap", "adjacent_lines")]
    assert len(cases) >= 30
    assert not any(case.accepts(case.encode(getattr(case, side)[-1])) for case in cases)


def test_keeping_both_sides_is_right_for_some_conflicts_and_wrong_for_most(verdicts, repo):
    accepted = Counter()
    for case in (verdict.case for verdict in verdicts[:150]):
        texts = {"head": case.head[-1], "ancestor": case.ancestor, "base": case.base[-1]}
        for name, text in texts.items():
            (repo.path / name).write_bytes(case.encode(text))
        accepted[case.accepts(repo.git("merge-file", "--union", "--stdout", *texts))] += 1
    assert accepted[False] > accepted[True] > 0


@pytest.mark.parametrize(
    ("name", "one", "other", "are_equal"),
    [
        ("a.js", "f(a,b);\n", "f( a, b );\n\n", True),
        ("a.js", "s.split(/, /);\n", "s.split(/,/);\n", False),
        ("a.js", "import 'a';\nimport 'b';\n", "import 'b';\nimport 'a';\n", False),
        ("a.tsx", "<p>a <b /></p>;\n", "<p>a<b /></p>;\n", False),
        ("a.css", ".a .b { top: 0; }\n", ".a.b { top: 0; }\n", False),
        ("a.c", "#define F(x) (x)\n", "#define F (x) (x)\n", False),
        ("a.sh", "a=1\n", "a =1\n", False),
        ("a.py", "if a:\n    b\n    c\n", "if a:\n    b\nc\n", False),
        ("a.py", "from m import a, b\n", "from m import b\nfrom m import a\n", True),
        ("a.json", '{"a": 1, "b": 2}\n', '{"b": 2, "a": 1}\n', True),
        ("package.json", '{"exports": {"a": 1, "b": 2}}\n', '{"exports": {"b": 2, "a": 1}}\n', False),
        ("Makefile", "A = a \\\n  b\n", "A = a \\\n\n  b\n", False),
    ],
)
def test_the_oracle_tells_layout_from_meaning(name, one, other, are_equal):
    meanings = [meaning(format_of(name), text) for text in (one, other)]
    assert None not in meanings
    assert (meanings[0] == meanings[1]) == are_equal
