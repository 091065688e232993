"""Fetching just what a merge needs.

All the commits come first, without trees, because a shallow history can show the wrong merge base. Then come the whole
snapshots of the commits since the two sides parted, in one batch.
"""

import base64
import os
import re
from dataclasses import dataclass, field

from mergemend.git.process import GitError
from mergemend.git.repository import Repository

# The arguments of a fetch of the objects whose ids are on standard input. The remote's name goes after them.
BY_OBJECT_ID = (
    *("-c", "fetch.negotiationAlgorithm=noop", "fetch", "-q", "--no-tags", "--no-write-fetch-head"),
    # Without a filter, git would look for each object before it asks, and fetch them one by one to do so.
    *("--recurse-submodules=no", "--filter=blob:limit=2g", "--stdin"),
)


@dataclass(frozen=True)
class Remote:
    """A repository on a server. With no user name, git uses the user's own settings and credential helpers."""

    url: str
    username: str = ""
    password: str = field(default="", repr=False)


def connect(repository: Repository, remote: Remote) -> None:
    """Name the remote in the environment, so that the token is in no URL, argument or file."""
    credentials = base64.b64encode(f"{remote.username}:{remote.password}".encode()).decode()
    settings = {
        "remote.origin.url": remote.url,
        "remote.origin.promisor": "true",
        "remote.origin.partialclonefilter": "tree:0",
        f"http.{remote.url}.extraHeader": f"Authorization: Basic {credentials}",
        "http.followRedirects": "false",
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": "120",
    }
    if not remote.username:
        del settings[f"http.{remote.url}.extraHeader"]
        repository.environment = {**os.environ, "GIT_DIR": str(repository.path)}
    repository.environment["GIT_CONFIG_COUNT"] = str(len(settings))
    for n, (key, value) in enumerate(settings.items()):
        repository.environment |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}


def fetch_commits(repository: Repository, *refs: str) -> list[str]:
    """Fetch the refs' commits without their trees, and return the tip of each.

    The refs get private names here: a fork's branch may be called `main` too.
    """
    names = [f"refs/fetched/{n}" for n in range(len(refs))]
    specs = [f"+{ref}:{name}" for ref, name in zip(refs, names, strict=True)]
    repository.run("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--filter=tree:0", "origin", *specs)
    return repository.words("rev-parse", *names)


def fetch_snapshots(repository: Repository, head: str, base: str) -> None:
    """Fetch the whole tree of each commit since the two sides parted, or of the one commit if they are the same."""
    walked = ("--boundary", f"{head}...{base}") if head != base else ("-1", head)
    trees = repository.words("rev-list", "--no-commit-header", "--format=%T", *walked)
    wanted = "".join(f"{tree}\n" for tree in dict.fromkeys(trees)).encode()
    repository.run(*BY_OBJECT_ID, "origin", stdin=wanted, environment={"GIT_NO_LAZY_FETCH": "1"})


def remote_tip(repository: Repository, ref: str) -> str:
    if found := repository.words("ls-remote", "origin", ref):
        return found[0]
    raise GitError(f"the server has no {ref}")


def default_branch(repository: Repository) -> str:
    if found := re.match(rb"ref: refs/heads/(\S+)", repository.run("ls-remote", "--symref", "origin", "HEAD")):
        return found[1].decode()
    raise GitError("the server names no default branch")


def fetch_file(repository: Repository, branch: str, path: str) -> bytes | None:
    """A file of a branch, for a forge whose API gives none. Git fetches the tree and the blob as it needs them."""
    repository.run("fetch", "-q", "--no-tags", "--depth=1", "--filter=blob:none", "origin", f"refs/heads/{branch}")
    listed = repository.words("ls-tree", "--object-only", "FETCH_HEAD", "--", path)
    return repository.run("cat-file", "blob", listed[0]) if listed else None
