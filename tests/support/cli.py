"""The command line, called as its entry point is."""

import contextlib
import io
import json
import signal
import sys
from dataclasses import dataclass
from unittest import mock

from mergemend.cli.main import main


@dataclass
class Ran:
    status: int
    out: str
    err: str

    def __getitem__(self, key):
        return json.loads(self.out)[key]

    def codes(self, kind):
        return [(finding["code"], finding["path"]) for finding in self[kind]]

    @property
    def by(self):
        return {file["path"]: file["resolved_by"] for file in self["files"]}


def mergemend(*arguments):
    out, err, handler = io.StringIO(), io.StringIO(), signal.getsignal(signal.SIGTERM)
    argv = ["mergemend", *map(str, arguments)]
    with mock.patch.object(sys, "argv", argv), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as ending:
            return Ran(ending.code or 0, out.getvalue(), err.getvalue())
        finally:
            signal.signal(signal.SIGTERM, handler)
    raise AssertionError("main() returned")


def dry_run(repo, *more):
    return mergemend("resolve", "main", "--head", "pr", "-C", repo.path, "--dry-run", "--json", *more)


def audit(repo, commit, *more):
    return mergemend("verify", commit, "-C", repo.path, "--json", *more)
