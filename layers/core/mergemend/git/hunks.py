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
Blobs = tuple[bytes | None, bytes, bytes]


@dataclass(frozen=True)
class Hunk:
    ancestor: bytes
    head: bytes
    base: bytes

    def side(self, side: Side) -> bytes:
        return self.head if side == "head" else self.base if side == "base" else self.ancestor


@dataclass(frozen=True)
class Regions:
    """`clean[i]` comes before `hunks[i]`, and one more clean run ends the file."""

    clean: tuple[bytes, ...]
    hunks: tuple[Hunk, ...] = ()

    def join(self, texts: Iterable[bytes]) -> bytes:
        return b"".join(run + text for run, text in zip(self.clean, [*texts, b""], strict=True))

    def taking(self, side: Side) -> bytes:
        return self.join(hunk.side(side) for hunk in self.hunks)


def split(repository: Repository, files: Sequence[Blobs]) -> list[Regions]:
    """The regions of each (ancestor, head, base). With no ancestor, the hunks are where the two sides differ."""
    found: dict[int, Regions] = {}
    for two_way, style in ((False, "diff3"), (True, "merge")):
        if chosen := {n: blobs for n, blobs in enumerate(files) if (blobs[0] is None) == two_way}:
            found |= _merge(repository, chosen, style)
    return [found[n] for n in range(len(files))]


def _merge(repository: Repository, files: dict[int, Blobs], style: str) -> dict[int, Regions]:
    runs = (run for blobs in files.values() for blob in blobs for run in re.findall(rb"(?m)^[<|=>]{8,}", blob or b""))
    size = max(map(len, runs), default=8) + 1
    attributes = repository.path / "marker-size"
    attributes.write_text(f"* conflict-marker-size={size} merge=text\n")
    stream = []
    for side, name in enumerate((b"ancestor", b"head", b"base")):
        stream.append(b"reset refs/hunks/%s\ncommit refs/hunks/%s\n" % (name, name))
        stream.append(b"committer m <m> %d +0000\ndata 0\n" % side + (b"from refs/hunks/ancestor\n" if side else b""))
        for n, blobs in files.items():
            blob = blobs[side] or b""
            stream += [b"M 100644 inline %d\ndata %d\n" % (n, len(blob)), blob, b"\n"]
    repository.run("-c", "core.compression=0", "fast-import", "--quiet", "--force", stdin=b"".join(stream))
    settings = f"merge.conflictStyle={style}", f"core.attributesFile={attributes}"
    merged = trees.listing(repository, merge_tree(repository, "refs/hunks/head", "refs/hunks/base", *settings).tree)
    return {n: _restore_end(parse(repository.read(merged[b"%d" % n].oid), size), blobs) for n, blobs in files.items()}


def parse(marked: bytes, size: int = 7) -> Regions:
    """Read markers of the given length. Raises ValueError if they are out of order."""
    pattern = rb"(?m)^(?:([<|>])\1{%d}(?: [^\n]*)?|(=)={%d})\r?(?:\n|\Z)" % (size - 1, size - 1)
    pieces = re.split(pattern, marked)
    clean, hunks = [pieces[0]], []
    sides: dict[bytes, bytes] = {}
    for n in range(1, len(pieces), 3):
        marker, text = pieces[n] or pieces[n + 1], pieces[n + 2]
        if marker == b">" and list(sides) in ([b"<", b"="], [b"<", b"|", b"="]):
            hunks.append(Hunk(sides.get(b"|", b""), sides[b"<"], sides[b"="]))
            clean.append(text)
            sides = {}
        elif marker == b"=" and not sides:
            clean[-1] += b"=" * size + (b"\r\n" if clean[-1].endswith(b"\r\n") else b"\n") + text
        elif marker in sides:
            raise ValueError("conflict markers are out of order")
        else:
            sides[marker] = text
    if sides:
        raise ValueError("a conflict's markers are incomplete")
    return Regions(tuple(clean), tuple(hunks))


def _restore_end(regions: Regions, blobs: Blobs) -> Regions:
    """Take back the line ending that git adds to a side that ends the file without one."""
    if not regions.hunks or regions.clean[-1]:
        return regions
    last = regions.hunks[-1]
    texts = []
    for text, blob in zip((last.ancestor, last.head, last.base), blobs, strict=True):
        spellings = (text, text.removesuffix(b"\n"), text.removesuffix(b"\r\n"))
        texts.append(next((spelling for spelling in spellings if (blob or b"").endswith(spelling)), text))
    return Regions(regions.clean, (*regions.hunks[:-1], Hunk(*texts)))
