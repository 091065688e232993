"""The embedded forges and a host, with a short way to open a pull request and to comment on it."""

import json
import os
import shlex
from itertools import count

from mergemend.forges.address import Address
from mergemend.forges.github.credentials import APP_PERMISSIONS
from mergemend.local import bot
from mergemend.local.forge.github import GitHubServer
from mergemend.local.forge.gitlab import GitLabServer
from mergemend.local.forge.state import Comment, Token
from mergemend.text import markers
from support.aone import AoneServer
from support.repos import BY_RULES, Repo
from support.schema import Schema
from support.tap import Tap

# Keeps both sides of every hunk, and notes that it ran.
KEEP_BOTH = """
for f in $(git diff --name-only --diff-filter=U); do
  grep -v '^[<=>]\\{7\\}' "$f" > "$HOME/kept"; cat "$HOME/kept" > "$f"; git add "$f"
done
echo 'Both lines are kept.' > "$MERGEMEND_OUTPUT/summary.md"
"""


class World:
    """What both hosts share. `support.hosts` has the rest of each."""

    def __init__(self, folder, model):
        self.folder, self.model, self._names = folder, model, count()
        self.forge, self.schema = GitHubServer(), Schema()
        self.github = Tap(self.forge.server, self.schema.exchange)
        self.forges = {"github": self.forge, "gitlab": GitLabServer(), "aone": AoneServer(folder / "aone")}
        self.taps = {kind: Tap(forge.server) for kind, forge in self.forges.items() if kind != "github"}
        self.taps["github"] = self.github
        self.tokens = {kind: forge.grant(Token(forge.user("mergemend"))) for kind, forge in self.forges.items()}
        aone = self.forges["aone"]
        self.aone_login = {
            "PATH": f"{aone.folder}:{os.environ['PATH']}",
            "GIT_CONFIG_GLOBAL": str(aone.folder / "gitconfig"),
        }
        self.deploy(AgentCommand="true", MaxDailyModelRuns=1000)
        self._usual_app = self.app

    def close(self):
        for forge in self.forges.values():
            forge.server.close()

    def reset(self):
        self.app = self._usual_app
        self.app.permissions = dict(APP_PERMISSIONS)
        for part in (*self.taps.values(), self.model):
            part.reset()
        self.use_agent()
        self.parameters["AllowChecks"] = "true"

    def deploy(self, secret=None, **parameters):
        """A new App and new settings, for a test that needs other parameters or another forge secret."""
        usual = {
            "AllowedRepositories": "acme/*, *:acme/*",
            "GitHubUrl": self.forge.url,
            "GitLabUrl": self.forges["gitlab"].url,
        }
        self.app, github = bot.add_app(self.forge)
        if secret:
            github = secret if "token" in secret else github | secret
        whole = {"github": github, "gitlab": {"token": self.tokens["gitlab"].value}}
        self._deploy(usual | parameters, json.dumps(whole))

    def use_agent(self, script=KEEP_BOTH, evaluator=""):
        agent, evaluator = (shlex.join(["sh", "-ec", each]) if each else "" for each in (script, evaluator))
        self.parameters.update(AgentCommand=agent, EvaluatorCommand=evaluator, Model="")

    def use_model(self, name="openai:scripted"):
        self.parameters.update(AgentCommand="", EvaluatorCommand="", Model=name)

    def project(self, owner="acme", on="github"):
        repo, forge = Repo(self.folder / f"r{next(self._names)}.git", bare=True), self.forges[on]
        group = owner if on == "github" else f"{owner}/team"
        project = forge.add_project(f"{group}/{repo.path.stem}", repo.path)
        project.members |= {forge.user(login).login: "write" for login in ("maintainer", "mergemend")}
        return project, repo

    def pull(self, sides=BY_RULES, settings=None, branch="pr", fork=None, author="author", owner="acme", on="github"):
        project, repo = self.project(owner, on)
        ancestor, head, base = sides
        repo.diverge(ancestor | ({".mergemend.toml": settings} if settings else {}), head, base)
        source, head_repo = self.project(fork, on) if fork else (project, repo)
        if fork:
            source.members.clear()
            head_repo.git("fetch", "-q", repo.path, f"pr:{branch}")
            repo.git("branch", "-D", "pr")
        elif branch != "pr":
            repo.git("branch", "-m", "pr", branch)
        pull = project.open_pull(self.forges[on].user(author), "The title", branch, source)
        pull.maintainer_can_modify = bool(fork)
        return Thread(self, on, project, pull, repo, head_repo)

    def issue(self, files, title, body="", author="maintainer", on="github"):
        project, repo = self.project(on=on)
        repo.diverge(files, {}, {})
        return Thread(self, on, project, project.open_issue(self.forges[on].user(author), title, body), repo, repo)

    def by_hand(self, given):
        return self.follow(self.start(given))


class Thread:
    """A pull request or an issue, with its repository."""

    def __init__(self, world, kind, project, pull, repo, head_repo):
        self.world, self.project, self.pull, self.repo, self.head_repo = world, project, pull, repo, head_repo
        self.kind, self.forge, self.tap = kind, world.forges[kind], world.taps[kind]
        self.head, self.base = repo.head, repo.base
        self.url = Address(kind, self.forge.url, project.name, pull.number).link

    def say(self, text, by="someone", **more):
        self.pull.comments.append(Comment(self.forge.user(by), text, **more))
        return self.pull.comments[-1]

    def delivery(self, text="@mergemend /resolve", by="maintainer"):
        secret = self.world.webhook_secret(self.kind)
        body, headers = self.forge.delivery(self.project, self.pull, self.say(text, by), secret)
        if self.kind == "github":
            self.world.schema.webhook(body)
        return body, headers

    def deliver(self, body, headers):
        """The webhook's answer. Only the AWS host has one."""
        return self.world.post_webhook(self.kind, body, headers)

    def receive(self, body, headers):
        """Start the run of a delivery, on either host."""
        self.run = self.world.receive(self.kind, body, headers)
        return self.run

    def start(self, *comment, **who):
        if self.kind != "aone":
            return self.receive(*self.delivery(*comment, **who))
        self.run = self.world.start(
            {"command": "review", "forge": "aone", "repository": self.project.name, "number": 1}
        )
        return self.run

    def ask(self, *comment, **who):
        self.execution = self.world.follow(self.start(*comment, **who))
        return self.execution.result

    def push(self, files, **more):
        """As the author."""
        return self.head_repo.commit(self.pull.head_branch, files, **more)

    @property
    def tip(self):
        return self.head_repo.rev(f"refs/heads/{self.pull.head_branch}")

    def file(self, path):
        return self.head_repo.show(self.tip, path)

    @property
    def pushes(self):
        projects = {id(each): each for each in (self.project, getattr(self.pull, "source", None)) if each}.values()
        return [oid for each in projects for ref, oid in each.pushes if ref.startswith("refs/heads/")]

    @property
    def replies(self):
        posts = [*self.pull.comments, *getattr(self.pull, "reviews", [])]
        return [each.body for each in posts if markers.read(each.body) and not each.path]

    @property
    def reply(self):
        """The one result comment of the last run."""
        (found,) = (
            body for body in self.replies if markers.read(body)["run"] == self.run and "outcome" in markers.read(body)
        )
        return found
