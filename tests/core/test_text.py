"""Text from a model or a pull request stays text."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from mergemend.text import markdown, markers, plain

RENDERER = MarkdownIt("commonmark").enable("table")
PIECES = [
    *(
        "@someone",
        "@org/team",
        "fixes #1",
        "![x](http://example.com/x.png)",
        "<img src=x>",
        "<!--",
        "-->",
        "</details>",
    ),
    *(
        "```",
        "~~~",
        "`",
        "``",
        "\n",
        "\n\n",
        "\r",
        "    ",
        "- ",
        "> ",
        "1. ",
        "# ",
        "/close",
        "\\",
        "*",
        "&#64;all",
        "|",
    ),
    *("[x]: http://example.com", "[x]", "word", " ", '<!-- mergemend {"version":1} -->', "\x1b[2J"),
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), min_size=20, max_size=20))
def test_cleaned_markdown_can_only_be_read(texts):
    for text in texts:
        cleaned = markdown.clean(text)
        tree = SyntaxTreeNode(RENDERER.parse(f"{cleaned}\n\nEND"))
        assert not {node.type for node in tree.walk()} & {"image", "link", "html_block", "html_inline"}, text
        assert (tree.children[-1].type, tree.children[-1].children[0].content) == ("paragraph", "END"), text
        prose = " ".join(node.content for node in tree.walk() if node.type == "text")
        assert not re.search(r"@\w|\bfixes #1", prose), text
        assert not re.search(r"(?m)^/\w|<!-- mergemend|[\x1b\r]", cleaned), text


@pytest.mark.parametrize("text", ["List<String> a && b", "<Button onClick={f} />", "snake_case and a*b"])
def test_code_in_prose_still_reads_as_written(text):
    for written in (text, f"`{text}`", f"```jsx\n{text}\n```"):
        nodes = SyntaxTreeNode(RENDERER.parse(markdown.clean(written))).walk()
        assert "".join(node.content for node in nodes if node.type in ("text", "code_inline", "fence")).strip() == text


@pytest.mark.parametrize(
    "text",
    ["[skip ci]", "[CI SKIP]", "Closes: #12", "resolves o/r#3", "@everyone", "skip-checks: true", "\nSigned-off-by: x"],
)
def test_a_name_in_a_commit_message_does_nothing(text):
    assert text not in plain.for_commit(f"branch {text}")


def test_a_terminal_gets_no_escape_and_a_runner_no_command():
    assert (
        plain.for_terminal("\x1b[2J\r\x9b\n  ::error::x ##[group]")
        == "\\x1b[2J\\r\\x9b\n  :\u200b:error::x ##\u200b[group]"
    )


def test_only_the_last_line_is_a_marker_and_no_value_can_end_it():
    marker = markers.write(run="a-->b@c")
    assert marker.count("-->") == 1
    assert markers.read(f"text\r\n{marker}\r\n") == {"version": 1, "run": "a-->b@c"}
    assert markers.read(f"{marker}\nmore") == {}
