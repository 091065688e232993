"""Git objects in transit between stages: the fetched repository, which is trusted, and a candidate, which is not.

A bundle is a few lines of text, an empty line, and a pack. `gitformat-bundle` and `gitformat-pack` give the formats.
"""

import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from mergemend import limits
from mergemend.git.process import GitError
from mergemend.git.repository import Commit, Repository

_CHUNK_BYTES = 64 * 1024
_SHA1_BYTES = 20
_CANDIDATE_HEADER = re.compile(
    rb"# v2 git bundle\n"
    rb"(?P<prerequisites>(?:-[0-9a-f]{40}[^\n]*\n)*)"  # the commits that the reader must have, each as `-ID comment`
    rb"(?P<commit>[0-9a-f]{40}) [^\n]+\n"  # exactly one ref, of any name
    rb"\n"
)

# The two kinds of packed object that are changes to another object, named by its place in the pack or by its id.
_OFFSET_DELTA = 6
_REF_DELTA = 7
# A pack writes a number seven bits to a byte. The eighth bit says that another byte follows.
_MORE_FOLLOWS = 0b1000_0000
_NUMBER_BITS = 0b0111_1111
_LONGEST_NUMBER_BYTES = 10
# Enough of a delta to hold the two numbers with which it starts.
_DELTA_HEADER_BYTES = 32


class BadBundle(Exception):
    """A bundle that cannot be used. The message says why, as a clause for the caller's sentence."""


def write_repository(repository: Repository, head: str, base: str, path: Path, index: Path) -> None:
    """Write everything that was fetched as a bundle, which `git bundle create` cannot do without the old trees.

    The pack's index goes with it. To build one, each reader would have to inflate and hash every object.
    """
    oids = repository.run("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
    # The deltas that the server chose are reused, and no time goes on looking for more.
    (name,) = repository.words("pack-objects", "-q", "--window=0", "--delta-base-offset", "bundled", stdin=oids)
    pack = repository.path / f"bundled-{name}.pack"
    header = f"# v3 git bundle\n@filter=tree:0\n{head} refs/heads/head\n{base} refs/heads/base\n\n"
    with pack.open("rb") as source, path.open("wb") as out:
        out.write(header.encode())
        shutil.copyfileobj(source, out, limits.MIB)
    shutil.copyfile(pack.with_suffix(".idx"), index)
    pack.unlink()


def read_repository(repository: Repository, path: Path, index: Path) -> None:
    """Put the objects that `write_repository` wrote into the repository.

    They are not checked strictly: this is the forge's own history, and real histories fail `git fsck`.
    """
    index_content = index.read_bytes()
    # An index ends with its pack's checksum and then its own.
    expected_checksum = index_content[-2 * _SHA1_BYTES : -_SHA1_BYTES]
    pack = repository.path / "objects/pack/pack-input.pack"
    with path.open("rb") as source, pack.open("w+b") as out:
        pack_start = source.read(1024).index(b"\n\nPACK") + len(b"\n\n")
        source.seek(pack_start)
        shutil.copyfileobj(source, out, limits.MIB)
        out.seek(-_SHA1_BYTES, os.SEEK_END)
        # Given the wrong index, git would only say that objects are missing.
        if out.read() != expected_checksum:
            raise BadBundle("the repository's bundle is not the one that its index describes")
    pack.with_suffix(".idx").write_bytes(index_content)


def write_pack(repository: Repository, tips: Iterable[str], known: Iterable[str], out: IO[bytes]) -> None:
    """Write a pack of the objects that the tips reach and the known commits do not.

    It has no deltas, so it can be sent on object by object.
    """
    wanted = "".join(f"{tip}\n" for tip in tips)
    excluded = "".join(f"^{commit}\n" for commit in known)
    revisions = (wanted + excluded).encode()
    repository.run("pack-objects", "-q", "--revs", "--stdout", "--depth=0", "--window=0", stdin=revisions, stdout=out)


def write_candidate(repository: Repository, tree: str, parents: list[str], path: Path) -> None:
    """Write a bundle of one commit with the given tree, for a reader that already has the parents."""
    commit = repository.write_commit(tree, parents, "candidate")
    prerequisites = "".join(f"-{parent}\n" for parent in parents)
    # Unbuffered, because git writes the pack to the same file descriptor.
    with path.open("wb", buffering=0) as out:
        out.write(f"# v2 git bundle\n{prerequisites}{commit} refs/heads/candidate\n\n".encode())
        write_pack(repository, [commit], parents, out)


def read_candidate(repository: Repository, path: Path, pinned: list[str]) -> Commit:
    """Take in an untrusted bundle, and return its commit, whose parents are the pinned ones.

    Raises BadBundle with what is wrong.
    """
    if path.stat().st_size > limits.CANDIDATE_BYTES:
        raise BadBundle(f"it is larger than the limit of {limits.CANDIDATE_BYTES // limits.MIB} MiB")
    # Unbuffered, because git reads the pack from wherever the file descriptor stands.
    with path.open("rb", buffering=0) as source:
        header = _CANDIDATE_HEADER.match(source.read(4096))
        if not header:
            raise BadBundle("it is not a git bundle with one commit")
        # Only a line feed ends a line: a prerequisite's comment may hold a carriage return.
        prerequisites = {_prerequisite_id(line) for line in header["prerequisites"].split(b"\n")[:-1]}
        if not prerequisites.issubset(pinned):
            raise BadBundle("it does not build on the pinned commits")
        source.seek(header.end())
        _require_bounded(source)
        source.seek(header.end())
        try:
            repository.run("index-pack", "--stdin", "--strict", "--fix-thin", stdin=source)
            commit = repository.commit(header["commit"].decode())
        except GitError as error:
            raise BadBundle(f"it fails git's object checks ({error})") from None
    if list(commit.parents) != pinned:
        raise BadBundle("it does not build on the pinned commits")
    return commit


def _prerequisite_id(line: bytes) -> str:
    """The 40 digits of a header line `-ID comment`."""
    return line[1:41].decode()


def _require_bounded(pack: IO[bytes]) -> None:
    """Add up what the pack inflates to before git sees it: `--max-input-size` bounds only the packed bytes."""
    pack.read(8)  # `PACK` and a version, which git checks
    count = int.from_bytes(pack.read(4))
    if count > limits.CANDIDATE_OBJECTS:
        raise BadBundle(f"it has more than the limit of {limits.CANDIDATE_OBJECTS:,} objects")
    room = limits.CANDIDATE_INFLATED_BYTES
    try:
        for _ in range(count):
            kind, size = _read_object_header(pack)
            room = _spend(room, size)
            start = _skip_compressed(pack, size)
            if kind in (_OFFSET_DELTA, _REF_DELTA):
                room = _spend(room, _size_after_delta(start))
    except (IndexError, zlib.error):
        raise BadBundle("it is cut short or damaged") from None


def _read_object_header(pack: IO[bytes]) -> tuple[int, int]:
    """The next object's kind, and the size that its data claims to inflate to. The pack is left at that data."""
    octets = _octets(pack)
    # The first byte holds the bit for "more follows", three bits of kind, and the lowest four bits of the size.
    first = next(octets)
    kind = (first & 0b0111_0000) >> 4
    size = first & 0b0000_1111
    if first & _MORE_FOLLOWS:
        size |= _read_number(octets) << 4
    # A delta goes on to name the object that it changes, which does not matter here.
    if kind == _OFFSET_DELTA:
        _read_number(octets)
    elif kind == _REF_DELTA:
        pack.read(_SHA1_BYTES)
    return kind, size


def _size_after_delta(delta: bytes) -> int:
    """The size of the object that a delta makes, which can be far more than the delta's own."""
    octets = iter(delta)
    _size_before = _read_number(octets)
    return _read_number(octets)


def _spend(room: int, size: int) -> int:
    """The room that is left after `size` more bytes. Raises BadBundle if they do not fit."""
    if size > room:
        raise BadBundle(f"it inflates past the limit of {limits.CANDIDATE_INFLATED_BYTES // limits.MIB} MiB")
    return room - size


def _octets(pack: IO[bytes]) -> Iterator[int]:
    """The pack's bytes, read only as they are asked for. Raises IndexError at its end."""
    while True:
        yield pack.read(1)[0]


def _read_number(octets: Iterator[int]) -> int:
    """A number in up to ten bytes, lowest bits first. Raises zlib.error, as all damage does, if it does not end."""
    value = 0
    for place, octet in enumerate(islice(octets, _LONGEST_NUMBER_BYTES)):
        value |= (octet & _NUMBER_BITS) << (7 * place)
        if not octet & _MORE_FOLLOWS:
            return value
    raise zlib.error


def _skip_compressed(pack: IO[bytes], size: int) -> bytes:
    """Pass over one zlib stream that inflates to at most `size` bytes, and return the first few of those.

    Only one chunk is in memory at a time, whatever the stream holds.
    """
    stream = zlib.decompressobj()
    start = b""
    remaining = size
    while not stream.eof:
        # A stream is seldom much longer than its content, so little is read past the end of a small object.
        packed = stream.unconsumed_tail or pack.read(min(remaining + 64, _CHUNK_BYTES))
        inflated = stream.decompress(packed, _CHUNK_BYTES)
        remaining -= len(inflated)
        is_cut_short = not packed and not inflated
        if remaining < 0 or is_cut_short:
            raise zlib.error
        start += inflated[: _DELTA_HEADER_BYTES - len(start)]
    # What was read past the stream's end belongs to the next object.
    pack.seek(-len(stream.unused_data), os.SEEK_CUR)
    return start
