"""Settles what needs no model.

A rule is a function from a `Subject` to a `Settlement`, and one that is unsure declines. Each has a module, where it is
called `settle`. Only `union` has two such functions, which are tried in turn.
"""

from collections.abc import Collection

from mergemend import limits
from mergemend.git import history
from mergemend.git.attributes import forbids_merging
from mergemend.git.conflicts import Kind
from mergemend.resolve import machine_made
from mergemend.resolve.draft import Decision, Draft, FileDraft
from mergemend.resolve.machine_made import MachineMade
from mergemend.resolve.rules import (
    changelog,
    contains,
    imports,
    keyed,
    lockfile,
    neighbours,
    suggestion,
    superseded,
    union,
    version,
    whitespace,
)
from mergemend.resolve.rules.subject import Subject
from mergemend.resolve.rules.trial import Rule, Trial
from mergemend.resolve.verifier import violations
from mergemend.resolve.verifier.rule_results import ResultChecker
from mergemend.settings import Settings

# Those that know most about a file come first. A rule that has several ways to settle a hunk stands once for each.
RULES: list[tuple[str, Rule]] = [
    ("union", union.as_git_does),
    ("union", union.with_both_whole),
    ("changelog", changelog.settle),
    ("version", version.settle),
    ("whitespace", whitespace.settle),
    ("imports", imports.settle),
    ("contains", contains.settle),
    ("superseded", superseded.settle),
    ("keyed", keyed.settle),
    ("neighbours", neighbours.settle),
]
_FOR_LOCKFILES: list[tuple[str, Rule]] = [("lockfile", lockfile.settle)]


def apply(draft: Draft, settings: Settings, skip: Collection[bytes] = ()) -> None:
    """Settle what the rules can, and give every conflict that is left its cause."""
    made = {file.conflict.path: machine_made.classify(draft.merge, file.conflict, settings) for file in draft.open}
    # Lockfiles go last, because some depend on their merged manifest.
    for file in sorted(draft.open, key=lambda file: made[file.conflict.path] is not None):
        conflict = file.conflict
        kind = made[conflict.path]
        is_too_long = False
        if conflict.regions:
            checker = ResultChecker(draft.merge, conflict)
            is_too_long = not checker.can_be_checked
            is_in_both_sides = len(conflict.sides[conflict.path].present) == 2
            if conflict.path not in skip and is_in_both_sides and not is_too_long:
                _settle(draft, file, kind, checker, settings)
        if not file.settled:
            file.decision.needs_a_person = kind is not None
            file.decision.cause = _cause(draft, file, kind, is_too_long=is_too_long)
    if settings.resolve.lockfiles == "take-base":
        lockfiles = {path for path, kind in made.items() if kind and kind.is_lockfile}
        _take_base(draft, [file for file in draft.open if file.conflict.path in lockfiles])


def _cause(draft: Draft, file: FileDraft, made: MachineMade | None, *, is_too_long: bool) -> str:
    """The sentence that says why the rules left a file unsettled."""
    if made:
        return f"It is {made.noun}, which no model may write."
    if file.conflict.needs_choice and not file.decision.choice:
        cause = "It needs a choice: " + " or ".join(file.conflict.options) + "."
        if forbids_merging(draft.merge.attributes, file.conflict.path):
            return f"The base's attributes forbid merging it. {cause}"
        return cause
    if is_too_long:
        return f"It has more than {limits.CHECKED_LINES:,} lines, too many to check a rule's result."
    return "No rule settles it safely."


def _settle(
    draft: Draft, file: FileDraft, made: MachineMade | None, checker: ResultChecker, settings: Settings
) -> None:
    """Try the rules on one text file. If the file that they make is a violation, all of their work is undone."""
    conflict = file.conflict
    if file.hunks:
        subject = Subject(draft, file, settings)
        trial = Trial(subject, checker)
        for name, rule in _rules_for(made):
            if getattr(settings.rules, name) and subject.open:
                trial.run(name, rule)
        file.decision.suggestions = {} if made else suggestion.suggest(subject)
    else:
        # Git found hunks that are gone once a squash is taken as the ancestor.
        by_squash = conflict.git_regions and settings.rules.squash and not conflict.needs_choice
        if by_squash and not checker.faults(ruled={}, dropped=[], given={}):
            file.credit("rule:squash")
    if file.settled and violations.check(draft.merge, conflict, draft.entries(file), settings):
        file.decision = Decision()


def _rules_for(made: MachineMade | None) -> list[tuple[str, Rule]]:
    if not made:
        return RULES
    return _FOR_LOCKFILES if made.is_lockfile else []


def _take_base(draft: Draft, files: list[FileDraft]) -> None:
    """Settle each lockfile with the base's copy, unless that would leave nothing of the pull request."""
    files = [file for file in files if not file.conflict.needs_choice or file.conflict.kind is Kind.BINARY]
    if not files:
        return
    merge = draft.merge
    before = [file.decision for file in files]
    for file in files:
        whole = [(file.conflict.path, file.conflict.sides[file.conflict.path].base)]
        file.decision = Decision(whole=whole, by=["rule:lockfile"])
    changed_by_head = set(history.changed_paths(merge.repository, merge.ancestors[0], merge.head))
    changes_only_these = changed_by_head <= {file.conflict.path for file in files}
    if changes_only_these or draft.tree() == merge.tree_of("base"):
        for file, decision in zip(files, before, strict=True):
            decision.cause = "Taking the base's lockfile would undo all that the pull request changes."
            file.decision = decision
