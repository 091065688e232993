"""Settles what needs no model. A rule is one module with a `settle` function, and a rule that is unsure declines."""

from collections.abc import Collection

from mergemend import limits
from mergemend.git import history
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
        kind = made[file.conflict.path]
        sides = file.conflict.sides[file.conflict.path]
        is_too_long = bool(file.conflict.regions) and not ResultChecker(draft.merge, file.conflict).can_be_checked
        if file.conflict.path not in skip and len(sides.present) == 2 and not is_too_long:
            _settle(draft, file, kind, settings)
        if file.settled:
            continue
        file.decision.needs_a_person = kind is not None
        if kind:
            file.decision.cause = f"It is {kind.noun}, which no model may write."
        elif file.conflict.needs_choice and not file.decision.choice:
            file.decision.cause = "It needs a choice: " + " or ".join(file.conflict.options) + "."
            if draft.merge.attributes.get((file.conflict.path, "merge")) in ("unset", "binary"):
                file.decision.cause = f"The base's attributes forbid merging it. {file.decision.cause}"
        elif is_too_long:
            file.decision.cause = f"It has more than {limits.CHECKED_LINES:,} lines, too many to check a rule's result."
        else:
            file.decision.cause = "No rule settles it safely."
    if settings.resolve.lockfiles == "take-base":
        _take_base(draft, [f for f in draft.open if (kind := made[f.conflict.path]) and kind.is_lockfile])


def _settle(draft: Draft, file: FileDraft, made: MachineMade | None, settings: Settings) -> None:
    conflict, decision = file.conflict, file.decision
    if not conflict.regions:
        return
    if not file.hunks:
        by_squash = conflict.git_regions and settings.rules.squash and not conflict.needs_choice
        if by_squash and not ResultChecker(draft.merge, conflict).faults({}, [], {}):
            file.credit("rule:squash")
    else:
        subject = Subject(draft, file, settings)
        rules = RULES if not made else _FOR_LOCKFILES if made.is_lockfile else []
        trial = Trial(subject)
        for name, rule in rules:
            if getattr(settings.rules, name) and subject.open:
                trial.run(name, rule)
        decision.suggestions = {} if made else suggestion.suggest(subject)
    if file.settled and violations.check(draft.merge, conflict, draft.entries(file), settings):
        file.decision = Decision()


def _take_base(draft: Draft, files: list[FileDraft]) -> None:
    files = [file for file in files if not file.conflict.needs_choice or file.conflict.kind is Kind.BINARY]
    if not files:
        return
    merge, before = draft.merge, [file.decision for file in files]
    for file in files:
        whole = [(file.conflict.path, file.conflict.sides[file.conflict.path].base)]
        file.decision = Decision(whole=whole, by=["rule:lockfile"])
    own = set(history.changed_paths(merge.repository, merge.ancestors[0], merge.head))
    if own <= {file.conflict.path for file in files} or draft.tree() == merge.tree_of("base"):
        for file, decision in zip(files, before, strict=True):
            decision.cause = "Taking the base's lockfile would undo all that the pull request changes."
            file.decision = decision
