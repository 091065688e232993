"""Runs the rules on many cases in one merge. This is all that the generator uses of mergemend."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from mergemend.git.checkout import Checkout
from mergemend.git.merge import compute
from mergemend.git.repository import Repository
from mergemend.resolve import rules
from mergemend.resolve.draft import Draft
from mergemend.settings import Settings
from support.planted.cases import Case, plant
from support.repos import Repo

MOST_CASES = 450  # a merge may have 500 conflicted files


@dataclass(frozen=True)
class Verdict:
    case: Case
    result: bytes | None  # None if the rules declined
    rules: tuple
    is_wrong: bool

    def describe(self):
        case = self.case
        return (
            f"{case.source.origin}, {case.scenario}{', merge=union' if case.is_union else ''}: "
            f"the head's edit is '{case.kinds[0]}' and the base's is '{case.kinds[1]}'. "
            f"Settled by {' and '.join(self.rules)}. Right merges: {len(case.right)}."
        )


def batch(sources, chance, size, history="plain"):
    """Up to `size` cases. Only a package manager edits a lockfile, so those get no history."""
    sources = [source for source in sources if history == "plain" or not source.form.package]
    planted = (plant(sources[n % len(sources)], chance, history) for n in range(size))
    return [case for case in planted if case]


def run(cases, history="plain"):
    """A verdict for each case in which git finds a conflict."""
    paths = {f"{'union' if case.is_union else 'plain'}/{n}/{case.source.name}": case for n, case in enumerate(cases)}
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder) / "repo")
        head, base = _commit(repo, paths, history)
        with Repository.scratch(Checkout(repo.path).lender) as repository:
            draft = Draft(compute(repository, head, base))
            rules.apply(draft, Settings())
            return [_verdict(paths[file.conflict.name], file) for file in draft.files]


def _verdict(case, file):
    if not file.settled:
        return Verdict(case, None, (), is_wrong=False)
    result, by = file.text(), tuple(who.removeprefix("rule:") for who in file.decision.by)
    return Verdict(case, result, by, is_wrong=not case.accepts(result))


def _commit(repo, paths, history):
    files = {path: case.encode(case.ancestor) for path, case in paths.items()}
    start = repo.commit("start", files | {".gitattributes": "union/** merge=union\n"}, parents=[])
    tips = []
    for side in ("head", "base"):
        texts = {path: getattr(case, side) for path, case in paths.items()}
        tip = start
        for step in range(max(map(len, texts.values()), default=0)):
            files = {path: paths[path].encode(each[step]) for path, each in texts.items() if step < len(each)}
            if history == "picked" and side == "head":
                # With a file of the head's own, the base's copy of the commit is no squash of it.
                files["own"] = "x\n"
            tip = repo.commit(side, files, parents=[tip], message=f"{side} {step}")
        tips.append(tip)
    return tips
