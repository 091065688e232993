"""What a commit's `.gitattributes` files say about some paths."""

import re
from collections.abc import Iterable

from mergemend.git import trees
from mergemend.git.repository import Repository
from mergemend.text.lines import readable

_ASKED = ("merge", "linguist-generated")
_WORTH_ASKING = (*_ASKED, "binary")


def attributes(repository: Repository, tree: str, paths: Iterable[bytes]) -> dict[tuple[bytes, str], str]:
    """The value of `merge` and `linguist-generated`, by path and attribute."""
    paths = list(paths)
    folders = {b"/".join([*path.split(b"/")[:depth], b""]) for path in paths for depth in range(path.count(b"/") + 1)}
    found = ((name, trees.leaf(repository, tree, name)) for name in sorted(f + b".gitattributes" for f in folders))
    files = {name: entry for name, entry in found if entry and entry.is_file}
    # Only the top file can define a macro, and it is always among these.
    if not any(word.encode() in repository.read(entry.oid) for entry in files.values() for word in _WORTH_ASKING):
        return {}
    index = repository.path / "attributes-index"
    index.unlink(missing_ok=True)
    environment = {"GIT_INDEX_FILE": str(index)}
    records = b"".join(b"100644 %s\t%s\0" % (entry.oid.encode(), name) for name, entry in files.items())
    repository.run("update-index", "-z", "--index-info", stdin=records, environment=environment)
    fields = repository.run(
        "check-attr", "--cached", "-z", "--stdin", *_ASKED, stdin=b"\0".join(paths), environment=environment
    ).split(b"\0")
    return {(fields[n], fields[n + 1].decode()): readable(fields[n + 2]) for n in range(0, len(fields) - 1, 3)}


def exact_pattern(path: bytes) -> bytes:
    """A pattern of an attributes file that fits this path and no other."""
    literal = re.sub(rb"[\\*?\[]", rb"\\\g<0>", path)
    return b'"/' + b"".join(b"\\%03o" % byte for byte in literal) + b'"'
