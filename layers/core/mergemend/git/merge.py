"""The merge of two commits: git's automatic result, and what is left to decide."""

from dataclasses import dataclass, replace
from functools import cached_property

from mergemend import limits
from mergemend.git import hunks, reverts, squash, trees
from mergemend.git.attributes import attributes
from mergemend.git.classifier import Classifier
from mergemend.git.conflicts import Conflict
from mergemend.git.hunks import Regions, Side
from mergemend.git.merge_tree import ancestors_of, automatic_merge, on_ancestor, require_few_conflicts
from mergemend.git.repository import Repository
from mergemend.git.squash import Squash
from mergemend.git.trees import Changes
from mergemend.outcomes import Outcome, Stop


@dataclass(frozen=True)
class Merge:
    repository: Repository
    head: str
    base: str
    ancestors: tuple[str, ...]
    tree: str  # the automatic merge, markers and all
    conflicts: tuple[Conflict, ...]
    invented_paths: tuple[bytes, ...] = ()
    squash: Squash | None = None
    merged_paths: tuple[bytes, ...] = ()  # the files whose content both sides changed, conflicted or not

    def commit_of(self, side: Side) -> str:
        if side == "head":
            return self.head
        if side == "base":
            return self.base
        return self.ancestors[0]

    def tree_of(self, side: Side) -> str:
        return self.repository.commit(self.commit_of(side)).tree

    def texts(self, conflict: Conflict) -> dict[Side, bytes]:
        """A conflicted file in each commit. The ancestor's is the one that its regions were found against."""
        sides = conflict.sides[conflict.path]
        ancestor = sides.ancestor
        if self.squash and conflict.git_regions:
            ancestor = trees.leaf(self.repository, self.squash.tree, conflict.path)
        entries = zip(hunks.SIDES, (ancestor, sides.head, sides.base), strict=True)
        return {side: trees.content(self.repository, entry) for side, entry in entries}

    def with_entries(self, entries: Changes) -> str:
        """The automatic merge with the given entries in place, and without any `path~LABEL`."""
        return trees.replace(self.repository, self.tree, {**dict.fromkeys(self.invented_paths), **entries})

    @cached_property
    def attributes(self) -> dict[tuple[bytes, str], str]:
        """The base's attributes of the conflicted paths. The head's are never read: a pull request can write them."""
        return attributes(self.repository, self.tree_of("base"), (conflict.path for conflict in self.conflicts))


def compute(repository: Repository, head: str, base: str, ancestor: str | None = None) -> Merge:
    """Merge as git does. `ancestor` overrides the merge base, as a rebase or a cherry-pick does."""
    # The labels are the two commits that git is given, and after which it names markers and invented paths.
    if ancestor:
        ancestors = [ancestor]
        labels = on_ancestor(repository, repository.commit(ancestor).tree, head, base)
    else:
        ancestors = ancestors_of(repository, head, base)
        labels = head, base
    automatic = automatic_merge(repository, *labels)
    require_few_conflicts(automatic)
    classifier = Classifier(repository, automatic, *labels, ancestors[0])
    conflicts = classifier.conflicts()
    squashed = None
    if not ancestor and len(ancestors) == 1:
        squashed = squash.find(repository, head, base, ancestors[0])
    conflicts = _with_regions(repository, conflicts, squashed)
    _require_few_hunks(conflicts)
    return Merge(
        repository,
        head,
        base,
        ancestors=tuple(ancestors),
        tree=automatic.tree,
        conflicts=tuple(conflicts),
        invented_paths=tuple(classifier.invented_paths()),
        squash=squashed,
        merged_paths=automatic.merged_paths,
    )


def _require_few_hunks(conflicts: list[Conflict]) -> None:
    found = sum(len(conflict.regions.hunks) for conflict in conflicts if conflict.regions)
    if found > limits.HUNKS:
        raise Stop(Outcome.UNSUPPORTED, f"{found:,} hunks conflict, and the limit is {limits.HUNKS:,}. Merge by hand.")


def _with_regions(repository: Repository, conflicts: list[Conflict], squashed: Squash | None) -> list[Conflict]:
    """The conflicts, with each text file split into regions: against a squash too, if that is a better ancestor."""
    result = list(conflicts)
    jobs: list[tuple[int, hunks.Blobs]] = []
    for n, conflict in enumerate(conflicts):
        if not conflict.is_text:
            continue
        sides = conflict.sides[conflict.path]
        texts = [repository.read(entry.oid) for entry in sides.present]
        if len(texts) == 1:
            result[n] = replace(conflict, regions=Regions((texts[0],)))
            continue
        head, base = texts
        in_squash = trees.leaf(repository, squashed.tree, conflict.path) if squashed else None
        ancestor = repository.read(sides.ancestor.oid) if sides.ancestor and sides.ancestor.is_file else None
        jobs.append((n, (ancestor, head, base)))
        if in_squash and in_squash.is_file and in_squash != sides.ancestor:
            common = repository.read(in_squash.oid)
            if not reverts.undoes_any(ancestor or b"", common, base, head):
                jobs.append((n, (common, head, base)))
    found = hunks.split(repository, [blobs for _, blobs in jobs])
    for (n, _), regions in zip(jobs, found, strict=True):
        # A conflict's second job is against the squash, and makes the regions of its first into `git_regions`.
        result[n] = replace(result[n], regions=regions, git_regions=result[n].regions)
    return result
