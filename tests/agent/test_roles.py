"""A run with only external commands does not pay for importing pydantic-ai."""

import subprocess
import sys

import pytest
from support.repos import FOR_AGENT
from support.world import KEEP_BOTH

# It runs in a new process, because other tests import pydantic-ai into this one.
PROGRAM = """
import sys
from pathlib import Path

from mergemend.agent.config import AgentConfig
from mergemend.agent.session import Session
from mergemend.fix.fixer import Fixer
from mergemend.git.merge import compute
from mergemend.git.repository import Repository
from mergemend.resolve.draft import Draft
from mergemend.resolve.resolver import propose
from mergemend.review.artifacts import ReviewBackground
from mergemend.review.reviewer import Reviewer
from mergemend.review.scope import Compared
from mergemend.settings import Settings
from mergemend.task import Task

command, git_dir, head, base, agent, evaluator = sys.argv[1:]
repository = Repository(Path(git_dir))
merge = compute(repository, head, base)
task = Task(head, base, "pr", "main", Settings(), 1)
session = Session(AgentConfig(command=("sh", "-c", agent), evaluator_command=("sh", "-c", evaluator)))

if command == "resolve":
    propose(Draft(merge), task, session)
elif command == "review":
    background = ReviewBackground(link="", now=Compared(merge.ancestors[0], head))
    Reviewer(repository, task, background, session).read()
else:
    Fixer(repository, Task(base, base, "", "main", Settings(), 1), session).fix()

print("evaluated:", b'"role": "evaluator"' in session.transcript())
print("imported:", "pydantic_ai" in sys.modules)
"""


def writing(name, text):
    return f"echo '{text}' > $MERGEMEND_OUTPUT/{name}"


APPROVE = writing("verdict.json", '{"verdict": "APPROVED"}')
FIND = writing("review.json", '{"findings": [{"severity": "critical", "path": "a.txt", "reason": "It is wrong."}]}')
CONFIRM = writing("verdict.json", '{"confirmed": ["N1"]}')
SCRIPTS = {"resolve": (KEEP_BOTH, APPROVE), "review": (FIND, CONFIRM), "fix": ("echo x > new; git add new", APPROVE)}


@pytest.mark.parametrize("command", SCRIPTS)
def test_external_commands_alone_never_import_pydantic_ai(repo, command):
    repo.diverge(*FOR_AGENT)
    arguments = [command, repo.path / ".git", repo.head, repo.base, *SCRIPTS[command]]
    ran = subprocess.run([sys.executable, "-c", PROGRAM, *arguments], capture_output=True, text=True, timeout=60)
    assert ran.stdout == "evaluated: True\nimported: False\n", ran.stderr
