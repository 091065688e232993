"""`git merge-tree`, and its output as values."""

from dataclasses import dataclass, replace

from mergemend import limits
from mergemend.git.attributes import attributes, exact_pattern, forbids_merging
from mergemend.git.process import GitError
from mergemend.git.repository import Repository
from mergemend.git.trees import Entry
from mergemend.outcomes import Outcome, Stop


@dataclass(frozen=True)
class Stage:
    """An index entry. Number 0 is a merged path. In a conflict, 1 is the ancestor, 2 is HEAD and 3 the other side."""

    path: bytes
    number: int
    entry: Entry

    @property
    def is_a_side(self) -> bool:
        """Whether it is the head's or the base's entry of an unmerged path."""
        return self.number > 1


@dataclass(frozen=True)
class Record:
    """One of git's conflict messages: the stable type, such as `modify/delete`, and the paths that it names."""

    type: str
    paths: tuple[bytes, ...]


@dataclass(frozen=True)
class Automatic:
    """Git's own merge. Conflicted files in `tree` hold markers."""

    tree: str
    stages: tuple[Stage, ...]
    records: tuple[Record, ...]
    merged_paths: tuple[bytes, ...] = ()  # the files whose content both sides changed
    unmergeable: frozenset[bytes] = frozenset()  # those of them that the base's attributes forbid to merge

    @property
    def clean(self) -> bool:
        return not self.stages and not self.records


def ancestors_of(repository: Repository, head: str, base: str) -> list[str]:
    """The merge bases of two commits. Raises Stop if there are none."""
    if found := repository.merge_bases(head, base):
        return found
    hint = " This clone is shallow: run `git fetch --unshallow`." if repository.lend().shallow else ""
    raise Stop(Outcome.UNSUPPORTED, f"Head and base have unrelated histories: they share no commit.{hint}")


def merge_tree(repository: Repository, head: str, base: str, *settings: str) -> Automatic:
    """Git's merge of two commits, under git settings that are given as `name=value`."""
    options = [word for setting in settings for word in ("-c", setting)]
    output = repository.run(*options, "merge-tree", "--write-tree", "--messages", "-z", head, base, ok=(0, 1))
    if not output:
        raise GitError(f"git could not merge {head} and {base}")
    # The output is the tree, the stages, an empty field, and then the messages.
    fields = iter(output.split(b"\0"))
    tree = next(fields).decode()
    stages = []
    while field := next(fields, b""):
        stages.append(parse_stage(field))
    records = []
    merged_paths: list[bytes] = []
    for path_count in fields:
        # Git 2.39 puts free text after the records of a submodule conflict.
        if not path_count.isdigit():
            break
        paths = tuple(next(fields) for _ in range(int(path_count)))
        kind = next(fields).decode()
        _message = next(fields)
        if kind.startswith("CONFLICT"):
            records.append(Record(kind.removeprefix("CONFLICT").strip(" ()"), paths))
        elif kind == "Auto-merging":
            merged_paths += paths
    return Automatic(tree, tuple(stages), tuple(records), tuple(dict.fromkeys(merged_paths)))


def automatic_merge(repository: Repository, head: str, base: str) -> Automatic:
    """Git's merge, in which a file that the base marks `-merge` or `binary` conflicts if both sides changed it."""
    automatic = merge_tree(repository, head, base)
    found = attributes(repository, repository.commit(base).tree, automatic.merged_paths)
    unmergeable = frozenset(path for path in automatic.merged_paths if forbids_merging(found, path))
    if not unmergeable:
        return automatic
    file = repository.path / "unmergeable"
    file.write_bytes(b"".join(exact_pattern(path) + b" merge=binary\n" for path in unmergeable))
    return replace(merge_tree(repository, head, base, f"core.attributesFile={file}"), unmergeable=unmergeable)


def parse_stage(record: bytes) -> Stage:
    fields, path = record.split(b"\t", 1)
    mode, oid, number = fields.decode().split()
    return Stage(path, int(number), Entry(int(mode, 8), oid))


def require_few_conflicts(automatic: Automatic) -> None:
    found = len({stage.path for stage in automatic.stages})
    if found > limits.CONFLICTED_FILES:
        raise Stop(
            Outcome.UNSUPPORTED,
            f"{found:,} files conflict, and the limit is {limits.CONFLICTED_FILES:,}. Merge this one by hand.",
        )


def on_ancestor(repository: Repository, ancestor_tree: str, head: str, base: str) -> tuple[str, str]:
    """Stand-ins for two commits whose only merge base has the given tree. Git 2.39 has no `--merge-base`."""
    root = repository.write_commit(ancestor_tree, [], when=0)
    return (
        repository.write_commit(repository.commit(head).tree, [root], "head", when=0),
        repository.write_commit(repository.commit(base).tree, [root], "base", when=0),
    )
