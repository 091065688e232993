"""Would mergemend push this merge commit, whoever made it?"""

from mergemend.git.merge import compute
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome
from mergemend.resolve.verifier import verify
from mergemend.results import Diagnostic, FileReport, Result
from mergemend.settings import Settings
from mergemend.text.plain import count

_REFUSED = "mergemend would not push this merge, which need not mean that it is wrong."


def audit(repository: Repository, oid: str, head: str | None, base: str | None, settings: Settings) -> Result:
    """The verifier's judgement of a merge commit. Head and base default to the commit's own parents."""
    commit = repository.commit(oid)
    if len(commit.parents) != 2:
        return _wrong_parents(f"It has {count(len(commit.parents), 'parent')}, and a merge has the head and the base.")
    expected = head or commit.parents[0], base or commit.parents[1]
    if commit.parents != expected:
        return _wrong_parents(f"Its parents are {_short(commit.parents)}, not {_short(expected)}.")
    merge = compute(repository, *expected)
    diagnostics = verify(merge, commit.tree, settings)
    files = [
        FileReport(conflict.name, conflict.kind.value, hunks=len(conflict.regions.hunks) if conflict.regions else 0)
        for conflict in merge.conflicts
    ]
    if diagnostics.violations:
        return Result(
            Outcome.REJECTED, _REFUSED, files=files, violations=diagnostics.violations, notices=diagnostics.notices
        )
    reason = f"It passes every check, with {count(len(files), 'conflict')}."
    return Result(Outcome.ACCEPTED, reason, commit=oid, files=files, notices=diagnostics.notices)


def _wrong_parents(detail: str) -> Result:
    return Result(Outcome.REJECTED, _REFUSED, violations=[Diagnostic("parents", "", detail)])


def _short(parents: tuple[str, ...]) -> str:
    return " and ".join(parent[:10] for parent in parents)
