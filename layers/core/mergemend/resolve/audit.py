"""Would mergemend push this merge commit, whoever made it?"""

from mergemend.git.merge import compute
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome
from mergemend.resolve.verifier import verify
from mergemend.results import Diagnostic, FileReport, Result
from mergemend.settings import Settings
from mergemend.text.plain import count


def audit(repository: Repository, oid: str, head: str | None, base: str | None, settings: Settings) -> Result:
    """Head and base default to the commit's own parents."""
    commit = repository.commit(oid)
    refused = "mergemend would not push this merge, which need not mean that it is wrong."
    if len(commit.parents) != 2:
        detail = f"It has {count(len(commit.parents), 'parent')}, and a merge has the head and the base."
        return Result(Outcome.REJECTED, refused, violations=[Diagnostic("parents", "", detail)])
    expected = head or commit.parents[0], base or commit.parents[1]
    if commit.parents != expected:
        found, wanted = (" and ".join(parent[:10] for parent in pair) for pair in (commit.parents, expected))
        return Result(
            Outcome.REJECTED, refused, violations=[Diagnostic("parents", "", f"Its parents are {found}, not {wanted}.")]
        )
    merge = compute(repository, *expected)
    diagnostics = verify(merge, commit.tree, settings)
    files = [
        FileReport(conflict.name, conflict.kind.value, hunks=len(conflict.regions.hunks) if conflict.regions else 0)
        for conflict in merge.conflicts
    ]
    if diagnostics.violations:
        return Result(Outcome.REJECTED, refused, None, files, diagnostics.violations, diagnostics.notices)
    return Result(
        Outcome.ACCEPTED,
        f"It passes every check, with {count(len(files), 'conflict')}.",
        oid,
        files,
        [],
        diagnostics.notices,
    )
