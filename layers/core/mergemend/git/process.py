"""The one function that starts git."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from mergemend.outcomes import Outcome, Stop
from mergemend.text.lines import readable

OLDEST = (2, 39)
TIMEOUT_SECONDS = 600
_MOST_ERROR_CHARACTERS = 600

# Where git and its libraries are, and how it reaches a server. No credential has one of these names.
_INHERITED = (
    *("PATH", "LD_LIBRARY_PATH", "GIT_EXEC_PATH", "TMPDIR", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"),
)
_ALWAYS = {"LC_ALL": "C", "GIT_LITERAL_PATHSPECS": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
_NO_PROGRAMS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
_NO_UPKEEP = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")

Argument = str | bytes | Path


class GitError(Exception):
    pass


class GitTimeout(GitError):
    pass


def sealed_environment() -> dict[str, str]:
    """An environment in which git reads no user or system settings."""
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
    }


def start(
    arguments: Sequence[Argument],
    directory: Path,
    environment: Mapping[str, str],
    *,
    stdin: int | IO[bytes] = subprocess.PIPE,
    stdout: int | IO[bytes] = subprocess.PIPE,
    stderr: int = subprocess.PIPE,
) -> subprocess.Popen[bytes]:
    """Start git with no hooks and no upkeep, and return the running process."""
    command = ["git", *_NO_PROGRAMS, *_NO_UPKEEP, *arguments]
    return subprocess.Popen(
        command, cwd=directory, env={**_ALWAYS, **environment}, stdin=stdin, stdout=stdout, stderr=stderr
    )


def run(
    arguments: Sequence[Argument],
    directory: Path,
    environment: Mapping[str, str],
    *,
    stdin: bytes | IO[bytes] = b"",
    stdout: IO[bytes] | None = None,
    ok: Sequence[int] = (0,),
    timeout: float = TIMEOUT_SECONDS,
) -> bytes:
    """Run git to its end, and return its output. Raises GitError if it takes too long or its status is not `ok`."""
    source = subprocess.PIPE if isinstance(stdin, bytes) else stdin
    with start(arguments, directory, environment, stdin=source, stdout=stdout or subprocess.PIPE) as process:
        try:
            output, errors = process.communicate(stdin if isinstance(stdin, bytes) else None, timeout)
        except subprocess.TimeoutExpired:
            process.kill()
            raise GitTimeout(f"git did not finish within {timeout:.0f} seconds") from None
    if process.returncode not in ok:
        said = " ".join(readable(errors).split())
        raise GitError(said[-_MOST_ERROR_CHARACTERS:] or f"git exited with status {process.returncode}")
    return output or b""


def require_git() -> str:
    """The version of git, if it is new enough for `merge-tree --write-tree -z`."""
    need = "mergemend needs git {}.{} or newer".format(*OLDEST)
    try:
        said = subprocess.run(["git", "--version"], capture_output=True, check=False).stdout
    except FileNotFoundError:
        raise Stop(Outcome.USAGE, f"{need}, and there is no git on the PATH.") from None
    version = re.search(r"(?P<major>\d+)\.(?P<minor>\d+)\S*", readable(said))
    if not version:
        raise Stop(Outcome.USAGE, f"{need}, and found one that gives no version.")
    if (int(version["major"]), int(version["minor"])) < OLDEST:
        raise Stop(Outcome.USAGE, f"{need}, and found {version[0]}.")
    return version[0]
