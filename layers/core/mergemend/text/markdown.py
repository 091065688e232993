"""Untrusted Markdown, written again so that it can only be read.

The text is parsed with HTML, links and images switched off, and only prose, lists and code are written back. Nothing
is passed through, so an open fence or a stray tag cannot reach what follows it in a comment.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from mergemend.text.plain import BREAK, backticks, code, inert, visible

_PARSER = MarkdownIt("commonmark", {"html": False}).disable(["link", "image", "reference", "autolink", "entity"])
# What Markdown acts on within a line. That includes `_`, unless it has a letter or a digit on both sides.
_SPECIAL = re.compile(r"[\\`*\[~|$]|(?<![^\W_])_|_(?![^\W_])")
# The start of a line that would open a list, a quote or a heading, up to where a backslash prevents that.
_OPENS_A_BLOCK = re.compile(r"^(?:(\d+)(?=[.)](?:\s|$))|(?=[>+=:-]|#+(?:\s|$)))", re.MULTILINE)
# A forge does not show these fences as code. It offers to commit a suggestion, and it draws or runs the others.
_ACTIVE_LANGUAGE = re.compile(r".*suggestion.*|mermaid|plantuml|math|geojson|topojson|stl|glql", re.IGNORECASE)
_HIGHEST_HEADING = 3


def clean(text: str, *, keep_headings: bool = False) -> str:
    """Untrusted Markdown as prose, lists and code that are safe in a comment.

    A heading that is kept ranks below mergemend's own. Any other becomes bold.
    """
    blocks = []
    for node in SyntaxTreeNode(_PARSER.parse(visible(text))).children:
        if keep_headings and node.type == "heading":
            level = max(int(node.tag.removeprefix("h")), _HIGHEST_HEADING)
            blocks.append(f"{'#' * level} {_title(node)}")
        else:
            blocks.append(_block(node))
    return _unmarked("\n\n".join(filter(None, blocks)))


def clean_line(text: str) -> str:
    """Untrusted Markdown as one run of safe prose, to follow other words on a line, where no block can start."""
    line = visible(" ".join(text.split()))
    return _unmarked(_inline(SyntaxTreeNode(_PARSER.parseInline(line))))


def fenced(text: str, language: str = "") -> str:
    """A code block that its content cannot close."""
    text = _unmarked(visible(text)).removesuffix("\n")
    fence = backticks(text, 3)
    block = f"{fence}{language}\n{text}\n{fence}"
    # Some bots obey a slash in the first column even inside a fence. An indented fence renders the same.
    return _indent(block, "  ", "  ") if re.search(r"^/[a-zA-Z]", text, re.MULTILINE) else block


def folded(title: str, body: str) -> str:
    """A collapsed section. Both arguments must already be safe."""
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def quoted(text: str) -> str:
    """A block quote of the text, which must already be safe."""
    return _indent(text, "> ", "> ")


def span(text: str | bytes) -> str:
    """A code span for a comment."""
    return _unmarked(code(text))


def _unmarked(text: str) -> str:
    """The text with anything broken up that could pass for mergemend's own hidden marker."""
    return re.sub(r"<!(?=--\s*mergemend)", "<!" + BREAK, text, flags=re.IGNORECASE)


def _blocks(parent: SyntaxTreeNode) -> str:
    return "\n\n".join(filter(None, map(_block, parent.children)))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "fence" | "code_block":
            return fenced(node.content, _language(node.info))
        case "paragraph":
            prose = _OPENS_A_BLOCK.sub(lambda found: (found[1] or "") + "\\", _inline(node))
            # A line that starts with a slash could be taken for a command.
            return re.sub(r"^(?=\s*/)", BREAK, prose, flags=re.MULTILINE)
        case "heading":
            title = _title(node)
            return f"**{title}**" if title else ""
        case "blockquote":
            return quoted(_blocks(node))
        case "bullet_list" | "ordered_list":
            items = []
            for item in node.children:
                bullet = f"{item.info}. " if item.info else "- "
                items.append(_indent(_blocks(item), bullet, " " * len(bullet)))
            return "\n".join(items)
    return ""


def _title(heading: SyntaxTreeNode) -> str:
    return _inline(heading).replace("\n", " ")


def _language(info: str) -> str:
    """A fence's language if that does no more than colour the code, and otherwise nothing."""
    is_a_name = re.fullmatch(r"[\w+#-]{1,20}", info, re.ASCII)
    return info if is_a_name and not _ACTIVE_LANGUAGE.fullmatch(info) else ""


def _inline(node: SyntaxTreeNode) -> str:
    match node.type:
        case "text":
            escaped = _SPECIAL.sub(r"\\\g<0>", inert(node.content))
            without_entities = re.sub(r"&(?! )", "&amp;", escaped)
            return without_entities.replace("<", "&lt;")
        case "code_inline":
            return code(node.content)
        case "softbreak" | "hardbreak":
            return "\n"
    wrapper = {"em": "*", "strong": "**"}.get(node.type, "")
    return wrapper + "".join(map(_inline, node.children)) + wrapper


def _indent(text: str, first: str, rest: str) -> str:
    return first + text.replace("\n", "\n" + rest)
