"""The repository that `mergemend demo` serves when it is given none. The rules settle its conflicts."""

from mergemend.git import trees
from mergemend.git.repository import Identity, Repository

_CHANGELOG = "# Changelog\n\n## Unreleased\n\n{}\n## 1.4.0\n\n- Read prices from a file.\n"
_MANIFEST = '[project]\nname = "till"\nversion = "1.4.0"\ndependencies = ["rich>={}"]\n'
_MODULE = "import csv\n{}import sys\n\n\n{}def load(path):\n    return list(csv.reader(open(path)))\n{}"
_EXPORT = "\n\ndef export(rows):\n    json.dump(rows, sys.stdout)\n"

TITLE = "Export prices as JSON"


def _files(entry: str, rich: str, imported: str = "", above: str = "", below: str = "") -> dict[str, str]:
    return {
        "CHANGELOG.md": _CHANGELOG.format(entry),
        "pyproject.toml": _MANIFEST.format(rich),
        "till.py": _MODULE.format(imported, above, below),
    }


def write(repository: Repository) -> tuple[str, str]:
    """The head and the base."""
    empty = repository.words("mktree")[0]

    def commit(message: str, parents: list[str], files: dict[str, str]) -> str:
        entries = {
            name.encode(): trees.Entry(trees.FILE, repository.write(text.encode())) for name, text in files.items()
        }
        tree = trees.replace(repository, empty, entries)
        return repository.write_commit(tree, parents, message, Identity("sample"), 1_700_000_000 + len(parents))

    start = commit("Read prices from a file", [], _files("- Accept an empty file.\n", "13.0"))
    head = _files("- Accept an empty file.\n- Export prices as JSON.\n", "13.5", "import json\n", below=_EXPORT)
    log = "log = logging.getLogger(__name__)\n\n\n"
    base = _files("- Accept an empty file.\n- Log what is loaded.\n", "14.0", "import logging\n", above=log)
    return commit(TITLE, [start], head), commit("Log what is loaded (#7)", [start], base)
