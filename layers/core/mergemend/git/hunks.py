"""A conflicted text file as clean runs and hunks.

The files are merged once more, with markers longer than anything in them, so text that itself holds marker lines is
never mistaken for a hunk. `git merge-file` would be shorter, but it diffs with another algorithm than a real merge and
so finds other hunks.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from mergemend.git import trees
from mergemend.git.merge_tree import merge_tree
from mergemend.git.repository import Repository

Side = Literal["ancestor", "head", "base"]
SIDES: tuple[Side, ...] = ("ancestor", "head", "base")
BOTH_WAYS: tuple[tuple[Side, Side], ...] = (("head", "base"), ("base", "head"))
# A file's content in the ancestor, if that has it, in the head and in the base.
Blobs = tuple[bytes | None, bytes, bytes]

_LONG_MARKER = re.compile(rb"(?m)^[<|=>]{8,}")


@dataclass(frozen=True)
class Hunk:
    ancestor: bytes
    head: bytes
    base: bytes

    def side(self, side: Side) -> bytes:
        if side == "head":
            return self.head
        if side == "base":
            return self.base
        return self.ancestor


@dataclass(frozen=True)
class Regions:
    """A file as clean runs and hunks: `clean[i]` comes before `hunks[i]`, and one more clean run ends the file."""

    clean: tuple[bytes, ...]
    hunks: tuple[Hunk, ...] = ()

    def join(self, texts: Iterable[bytes]) -> bytes:
        """The file with the given text in place of each hunk."""
        return b"".join(run + text for run, text in zip(self.clean, [*texts, b""], strict=True))

    def taking(self, side: Side) -> bytes:
        """The file with one side's text in every hunk."""
        return self.join(hunk.side(side) for hunk in self.hunks)


def split(repository: Repository, files: Sequence[Blobs]) -> list[Regions]:
    """The regions of each (ancestor, head, base). With no ancestor, the hunks are where the two sides differ."""
    three_way: dict[int, Blobs] = {}
    two_way: dict[int, Blobs] = {}
    for n, (ancestor, head, base) in enumerate(files):
        batch = two_way if ancestor is None else three_way
        batch[n] = ancestor, head, base
    found: dict[int, Regions] = {}
    if three_way:
        found |= _merge(repository, three_way, "diff3")
    if two_way:
        found |= _merge(repository, two_way, "merge")
    return [found[n] for n in range(len(files))]


def _merge(repository: Repository, files: dict[int, Blobs], style: str) -> dict[int, Regions]:
    """The regions of all the files, from one merge in the given conflict style. Each file is named by its number."""
    size = _marker_size(files.values())
    attributes = repository.path / "marker-size"
    attributes.write_text(f"* conflict-marker-size={size} merge=text\n")
    repository.run("-c", "core.compression=0", "fast-import", "--quiet", "--force", stdin=_three_commits(files))
    settings = f"merge.conflictStyle={style}", f"core.attributesFile={attributes}"
    automatic = merge_tree(repository, "refs/hunks/head", "refs/hunks/base", *settings)
    merged = trees.listing(repository, automatic.tree)
    found = {}
    for n, blobs in files.items():
        marked = repository.read(merged[b"%d" % n].oid)
        found[n] = _restore_end(parse(marked, size), blobs)
    return found


def _marker_size(files: Iterable[Blobs]) -> int:
    """A length of marker that is longer than any line of the files could pass for."""
    longest = 8
    for blobs in files:
        for blob in blobs:
            for marker in _LONG_MARKER.findall(blob or b""):
                longest = max(longest, len(marker))
    return longest + 1


def _three_commits(files: dict[int, Blobs]) -> bytes:
    """The input from which `git fast-import` makes an ancestor, and a head and a base on top of it."""
    stream = []
    for position, side in enumerate(SIDES):
        ref = f"refs/hunks/{side}".encode()
        stream.append(b"reset %s\ncommit %s\n" % (ref, ref))
        # Each has a date of its own, so that they are three commits even if their files are the same.
        stream.append(b"committer m <m> %d +0000\ndata 0\n" % position)
        if side != "ancestor":
            stream.append(b"from refs/hunks/ancestor\n")
        for n, blobs in files.items():
            blob = blobs[position] or b""
            stream += [b"M 100644 inline %d\ndata %d\n" % (n, len(blob)), blob, b"\n"]
    return b"".join(stream)


def parse(marked: bytes, size: int = 7) -> Regions:
    """The regions of a text with markers of the given length. Raises ValueError if they are out of order."""
    # A marker is a whole line: a run of `<`, `|` or `>` that may have a label, or a run of `=` that may not.
    pattern = rb"(?m)^(?:([<|>])\1{%d}(?: [^\n]*)?|(=)={%d})\r?(?:\n|\Z)" % (size - 1, size - 1)
    # For each marker, the split gives the pattern's two groups and then the text up to the next marker.
    first, *pieces = re.split(pattern, marked)
    clean = [first]
    hunks = []
    after: dict[bytes, bytes] = {}  # the text after each marker of the hunk that is open
    for labelled, divider, text in zip(pieces[0::3], pieces[1::3], pieces[2::3], strict=True):
        marker = labelled or divider
        if marker == b">" and list(after) in ([b"<", b"="], [b"<", b"|", b"="]):
            hunks.append(Hunk(ancestor=after.get(b"|", b""), head=after[b"<"], base=after[b"="]))
            clean.append(text)
            after = {}
        elif marker == b"=" and not after:
            # Outside a hunk it is ordinary text, such as the line under a heading.
            ending = b"\r\n" if clean[-1].endswith(b"\r\n") else b"\n"
            clean[-1] += b"=" * size + ending + text
        elif marker in after:
            raise ValueError("conflict markers are out of order")
        else:
            after[marker] = text
    if after:
        raise ValueError("a conflict's markers are incomplete")
    return Regions(tuple(clean), tuple(hunks))


def _restore_end(regions: Regions, blobs: Blobs) -> Regions:
    """Take back the line ending that git adds to a side that ends the file without one."""
    if not regions.hunks or regions.clean[-1]:
        return regions
    last = regions.hunks[-1]
    texts = [_as_it_ends(blob or b"", last.side(side)) for side, blob in zip(SIDES, blobs, strict=True)]
    return Regions(regions.clean, (*regions.hunks[:-1], Hunk(*texts)))


def _as_it_ends(blob: bytes, text: bytes) -> bytes:
    """The text with or without its last line ending, whichever the blob ends with."""
    for spelling in (text, text.removesuffix(b"\n"), text.removesuffix(b"\r\n")):
        if blob.endswith(spelling):
            return spelling
    return text
