"""The repository on its way between stages, and an agent's bundle, which is hostile input."""

import hashlib
import resource
import subprocess
import sys
import zlib

import pytest
from support.repos import FOR_AGENT

from mergemend.git import bundle
from mergemend.git.checkout import Checkout
from mergemend.git.repository import Repository

READ = """
import pathlib, sys
from mergemend.git import bundle
from mergemend.git.repository import Repository
with Repository.scratch() as repository:
    try:
        bundle.read_candidate(repository, pathlib.Path(sys.argv[1]), [])
    except bundle.BadBundle as error:
        print(error)
"""


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def record(kind, size, body):
    return bytes([128 | kind << 4 | size & 15]) + number(size >> 4) + body


def zeros(megabytes):
    """A zlib stream, made from one repeated block so that the test does not compress gigabytes."""
    stream = zlib.compressobj(9)
    first, block = (stream.compress(bytes(2**20)) + stream.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * (megabytes - 1) + b"\x03\x00" + ((megabytes * 2**20) % 65521 << 16 | 1).to_bytes(4)


def delta_bomb():
    copies = 4 * 2**30 // 65_536
    delta = number(65_536) + number(copies * 65_536) + b"\x80" * copies
    base = hashlib.sha1(b"blob 65536\0" + bytes(65_536)).digest()
    return [record(3, 65_536, zlib.compress(bytes(65_536))), record(7, len(delta), base + zlib.compress(delta))]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("records", "said"),
    [
        (lambda: [record(3, 4 * 2**30, zeros(4096))], "inflates past the limit"),
        (lambda: [record(3, 100 * 2**20, zeros(100))] * 40, "inflates past the limit"),
        (lambda: [record(3, 100, zeros(4096))], "damaged"),
        (delta_bomb, "inflates past the limit"),
    ],
    ids=["one blob", "many blobs", "a false size", "a delta"],
)
def test_a_bundle_that_inflates_to_gigabytes_is_refused_under_a_memory_cap(tmp_path, records, said):
    pack = b"PACK" + (2).to_bytes(4) + len(records()).to_bytes(4) + b"".join(records())
    path = tmp_path / "bomb.bundle"
    path.write_bytes(b"# v2 git bundle\n" + b"1" * 40 + b" refs/heads/x\n\n" + pack + hashlib.sha1(pack).digest())

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (128 * 2**20,) * 2)

    assert said in subprocess.check_output([sys.executable, "-c", READ, path], preexec_fn=cap, text=True)


@pytest.mark.parametrize(("mode", "name"), [("100644", ".GIT"), ("100644", "git~1"), ("120000", ".gitmodules")])
def test_a_malformed_tree_fails_gits_strict_checks(repo, tmp_path, mode, name):
    repo.diverge(*FOR_AGENT)
    lender, parents, path = Checkout(repo.path).lender, [repo.head, repo.base], tmp_path / "bundle"
    with Repository.scratch(lender) as agent:
        tree = agent.words("mktree", stdin=f"{mode} blob {agent.write(b'x')}\t{name}\n".encode())[0]
        bundle.write_candidate(agent, tree, parents, path)
    with Repository.scratch(lender) as verifier, pytest.raises(bundle.BadBundle, match="object checks"):
        bundle.read_candidate(verifier, path, parents)


def test_a_prerequisites_comment_may_hold_a_carriage_return(repo, tmp_path):
    repo.diverge(*FOR_AGENT)
    lender, parents, path = Checkout(repo.path).lender, [repo.head, repo.base], tmp_path / "bundle"
    with Repository.scratch(lender) as agent:
        bundle.write_candidate(agent, repo.rev("pr^{tree}"), parents, path)
    line = f"-{repo.head}".encode()
    path.write_bytes(path.read_bytes().replace(line, line + b" A subject\rin two parts", 1))
    with Repository.scratch(lender) as verifier:
        assert list(bundle.read_candidate(verifier, path, parents).parents) == parents


def handed_on(repo, folder):
    folder.mkdir()
    with Repository.scratch(Checkout(repo.path).lender) as prepare:
        bundle.write_repository(prepare, repo.head, repo.base, folder / "bundle", folder / "index")
    return folder / "bundle", folder / "index"


def test_the_repository_arrives_whole_and_git_itself_reads_the_bundle(repo, tmp_path):
    path, index = handed_on(repo.diverge(*FOR_AGENT), tmp_path / "sent")
    with Repository.scratch() as stage, Repository.scratch() as plain:
        bundle.read_repository(stage, path, index)
        plain.run("bundle", "unbundle", path)
        for repository in (stage, plain):
            repository.run("fsck", "--full", repo.head, repo.base)
            assert repository.merge_bases(repo.head, repo.base) == [repo.rev("pr^")]


def test_a_repository_that_is_cut_short_or_has_another_index_is_refused(repo, tmp_path):
    path, index = handed_on(repo.diverge(*FOR_AGENT), tmp_path / "first")
    repo.commit("later", {"new.txt": "new\n"}, ["pr"])
    other, other_index = handed_on(repo, tmp_path / "second")
    other.write_bytes(other.read_bytes()[:-30])
    for pair in ((path, other_index), (other, other_index), (other, index)):
        with Repository.scratch() as stage, pytest.raises(bundle.BadBundle, match="its index"):
            bundle.read_repository(stage, *pair)
