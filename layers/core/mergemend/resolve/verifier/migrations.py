"""Two new database migrations, one from each side, that follow the same one. No file conflicts, and none will run."""

import posixpath
import re
from collections import defaultdict

from mergemend import limits
from mergemend.git import history, trees
from mergemend.git.merge import Merge
from mergemend.results import Diagnostic
from mergemend.text.lines import readable
from mergemend.text.plain import code

_FOLDERS = ("*migrat*/*", "*alembic*/*", "*versions/*", "*/V[0-9]*__*")
# Django's `dependencies = [("app", "0001_initial")]`, and the migration's name in each of its pairs.
_DJANGO_PARENTS = re.compile(rb"(?m)^\s{1,8}dependencies(?:: [^=\n]*)? = [\[(]((?s:.{0,4000}?))(?:\]|\),?\s*+\))")
_DJANGO_PARENT = re.compile(rb""",\s*["'](\w+)["']""")
_ALEMBIC_PARENTS = re.compile(rb"(?m)^down_revision(?:: [^=\n]*)? = (.*)")
# Flyway, golang-migrate, Rails and their like order by a number in the name, and refuse one that stands twice.
_NUMBERED = re.compile(rb"V?(\d+(?:[._]\d+)*)[_-].*\.(?:sql|rb|exs|java|kt|go)")
_MOST = 5


def check(merge: Merge, tree: str) -> list[Diagnostic]:
    only_head, only_base = history.unshared_paths(merge.repository, merge.head, merge.base, _FOLDERS)
    if not only_head or not only_base:
        return []
    in_head, in_base = (_by_parent(merge, tree, paths) for paths in (only_head, only_base))
    found = []
    for folder, parent in sorted(in_head.keys() & in_base.keys()):
        own, other = in_head[folder, parent][0], in_base[folder, parent][0]
        detail = f"It and the base's {code(posixpath.basename(other))} both {parent}. Put one after the other."
        found.append(Diagnostic("migrations", readable(own), detail))
    return found[:_MOST]


def _by_parent(merge: Merge, tree: str, paths: list[bytes]) -> dict[tuple[bytes, str], list[bytes]]:
    """The new migrations among the paths, by their folder and by what gives them their place."""
    repository = merge.repository
    found = defaultdict(list)
    for path in paths[: limits.MERGED_FILES_CHECKED]:
        entry = trees.leaf(repository, tree, path)
        if not entry or not entry.is_file or trees.leaf(repository, merge.tree_of("ancestor"), path):
            continue
        folder, name = posixpath.split(path)
        if numbered := _NUMBERED.fullmatch(name):
            found[folder, f"have the number {code(numbered[1])}"].append(path)
        elif name.endswith(b".py") and repository.size(entry.oid) <= limits.MIB:
            for parent in _parents(merge, tree, folder, repository.read(entry.oid)):
                found[folder, f"follow {code(parent[:100])}"].append(path)
    return found


def _parents(merge: Merge, tree: str, folder: bytes, text: bytes) -> list[bytes]:
    """The migrations that an Alembic or Django migration says it follows."""
    if alembic := _ALEMBIC_PARENTS.search(text):
        quoted = re.findall(rb"""["']([^"']+)["']""", alembic[1])
        return quoted or [alembic[1].strip()]
    django = _DJANGO_PARENTS.search(text)
    if not django:
        return []
    # Django names another application's migrations in the same list, and any number may depend on those.
    application = posixpath.basename(posixpath.dirname(folder))
    if own := re.findall(rb"""["']%s["'],\s*["'](\w+)["']""" % re.escape(application), django[1]):
        return own
    named = _DJANGO_PARENT.findall(django[1])
    return [name for name in named if trees.leaf(merge.repository, tree, posixpath.join(folder, name + b".py"))]
