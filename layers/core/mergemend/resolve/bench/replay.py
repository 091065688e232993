"""Replaying one merge."""

import time
from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum

from mergemend import signals
from mergemend.agent.config import AgentConfig
from mergemend.agent.session import Session
from mergemend.git import trees
from mergemend.git.conflicts import Conflict
from mergemend.git.merge import Merge, compute
from mergemend.git.merge_tree import automatic_merge
from mergemend.git.repository import Repository
from mergemend.git.trees import Changes
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve import machine_made, rules
from mergemend.resolve.bench.cases import Case
from mergemend.resolve.checkout import finish, settings_at
from mergemend.resolve.draft import Draft
from mergemend.resolve.rules import releases
from mergemend.resolve.verifier import conflicted_entries, verify
from mergemend.settings import Settings
from mergemend.source import data, grammars, paths
from mergemend.task import Task
from mergemend.text import lines


class Agreement(IntEnum):
    NONE = 0
    LINE_ORDER_ASIDE = 1
    WHITE_SPACE_ASIDE = 2
    EXACT = 3


@dataclass(frozen=True)
class FileScore:
    path: str
    file_class: str
    by: tuple[str, ...] = ()
    agreement: Agreement | None = None  # None when it was not settled


@dataclass
class Score:
    repository: str
    merge: str
    outcome: str
    reason: str = ""
    seconds: float = 0
    files: list[FileScore] = field(default_factory=list)
    regenerate: bool = False
    requests: int = 0
    tokens: int = 0
    people_violations: list[str] = field(default_factory=list)
    people_notices: list[str] = field(default_factory=list)

    @property
    def agreement(self) -> Agreement:
        return min(file.agreement or Agreement.NONE for file in self.files)


def replay(case: Case, config: AgentConfig) -> Score | None:
    """None if the merge did not conflict."""
    score = Score(case.repository, case.merge, "crashed")
    with signals.as_exit(), Repository.scratch(case.lender) as repository:
        try:
            if (
                not repository.merge_bases(case.head, case.base)
                or automatic_merge(repository, case.head, case.base).clean
            ):
                return None
            _replay(repository, case, config, score)
        except Stop as stop:
            score.outcome, score.reason = stop.outcome.value, stop.reason
        except Exception as error:  # One broken merge must not cost the figures of the others. It is counted.
            score.outcome, score.reason = "crashed", repr(error)
    return score


def _replay(repository: Repository, case: Case, config: AgentConfig, score: Score) -> None:
    started = time.perf_counter()
    merge = compute(repository, case.head, case.base)
    task = Task(case.head, case.base, "head", "base", settings_at(repository, case.base))
    draft = Draft(merge)
    rules.apply(draft, task.settings)
    tree, result = finish(draft, task, Session(config, task.settings.budget), lambda _: None)
    score.seconds = round(time.perf_counter() - started, 4)
    score.outcome, score.reason = result.outcome.value, result.reason
    score.regenerate = any(notice.code == "regenerate" for notice in result.notices)
    if result.usage:
        score.requests, score.tokens = result.usage.requests, result.usage.tokens
    committed = repository.commit(case.merge).tree
    theirs = conflicted_entries(merge, committed)
    ours = conflicted_entries(merge, tree) if tree and result.outcome is Outcome.RESOLVED else None
    for file, report in zip(draft.files, result.files, strict=True):
        entries = {path: ours[path] for path in file.conflict.sides} if ours else draft.entries(file)
        agreement = _agreement(repository, entries, theirs) if ours or file.settled else None
        by = ("agent",) if report.resolved_by == "agent" else report.rules
        score.files.append(FileScore(report.path, _class(merge, file.conflict, task.settings), by, agreement))
    diagnostics = verify(merge, committed, task.settings)
    score.people_violations = sorted({diagnostic.code for diagnostic in diagnostics.violations})
    score.people_notices = sorted({diagnostic.code for diagnostic in diagnostics.notices})


def _agreement(repository: Repository, ours: Changes, theirs: Changes) -> Agreement:
    levels = [Agreement.EXACT]
    for path, one in ours.items():
        other = theirs[path]
        if one == other:
            continue
        if not (one and other and one.is_file and one.mode == other.mode):
            return Agreement.NONE
        texts = [trees.content(repository, entry) for entry in (one, other)]
        if lines.squeeze(texts[0]) == lines.squeeze(texts[1]):
            levels.append(Agreement.WHITE_SPACE_ASIDE)
        elif _lines_by_release(path, texts[0]) == _lines_by_release(path, texts[1]):
            levels.append(Agreement.LINE_ORDER_ASIDE)
        else:
            return Agreement.NONE
    return min(levels)


def _lines_by_release(path: bytes, text: bytes) -> Counter[tuple[bytes, bytes]]:
    """Each line without its white space, and in a document the heading of the release that it stands under."""
    titles = set(releases.titles(text)) if paths.suffix(path) in paths.PROSE or paths.is_changelog(path) else set()
    found: Counter[tuple[bytes, bytes]] = Counter()
    release = b""
    for line in filter(bytes.strip, lines.split(text)):
        if line.strip() in titles:
            release = lines.squeeze(line)
        found[release, lines.squeeze(line)] += 1
    return found


def _class(merge: Merge, conflict: Conflict, settings: Settings) -> str:
    path = conflict.path
    if made := machine_made.classify(merge, conflict, settings):
        return "lockfile" if made.is_lockfile else "generated"
    tests = {
        "changelog": paths.is_changelog(path) or paths.is_author_list(path),
        "manifest": paths.is_manifest(path),
        "source": grammars.language(path),
        "configuration": paths.suffix(path) in (*data.SUFFIXES, ".ini", ".cfg"),
        "docs": paths.suffix(path) and paths.suffix(path) in paths.PROSE,
    }
    return next((name for name, holds in tests.items() if holds), "other")
