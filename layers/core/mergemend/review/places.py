"""Following a finding's line from one head to the next, by what the line holds."""

from collections import defaultdict
from collections.abc import Iterable

from mergemend import limits
from mergemend.git import trees
from mergemend.git.repository import Repository
from mergemend.review.ledger import Finding, digest
from mergemend.text import lines


def with_digests(repository: Repository, head: str, findings: Iterable[Finding]) -> list[Finding]:
    """This round's findings, in their order, each with the digests by which a later round knows it."""
    findings = list(findings)
    line_digests: dict[tuple[str, int | None], str] = {}
    for path, on_it in _by_path(findings).items():
        held = _lines(repository, head, path)
        numbers = {each.line for each in on_it if each.line and each.line <= len(held)}
        line_digests |= {(path, number): digest(held[number - 1]) for number in numbers}
    return [
        each.model_copy(update={"digest": each.own_digest(), "line_digest": line_digests.get((each.path, each.line))})
        for each in findings
    ]


def lines_now(repository: Repository, head: str, earlier: Iterable[Finding]) -> dict[str, int]:
    """Where each earlier finding's line is in the head, by the finding's id. A line that was rewritten is left out."""
    found = {}
    for path, on_it in _by_path(earlier).items():
        wanted = {each.line_digest for each in on_it}
        numbers: dict[str | None, list[int]] = defaultdict(list)
        for number, line in enumerate(_lines(repository, head, path), 1):
            if (line_digest := digest(line)) in wanted:
                numbers[line_digest].append(number)
        for each in on_it:
            if each.line and numbers[each.line_digest]:
                found[each.id] = _nearest(each.line, numbers[each.line_digest])
    return found


def _nearest(line: int, numbers: list[int]) -> int:
    return min(numbers, key=lambda number: abs(number - line))


def _by_path(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    grouped = defaultdict(list)
    for finding in findings:
        grouped[finding.path].append(finding)
    return grouped


def _lines(repository: Repository, head: str, path: str) -> list[bytes]:
    """The file's lines without their white space. A path that a model made up has none."""
    entry = trees.leaf(repository, repository.commit(head).tree, path.encode(errors="replace"))
    if not entry or not entry.is_file or repository.size(entry.oid) > limits.FILE_BYTES:
        return []
    return [lines.squeeze(line) for line in lines.split(repository.read(entry.oid))]
