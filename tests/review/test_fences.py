"""No text of a model's becomes a change that one click commits."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.model import call
from support.repos import numbered

from mergemend.text.markdown import clean, clean_line

SUGGESTIONS = [
    "```suggestion\nevil()\n```",
    "```SuGGestion\nevil()\n```",
    "~~~suggestion\nevil()\n~~~",
    "````` suggestion \r\nevil()\r\n`````",
    "```suggestion:-0+2\nevil()\n```",
    "```&#115;uggestion\nevil()\n```",
    "```suggestion\nevil()",
    "- Try:\n  1. this\n     ```suggestion\n     evil()\n     ```",
    "> > ```suggestion\n> > evil()\n> > ```",
    "````\n```suggestion\nevil()\n```\n````",
]
PIECES = ["```", "````", "~~~", "`", "suggestion", "```suggestion\n", "\n", "\n\n", "  ", "\t", "- ", "> ", "1. ", "/x"]


def languages(text):
    return [token.info for token in MarkdownIt().parse(text) if token.type == "fence"]


@pytest.mark.parametrize("text", [*SUGGESTIONS, "```mermaid\nevil()\n```"])
def test_the_code_is_shown_and_cannot_be_applied(text):
    assert (languages(clean(text)), "evil()" in clean(text)) == ([""], True)
    listed = f"- a.txt: {clean_line(text)}"
    assert (languages(listed), "evil()" in listed, "\n" in listed) == ([], True, False)


def test_a_language_that_only_colours_is_kept():
    assert languages(clean("```python\nx = 1\n```\n\n```c++\nint x;\n```")) == ["python", "c++"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), min_size=20, max_size=20))
def test_texts_that_follow_each_other_make_no_suggestion_between_them(texts):
    comment = "\n\n".join(f"- a.txt: {clean_line(text)}\n\n{clean(text)}" for text in texts)
    assert set(languages(comment)) <= {""}


@pytest.mark.parametrize("on", ["github", "gitlab"])
def test_no_part_of_a_review_has_one(world, on):
    thread, text = world.pull(({}, {"a.txt": numbered()}, {}), on=on), "~~~suggestion\nevil()\n~~~"
    findings = [{"severity": "critical", "path": "a.txt", "line": line, "reason": text} for line in (5, 500)]
    world.use_model()
    world.model.resolver = [call("review", summary=text, findings=findings)]
    world.model.evaluator = [call("verdict", confirmed=["N1", "N2"])]
    assert thread.ask("@mergemend /review").outcome == "reviewed"
    (inline,) = (each.body for each in thread.pull.comments if each.path)
    assert (languages(inline), languages(thread.reply)) == ([""], [""])
    assert re.search(r"line 500: .*evil\(\)", thread.reply)
