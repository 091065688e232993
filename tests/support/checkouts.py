"""A person's checkout, and an external agent during whose work that person does something."""

import os
import shlex

from support.cli import mergemend
from support.repos import BY_RULES, FOR_AGENT

MIXED = tuple(one | other for one, other in zip(BY_RULES, FOR_AGENT, strict=True))
# What `git status` shows when the rules have settled their half of MIXED.
HALF_DONE = "UU a.txt\nM  app.py\n"
KEEP_BOTH = (
    "grep -v '^[<=>]' a.txt > kept; mv kept a.txt; git add a.txt; echo Both are kept. > $MERGEMEND_OUTPUT/summary.md"
)


def resolve(repo, *arguments):
    return mergemend("resolve", "-C", repo.path, "--json", *arguments)


def agent(script):
    return "--agent-command", shlex.join(["sh", "-c", script])


def meanwhile(repo, script, then=KEEP_BOTH):
    """The flags of an agent that first runs the script in the person's checkout."""
    return agent(f"(cd {shlex.quote(str(repo.path))} && {script}) || exit 9; {then}")


def shell(repo, script):
    return repo.git("-c", f"alias.sh=!{script}", "sh")


def status(repo):
    return repo.git("status", "--porcelain").decode()


def everything(repo):
    """All that a person could lose: files, folders, the index, refs, and git's record of a merge."""
    found = {}
    for path in repo.path.rglob("*"):
        name = path.relative_to(repo.path)
        if path.is_symlink():
            found[name] = os.fspath(path.readlink())
        elif name.parts[0] != ".git" or str(name) in (".git/HEAD", ".git/MERGE_HEAD", ".git/index.lock"):
            found[name] = (path.read_bytes(), os.access(path, os.X_OK)) if path.is_file() else None
    leftovers = list((repo.path / ".git").glob("mergemend-*"))
    return found, repo.git("ls-files", "--stage", "-v"), repo.git("for-each-ref"), leftovers


def having(sides, ancestor=None, head=None, base=None):
    return tuple(side | (more or {}) for side, more in zip(sides, (ancestor, head, base), strict=True))


def smudge_with(repo, pattern, command):
    (repo.path / ".git/info/attributes").write_text(f"{pattern} filter=x\n")
    for key, value in {"clean": "cat", "smudge": command, "required": "true"}.items():
        repo.git("config", f"filter.x.{key}", value)
