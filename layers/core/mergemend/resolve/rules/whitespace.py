"""One side changed only the layout, or the two sides differ in nothing else."""

from mergemend.git.hunks import SIDES, Side
from mergemend.resolve.draft import Dropped
from mergemend.resolve.rules.layout import Layout
from mergemend.resolve.rules.subject import Settlement, Subject
from mergemend.text import lines


def settle(subject: Subject) -> Settlement:
    if lines.endings(subject.whole("head")) != lines.endings(subject.whole("base")):
        return Settlement()
    layouts = {side: Layout(subject.path, subject.taking(side)) for side in SIDES}

    def alike(n: int, one: Side, other: Side) -> bool:
        hunk = subject.regions.hunks[n]
        if lines.squeeze(hunk.side(one)) != lines.squeeze(hunk.side(other)):
            return False
        first, second = (layouts[side].content(*subject.span(side, n)) for side in (one, other))
        return first is not None and first == second

    given_up: dict[int, Side] = {}
    for n in subject.open:
        if alike(n, "head", "base") or (subject.has_ancestor and alike(n, "head", "ancestor")):
            given_up[n] = "head"
        elif subject.has_ancestor and alike(n, "base", "ancestor"):
            given_up[n] = "base"
    texts = {}
    for n, side in given_up.items():
        hunk = subject.regions.hunks[n]
        texts[n] = hunk.base if side == "head" else hunk.head
    why = "reformatting, which changed only white space"
    return Settlement(subject.without_repeats(texts), [Dropped(n, side, why) for n, side in given_up.items()])
