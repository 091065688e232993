"""`mergemend run`, as a user starts it, for each command."""

import os
import shlex

from mergemend.local.forge.state import Token
from support.repos import FOR_AGENT, numbered
from support.world import KEEP_BOTH

REVIEWER = """echo '{"findings": []}' > $MERGEMEND_OUTPUT/review.json"""
CODER = "echo 'total = 2' > till.py; git add -A; echo done > $MERGEMEND_OUTPUT/summary.md"
APPROVE = """echo '{"verdict": "APPROVED"}' > $MERGEMEND_OUTPUT/verdict.json"""
OUTCOMES = {"resolve": "pushed", "review": "reviewed", "fix": "opened"}


def shell(script):
    return shlex.join(["sh", "-ec", script])


def environment(world):
    """Nothing but a path and a token."""
    return {"PATH": os.environ["PATH"], "GITHUB_TOKEN": world.forge.grant(Token(world.forge.user("maintainer"))).value}


def scenario(world, command, first="true"):
    """A pull request or an issue, and the arguments that work on it. The agent runs `first` before its work."""
    if command == "fix":
        thread = world.issue({"till.py": "total = 1\n"}, "The total is wrong")
        url, work, more = thread.url.replace("/pull/", "/issues/"), CODER, ["--evaluator-command", shell(APPROVE)]
    else:
        thread = world.pull(FOR_AGENT if command == "resolve" else ({}, {"a.txt": numbered()}, {}))
        url, work, more = thread.url, KEEP_BOTH if command == "resolve" else REVIEWER, []
    return thread, ["run", command, url, "--json", "--unsandboxed", "--agent-command", shell(f"{first}\n{work}"), *more]
