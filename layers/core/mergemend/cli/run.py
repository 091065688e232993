"""`mergemend run`."""

import uuid
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mergemend.agent.config import AgentConfig
from mergemend.cli import options, output
from mergemend.git.process import require_git
from mergemend.outcomes import Outcome, Stop

if TYPE_CHECKING:
    from mergemend.chain.request import Request
    from mergemend.forges.address import Address
    from mergemend.hosts.execution import Execution

_COMMANDS = ("resolve", "review", "fix")


def run(
    command: Annotated[str, Argument(metavar="COMMAND", help=f"One of: {', '.join(_COMMANDS)}.")],
    url: Annotated[str, Argument(metavar="URL", help="The pull request, or for fix the issue.")],
    stack: Annotated[str | None, Option(metavar="NAME", help="Start it on this deployed stack, and follow it.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Move no branch, and post no review.")] = False,
    force: Annotated[bool, Option("--force", help="Also push to a Dependabot or Renovate branch.")] = False,
    guidance: Annotated[str, Option(metavar="TEXT", help="What to tell the agent.", show_default=False)] = "",
    forge: options.Forge = None,
    unsandboxed: options.Unsandboxed = False,
    model: options.Model = None,
    no_model: options.NoModel = False,
    agent_command: options.AgentCommand = None,
    evaluator_command: options.EvaluatorCommand = None,
    agent_env: options.AgentEnv = None,
    as_json: options.Json = False,
) -> None:
    """Work on a real pull request: from this machine with your own token, or on a deployed stack."""
    from mergemend.chain import request
    from mergemend.forges.address import parse

    name = command.lower().removeprefix("/")
    address = parse(url, forge)
    if name not in _COMMANDS:
        raise Stop(Outcome.USAGE, f"COMMAND must be one of: {', '.join(_COMMANDS)}.")
    if address.on_issue != (name == "fix"):
        wanted = "an issue" if name == "fix" else "a pull request, and that is an issue's"
        raise Stop(Outcome.USAGE, f"`{name}` needs the URL of {wanted}.")
    if address.forge == "aone" and (name != "review" or stack):
        raise Stop(Outcome.USAGE, "On Aone Code, mergemend has only `context`, and `run review` from this machine.")
    where = {"forge": address.forge, "repository": address.repository, "number": address.number}
    how = {"dry_run": dry_run, "force": force, "guidance": guidance}
    asked = request.parse({"trigger": request.Trigger.OPERATOR, "command": name, **where, **how})
    if stack:
        if model or no_model or agent_command or evaluator_command or agent_env:
            raise Stop(Outcome.USAGE, "With `--stack`, the stack's own parameters choose the model and the agent.")
        output.finish_execution(_on_a_stack(stack, address, asked), as_json)
    config = options.agent_config(model, no_model, agent_command, evaluator_command, agent_env)
    if (config.command or config.evaluator_command) and not unsandboxed:
        reason = "On this machine an external command can read your token. Add `--unsandboxed` if you accept that."
        raise Stop(Outcome.USAGE, reason)
    output.finish_execution(_on_this_machine(address, asked, replace(config, allows_checks=unsandboxed)), as_json)


def _on_a_stack(name: str, address: "Address", asked: "Request") -> "Execution":
    from mergemend.operate.connection import connected

    with connected(name) as stack:
        options.require_same_forge(stack.parameters, address)
        # The input is the one that an operator types, which a stack of any release takes.
        run_id = stack.start(asked.model_dump(exclude_defaults=True, exclude={"trigger"}))
        output.progress(f"Started {run_id}. It goes on if you stop following it.")
        return stack.follow(run_id, output.entered)


def _on_this_machine(address: "Address", asked: "Request", config: AgentConfig) -> "Execution":
    from mergemend.chain.policy import Policy
    from mergemend.forges import credentials
    from mergemend.forges.models import Access, Scope
    from mergemend.forges.secret import Secret
    from mergemend.hosts.process.host import ProcessHost

    token = address.require_token()
    require_git()
    secret = Secret.of_token(address.forge, token)

    def access(request: "Request", scope: Scope) -> Access:
        return credentials.issue(request.forge, address.url, secret, request.repository, scope)

    policy = Policy(allowed_repositories=f"{address.forge}:{address.repository}", has_agent=config.enabled)
    with closing(ProcessHost(policy, config, access)) as host:
        try:
            return host.run(f"cli-{uuid.uuid4()}", asked.model_dump(mode="json"), output.entered, output.progress)
        finally:
            output.keep_transcripts(host.transcripts())
