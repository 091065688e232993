"""Git objects in transit between stages."""

import os
import re
import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from mergemend import limits
from mergemend.git.process import GitError
from mergemend.git.repository import Commit, Repository

_CHUNK = 64 * 1024
_CHECKSUM = 20
_OFFSET_DELTA, _REF_DELTA = 6, 7
_CANDIDATE_HEADER = re.compile(rb"# v2 git bundle\n((?:-[0-9a-f]{40}[^\n]*\n)*)([0-9a-f]{40}) [^\n]+\n\n")


class BadBundle(Exception):
    pass


def write_repository(repository: Repository, head: str, base: str, path: Path, index: Path) -> None:
    """Everything that was fetched. `git bundle create` cannot do this for a repository that lacks old trees.

    The pack's index goes with it. To build one, each reader would have to inflate and hash every object.
    """
    oids = repository.run("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
    # The deltas that the server chose are reused, and no time goes on looking for more.
    (name,) = repository.words("pack-objects", "-q", "--window=0", "--delta-base-offset", "bundled", stdin=oids)
    pack = repository.path / f"bundled-{name}.pack"
    with pack.open("rb") as source, path.open("wb") as out:
        out.write(f"# v3 git bundle\n@filter=tree:0\n{head} refs/heads/head\n{base} refs/heads/base\n\n".encode())
        shutil.copyfileobj(source, out, limits.MIB)
    shutil.copyfile(pack.with_suffix(".idx"), index)
    pack.unlink()


def read_repository(repository: Repository, path: Path, index: Path) -> None:
    """Not checked strictly: this is the forge's own history, and real histories fail `git fsck`."""
    listed, pack = index.read_bytes(), repository.path / "objects/pack/pack-input.pack"
    with path.open("rb") as source, pack.open("w+b") as out:
        source.seek(source.read(1024).index(b"\n\nPACK") + 2)
        shutil.copyfileobj(source, out, limits.MIB)
        out.seek(-_CHECKSUM, os.SEEK_END)
        # An index ends with its pack's checksum and then its own. Git would only say that objects are missing.
        if out.read() != listed[-2 * _CHECKSUM : -_CHECKSUM]:
            raise BadBundle("the repository's bundle is not the one that its index describes")
    pack.with_suffix(".idx").write_bytes(listed)


def write_pack(repository: Repository, tips: Iterable[str], known: Iterable[str], out: IO[bytes]) -> None:
    """What the tips reach and the known commits do not. It has no deltas, so it can be sent on object by object."""
    revisions = "".join([*(f"{tip}\n" for tip in tips), *(f"^{commit}\n" for commit in known)]).encode()
    repository.run("pack-objects", "-q", "--revs", "--stdout", "--depth=0", "--window=0", stdin=revisions, stdout=out)


def write_candidate(repository: Repository, tree: str, parents: list[str], path: Path) -> None:
    commit = repository.write_commit(tree, parents, "candidate")
    with path.open("wb", buffering=0) as out:
        needs = "".join(f"-{parent}\n" for parent in parents)
        out.write(f"# v2 git bundle\n{needs}{commit} refs/heads/candidate\n\n".encode())
        write_pack(repository, [commit], parents, out)


def read_candidate(repository: Repository, path: Path, pinned: list[str]) -> Commit:
    """Take in an untrusted bundle. Raises BadBundle with what is wrong."""
    if path.stat().st_size > limits.CANDIDATE_BYTES:
        raise BadBundle(f"it is larger than the limit of {limits.CANDIDATE_BYTES // limits.MIB} MiB")
    with path.open("rb", buffering=0) as source:
        header = _CANDIDATE_HEADER.match(source.read(4096))
        if not header:
            raise BadBundle("it is not a git bundle with one commit")
        if not {line[1:41].decode() for line in header[1].splitlines()} <= set(pinned):
            raise BadBundle("it does not build on the pinned commits")
        source.seek(header.end())
        _require_bounded(source)
        source.seek(header.end())
        try:
            repository.run("index-pack", "--stdin", "--strict", "--fix-thin", stdin=source)
            commit = repository.commit(header[2].decode())
        except GitError as error:
            raise BadBundle(f"it fails git's object checks ({error})") from None
    if list(commit.parents) != pinned:
        raise BadBundle("it does not build on the pinned commits")
    return commit


def _require_bounded(pack: IO[bytes]) -> None:
    """Add up what the pack inflates to before git sees it: `--max-input-size` bounds only the packed bytes."""
    count = int.from_bytes(pack.read(12)[8:])
    if count > limits.CANDIDATE_OBJECTS:
        raise BadBundle(f"it has more than the limit of {limits.CANDIDATE_OBJECTS:,} objects")
    room = limits.CANDIDATE_INFLATED_BYTES
    try:
        for _ in range(count):
            first = pack.read(1)[0]
            size = first & 15 | (_number(iter(lambda: pack.read(1)[0], None)) << 4 if first & 128 else 0)
            kind = first >> 4 & 7
            if kind == _OFFSET_DELTA:
                _number(iter(lambda: pack.read(1)[0], None))
            elif kind == _REF_DELTA:
                pack.read(20)
            room = _spend(room, size)
            start = iter(_inflate(pack, size))
            if kind in (_OFFSET_DELTA, _REF_DELTA):
                _number(start)
                room = _spend(room, _number(start))
    except (IndexError, zlib.error):
        raise BadBundle("it is cut short or damaged") from None


def _spend(room: int, size: int) -> int:
    if size > room:
        raise BadBundle(f"it inflates past the limit of {limits.CANDIDATE_INFLATED_BYTES // limits.MIB} MiB")
    return room - size


def _number(octets: Iterable[int]) -> int:
    value = 0
    for shift, octet in zip(range(0, 70, 7), octets, strict=False):
        value |= (octet & 127) << shift
        if not octet & 128:
            return value
    raise zlib.error


def _inflate(pack: IO[bytes], size: int) -> bytes:
    """Pass over one zlib stream of at most `size` bytes, and return its first few."""
    stream, start = zlib.decompressobj(), b""
    while not stream.eof:
        packed = stream.unconsumed_tail or pack.read(min(size + 64, _CHUNK))
        data = stream.decompress(packed, _CHUNK)
        size -= len(data)
        if size < 0 or not (packed or data):
            raise zlib.error
        start = (start + data[:32])[:32]
    pack.seek(-len(stream.unused_data), 1)
    return start
