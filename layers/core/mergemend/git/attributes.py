"""What a commit's `.gitattributes` files say about some paths."""

import re
from collections.abc import Iterable, Mapping

from mergemend.git import disk, trees
from mergemend.git.repository import Repository
from mergemend.git.trees import Entry
from mergemend.text.lines import readable

_ASKED = ("merge", "linguist-generated")
_WORTH_ASKING = (*_ASKED, "binary")


def attributes(repository: Repository, tree: str, paths: Iterable[bytes]) -> dict[tuple[bytes, str], str]:
    """The value of `merge` and `linguist-generated`, by path and attribute. It is empty if no file can set them."""
    paths = list(paths)
    files = _attribute_files(repository, tree, paths)
    # Only the top file can define a macro, and it is always among these.
    if not any(word.encode() in repository.read(entry.oid) for entry in files.values() for word in _WORTH_ASKING):
        return {}
    # Git 2.39 reads attributes from an index, and not from a tree.
    index = repository.path / "attributes-index"
    index.unlink(missing_ok=True)
    environment = {"GIT_INDEX_FILE": str(index)}
    records = b"".join(b"100644 %s\t%s\0" % (entry.oid.encode(), name) for name, entry in files.items())
    repository.run("update-index", "-z", "--index-info", stdin=records, environment=environment)
    output = repository.run(
        "check-attr", "--cached", "-z", "--stdin", *_ASKED, stdin=b"\0".join(paths), environment=environment
    )
    answers = re.findall(rb"([^\0]*)\0([^\0]*)\0([^\0]*)\0", output)
    return {(path, attribute.decode()): readable(value) for path, attribute, value in answers}


def forbids_merging(found: Mapping[tuple[bytes, str], str], path: bytes) -> bool:
    """Whether the attributes that were found mark the path `-merge`, `merge=binary` or `binary`."""
    return found.get((path, "merge")) in ("unset", "binary")


def _attribute_files(repository: Repository, tree: str, paths: list[bytes]) -> dict[bytes, Entry]:
    """The `.gitattributes` files at the top of the tree and in the folders that lead to the paths."""
    names = set()
    for path in paths:
        names.add(b".gitattributes")
        names.update(folder + b"/.gitattributes" for folder in disk.parents(path))
    files = {}
    for name in sorted(names):
        entry = trees.leaf(repository, tree, name)
        if entry and entry.is_file:
            files[name] = entry
    return files


def exact_pattern(path: bytes) -> bytes:
    """A pattern of an attributes file that fits this path and no other."""
    without_wildcards = re.sub(rb"[\\*?\[]", rb"\\\g<0>", path)
    # In quotes and in octal, no byte can end the pattern or the line.
    in_octal = b"".join(b"\\%03o" % byte for byte in without_wildcards)
    return b'"/' + in_octal + b'"'
