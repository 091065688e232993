"""A plan turned into texts: the commits of the two sides, and the results that are right."""

from dataclasses import dataclass

from support.planted import scenarios, truth
from support.planted.editor import DoesNotFit, Editor
from support.planted.meaning import is_valid, meaning
from support.planted.sources import Source, text_of
from support.planted.units import split

# A squash is found by whole commits, so all the cases of one merge have the same kind of history.
HISTORIES = {
    "plain": None,
    "picked": [scenarios.refined, scenarios.refined, scenarios.reverted],
    "squashed": [scenarios.stacked, scenarios.refined],
    "reverted": [scenarios.reverted],
}
_ATTEMPTS = 12


@dataclass(frozen=True)
class Case:
    source: Source
    scenario: str
    kinds: tuple  # of the head's edit and the base's
    ancestor: str
    head: list  # the text after each commit
    base: list
    right: list
    is_union: bool
    ending: str

    def encode(self, text):
        return text.replace("\n", self.ending).encode()

    def accepts(self, result):
        form = self.source.form
        text = result.decode(errors="replace").replace("\r\n", "\n")
        if self.encode(text) != result:
            return False
        return text in self.right or any(meaning(form, text) == meaning(form, each) for each in self.right)


def plant(source, chance, history="plain"):
    """A case whose edits touch, or None if several attempts give none."""
    form = source.form
    editor = Editor(form, source.tree, chance)
    is_union = history == "plain" and form.may_be_union and chance.random() < 0.2
    options = HISTORIES[history] or (scenarios.for_union if is_union else scenarios.for_format)(form)
    scenario = chance.choice(options)
    for _ in range(_ATTEMPTS):
        try:
            return _case(source, scenario, scenario(editor), chance, history, is_union)
        except (DoesNotFit, truth.Unknowable):
            continue
    return None


def _case(source, scenario, plan, chance, history, is_union):
    form = source.form
    start, ancestor = text_of(form, plan.start), text_of(form, plan.before or plan.start)
    edits = [plan.one, plan.other]
    texts = [
        text_of(form, edit.apply(plan.start)[0]) if edit else start for edit in edits if _applies(edit, plan.start)
    ]
    if len(texts) < 2 or not _may_conflict(ancestor, *texts):
        raise DoesNotFit
    if not all(is_valid(form, text) for text in {ancestor, start, *texts} - {source.text}):
        raise DoesNotFit
    kinds = [_kind(form, edit, start, text) for edit, text in zip(edits, texts, strict=True)]
    right = _right_texts(form, plan, texts, kinds)
    commits = [[text] if history == "plain" else [start, text] for text in texts]
    if scenario is scenarios.reverted:
        if not right:
            raise DoesNotFit
        commits = [[texts[0]], [texts[0], right[0], texts[1]]]
    elif chance.random() < 0.5:
        commits.reverse()
        kinds.reverse()
    ending = "\r\n" if chance.random() < 0.1 else "\n"
    return Case(source, scenario.__name__, tuple(kinds), ancestor, *commits, right, is_union, ending)


def _applies(edit, tree):
    return not edit or edit.apply(tree)


def _kind(form, edit, start, text):
    if not edit:
        return "same"
    if edit.kind in ("spacing", "move") and meaning(form, text) == meaning(form, start):
        return "reformat"
    return edit.kind


def _right_texts(form, plan, texts, kinds):
    kept = [text for text, kind in zip(texts, kinds, strict=True) if kind not in ("same", "reformat")]
    if len(kept) < 2:
        return kept or texts
    trees = truth.merges(plan.start, plan.one, plan.other) if plan.right is None else plan.right
    merged = list(dict.fromkeys(text_of(form, tree) for tree in trees))
    if kinds == ["spacing", "spacing"] and meaning(form, texts[0]) == meaning(form, texts[1]):
        merged += texts
    valid = [text for text in merged if is_valid(form, text)]
    if merged and not valid and form.grammar and form.name != "python":
        # Without a compiler's word, the fault may be the grammar's.
        raise truth.Unknowable
    return valid


def _may_conflict(ancestor, one, other):
    """A cheap guess that saves parsing. Git has the last word."""
    if len({ancestor, one, other}) < 3:
        return False
    old, ranges = split(ancestor), []
    for new in (split(one), split(other)):
        ranges.append(sorted([_shared_lines(old, new), len(old) - _shared_lines(old[::-1], new[::-1])]))
    return max(start for start, _ in ranges) <= min(end for _, end in ranges)


def _shared_lines(old, new):
    """How many lines the two start with alike."""
    differing = (n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))
