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
# Just before it, with only such words between as keep to the same statement.
_NEGATION = re.compile(
    r"(?i)(?:\b(?:not|no|non|nothing|never|without|zero|0)\b|n't)[\s-]*"
    r"(?:(?:an?|any|the|really|quite|necessarily|exactly|more|other|further|real|hard|longer|merge|think|consider|see|have"
    r"|find|be|here|that|it|(?<=think )this|(?<=consider )this|is|'s)\s+){0,4}$"
    "|[不非无没未][是算有属于构成存在发现任何什么]{0,4}\\s*$"
)
_IS_ITSELF_NEGATIVE = re.compile("(?i)do not|don't|must not|cannot|can't|不|禁止|请勿")
_NONE_FOLLOWS = re.compile("(?i)s?\\s*[:\uff1a]\\s*(?:none|no\\b(?! \\w)|0|n/a|无(?!\\w))")
_QUOTED = re.compile('"[^"\n]*"|\u201c[^\u201d\n]*\u201d|\u300c[^\u300d\n]*\u300d')


def _own_words(node: SyntaxTreeNode) -> str:
    """Without code and without what is quoted from someone else."""
    if node.type == "text":
        return node.content
    inner = "" if node.type in ("blockquote", "s") else "".join(map(_own_words, node.children))
    return inner + ("\n" if node.type in ("inline", "softbreak", "hardbreak") else "")


def blocks(body: str) -> bool:
    if not re.search("(?i)block|stopper|p0|critical|must|merge|request|[阻必严合]", body):
        return False
    prose = _QUOTED.sub("", _own_words(SyntaxTreeNode(_PARSER.parse(body)))).replace("\u2019", "'")
    return any(
        (_IS_ITSELF_NEGATIVE.match(found[0]) or not _NEGATION.search(line[max(found.start() - 60, 0) : found.start()]))
        and not _NONE_FOLLOWS.match(line, found.end())
        for line in prose.splitlines()
        for found in _SAYS.finditer(line)
    )
