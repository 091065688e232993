"""One comment on one pull request, through the whole chain, with nothing but this machine."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from mergemend.agent.config import AgentConfig
from mergemend.git.checkout import Checkout
from mergemend.git.repository import Repository, initialise
from mergemend.hosts.process import environment
from mergemend.local import bot, sample
from mergemend.local.cloud import Cloud
from mergemend.local.deployment import Deployment
from mergemend.local.forge.github import GitHubServer
from mergemend.local.forge.state import Comment, Issue, Project
from mergemend.operate.stack import StackExecution
from mergemend.outcomes import Outcome, Stop
from mergemend.text.lines import readable
from mergemend.text.plain import code

REPOSITORY, MAINTAINER = "demo/origin", "maintainer"


@dataclass(frozen=True)
class Source:
    checkout: Checkout
    head: str
    base: str


def make_origin(path: Path, source: Source | None) -> str:
    """Make a bare repository with the branches `main` and `pr` alone, and return a title for the pull request."""
    if path.exists():
        raise Stop(Outcome.USAGE, f"{code(str(path))} exists already. Remove it, or choose another `--workdir`.")
    if source:
        source.checkout.fill_partial_clone(source.head, source.base)
        source.checkout.copy_objects_to(path)
    else:
        initialise(path)
    with closing(Repository(path)) as origin:
        head, base = (source.head, source.base) if source else sample.write(origin)
        updates = f"create refs/heads/main {base}\ncreate refs/heads/pr {head}\n"
        origin.run("update-ref", "--stdin", stdin=updates.encode())
        return readable(origin.run("log", "-1", "--format=%s", head)).strip()


@dataclass
class Demo:
    forge: GitHubServer
    deployment: Deployment
    project: Project

    def comment(self, issue: Issue, text: str, entered: Callable[[str], None] | None) -> StackExecution:
        comment = Comment(self.forge.user(MAINTAINER), text)
        issue.comments.append(comment)
        stack = self.deployment
        webhook_url, webhook_secret = stack.outputs["WebhookUrl"], stack.secret("WebhookSecret")
        answer = self.forge.deliver(self.project, issue, comment, webhook_url, webhook_secret)
        if "run" not in answer:
            raise Stop(Outcome.USAGE, f"The comment started no run. The webhook answered: {answer['message']}")
        return stack.follow(answer["run"], entered, longest_pause=0.5)

    def published(self) -> str:
        """The newest commits of each branch that was pushed to, and any pull request that was opened."""
        shown = ("--graph", "--oneline", "--decorate", "--decorate-refs=refs/heads", "--date-order", "-8")
        refs = [ref for ref, _ in self.project.pushes if ref.startswith("refs/heads/")]
        opened = [f"{pull.title}\n\n{pull.body}\n" for pull in self.project.pulls if pull.author.type == "Bot"]
        graphs = [readable(self.project.git.run("log", *shown, ref)) for ref in refs]
        return "\n".join(graphs + opened)


@contextmanager
def started(workdir: Path, config: AgentConfig, ports: tuple[int, int] = (0, 0)) -> Iterator[Demo]:
    with ExitStack() as stack:
        cloud = stack.enter_context(closing(Cloud(workdir / "functions.log", ports[0])))
        forge = GitHubServer(ports[1])
        stack.callback(forge.server.close)
        parameters = {"AllowedRepositories": REPOSITORY, "GitHubUrl": forge.url, **bot.agent_parameters(config)}
        deployment = Deployment(cloud, "demo", parameters, environment.for_the_agent(config, cloud.user_environment))
        stack.callback(deployment.tasks.stop)
        _app, keys = bot.add_app(forge)
        deployment.store_secret("ForgeSecret", json.dumps({"github": keys}))
        project = forge.add_project(REPOSITORY, workdir / "origin.git")
        project.members[forge.user(MAINTAINER).login] = "admin"
        yield Demo(forge, deployment, project)
