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


class Likeness(IntEnum):
    """How close a resolution is to what people committed. A higher level is closer."""

    NONE = 0
    LINE_ORDER_ASIDE = 1
    WHITE_SPACE_ASIDE = 2
    EXACT = 3


@dataclass(frozen=True)
class FileScore:
    """How one conflicted file was settled, and how close that is to what people committed."""

    path: str
    file_class: str
    by: tuple[str, ...] = ()
    agreement: Likeness | None = None  # None when it was not settled


@dataclass
class Score:
    """What came of replaying one merge, and what the verifier says of the people's own resolution."""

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
    def agreement(self) -> Likeness:
        return min(file.agreement or Likeness.NONE for file in self.files)


def replay(case: Case, config: AgentConfig) -> Score | None:
    """The score of one past merge, or None if it did not conflict."""
    score = Score(case.repository, case.merge, "crashed")
    with signals.as_exit(), Repository.scratch(case.lender) as repository:
        try:
            if not _conflicted(repository, case):
                return None
            _replay(repository, case, config, score)
        except Stop as stop:
            score.outcome, score.reason = stop.outcome.value, stop.reason
        except Exception as error:  # One broken merge must not cost the figures of the others. It is counted.
            score.outcome, score.reason = "crashed", repr(error)
    return score


def _conflicted(repository: Repository, case: Case) -> bool:
    """Whether the sides share history and git cannot merge them by itself."""
    if not repository.merge_bases(case.head, case.base):
        return False
    return not automatic_merge(repository, case.head, case.base).clean


def _replay(repository: Repository, case: Case, config: AgentConfig, score: Score) -> None:
    """Resolve the merge and fill in the score, which keeps what it has so far if a later step fails."""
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
    by_people = conflicted_entries(merge, committed)
    verified = conflicted_entries(merge, tree) if tree and result.outcome is Outcome.RESOLVED else None
    for file, report in zip(draft.files, result.files, strict=True):
        # With no verified tree, a file that the rules settled is still compared.
        entries = {path: verified[path] for path in file.conflict.sides} if verified else draft.entries(file)
        agreement = _likeness(repository, entries, by_people) if verified or file.settled else None
        by = ("agent",) if report.resolved_by == "agent" else report.rules
        score.files.append(FileScore(report.path, _class(merge, file.conflict, task.settings), by, agreement))
    diagnostics = verify(merge, committed, task.settings)
    score.people_violations = sorted({diagnostic.code for diagnostic in diagnostics.violations})
    score.people_notices = sorted({diagnostic.code for diagnostic in diagnostics.notices})


def _likeness(repository: Repository, resolved: Changes, by_people: Changes) -> Likeness:
    """The lowest likeness between any resolved entry and the one that people committed at its path."""
    levels = [Likeness.EXACT]
    for path, one in resolved.items():
        other = by_people[path]
        if one == other:
            continue
        if not (one and other and one.is_file and one.mode == other.mode):
            return Likeness.NONE
        text = trees.content(repository, one)
        peoples_text = trees.content(repository, other)
        if lines.squeeze(text) == lines.squeeze(peoples_text):
            levels.append(Likeness.WHITE_SPACE_ASIDE)
        elif _lines_by_release(path, text) == _lines_by_release(path, peoples_text):
            levels.append(Likeness.LINE_ORDER_ASIDE)
        else:
            return Likeness.NONE
    return min(levels)


def _lines_by_release(path: bytes, text: bytes) -> Counter[tuple[bytes, bytes]]:
    """Each line without its white space, and in a document the heading of the release that it stands under."""
    is_document = paths.suffix(path) in paths.PROSE or paths.is_changelog(path)
    titles = set(releases.titles(text)) if is_document else set()
    found: Counter[tuple[bytes, bytes]] = Counter()
    release = b""
    for line in filter(bytes.strip, lines.split(text)):
        if line.strip() in titles:
            release = lines.squeeze(line)
        found[release, lines.squeeze(line)] += 1
    return found


def _class(merge: Merge, conflict: Conflict, settings: Settings) -> str:
    """The class of file under which a conflict is counted."""
    path = conflict.path
    suffix = paths.suffix(path)
    if made := machine_made.classify(merge, conflict, settings):
        return "lockfile" if made.is_lockfile else "generated"
    if paths.is_changelog(path) or paths.is_author_list(path):
        return "changelog"
    if paths.is_manifest(path):
        return "manifest"
    if grammars.language(path):
        return "source"
    if suffix in (*data.SUFFIXES, ".ini", ".cfg"):
        return "configuration"
    if suffix and suffix in paths.PROSE:
        return "docs"
    return "other"
