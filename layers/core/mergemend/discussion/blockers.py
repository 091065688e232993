"""Which comments say that the change must not be merged as it is."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_PARSER = MarkdownIt()
_SAYS = re.compile(
    r"(?i)\bblockers?\b|\bshow-?stopper|\bP0\b|(?:^|[\[(])\W*(?:blocking|critical)\s*(?:[\]):.-]|$)"
    r"|\b(?:is|are|'s) (?:blocking|critical)(?! (?:call|i/?o|the (?:main |event )?(?:thread|loop)|section|path))"
    r"|\bblock(?:s|ing) (?:the |this )?(?:merge|release|PR|MR)\b|\bblocking (?:issue|problem|comment|concern)"
    r"|\bcritical (?:bug|issue|problem|flaw)|\bmust[ -](?:fix|be (?:fixed|addressed|resolved|changed))"
    r"|\b(?:do not|don't|must not|cannot|can't) (?:be )?merged?\b(?! (?:the|these|two)\b)|\brequest(?:ing)? changes\b"
    "|阻塞项|阻塞性|阻塞问题|阻塞合|阻断|^\\W*阻塞\\W"
    "|必须(?:先)?(?:修|改|解决)|严重(?:问题|缺陷|\\s*bug)"
    "|(?:不能|不要|不可|禁止|请勿)合[并入]"
)
# A negation just before the match, with only such words between as keep to the same statement.
_NEGATION = re.compile(
    r"(?i)(?:\b(?:not|no|non|nothing|never|without|zero|0)\b|n't)[\s-]*"
    r"(?:(?:an?|any|the|really|quite|necessarily|exactly|more|other|further|real|hard|longer|merge|think|consider|see|have"
    r"|find|be|here|that|it|(?<=think )this|(?<=consider )this|is|'s)\s+){0,4}$"
    "|[不非无没未][是算有属于构成存在发现任何什么]{0,4}\\s*$"
)
_IS_ITSELF_NEGATIVE = re.compile("(?i)do not|don't|must not|cannot|can't|不|禁止|请勿")
_NONE_FOLLOWS = re.compile("(?i)s?\\s*[:\uff1a]\\s*(?:none|no\\b(?! \\w)|0|n/a|无(?!\\w))")
# A cheap first test, which spares most comments the parser.
_HINT = re.compile("(?i)block|stopper|p0|critical|must|merge|request|[阻必严合]")
_QUOTED = re.compile('"[^"\n]*"|\u201c[^\u201d\n]*\u201d|\u300c[^\u300d\n]*\u300d')


def _own_words(node: SyntaxTreeNode) -> str:
    """A comment's text without code, and without what is quoted from someone else or struck out."""
    if node.type == "text":
        return node.content
    inner = "" if node.type in ("blockquote", "s") else "".join(map(_own_words, node.children))
    return inner + ("\n" if node.type in ("inline", "softbreak", "hardbreak") else "")


def blocks(body: str) -> bool:
    """Whether a comment says, in its author's own words, that the change must not be merged."""
    if not _HINT.search(body):
        return False
    own_words = _own_words(SyntaxTreeNode(_PARSER.parse(body)))
    prose = _QUOTED.sub("", own_words).replace("\u2019", "'")
    return any(not _is_denied(line, found) for line in prose.splitlines() for found in _SAYS.finditer(line))


def _is_denied(line: str, found: re.Match[str]) -> bool:
    """Whether the words around a match take it back, as in "not a blocker" and "Blockers: none"."""
    if _NONE_FOLLOWS.match(line, found.end()):
        return True
    if _IS_ITSELF_NEGATIVE.match(found[0]):
        return False
    just_before = line[max(found.start() - 60, 0) : found.start()]
    return bool(_NEGATION.search(just_before))
