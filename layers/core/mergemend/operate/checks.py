"""What `mergemend doctor` checks. Each check returns what it found, or raises Stop with the remedy."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from mergemend import settings
from mergemend.agent.config import AgentConfig
from mergemend.agent.session import Session
from mergemend.chain.policy import Policy
from mergemend.forges import secret
from mergemend.forges.address import Address
from mergemend.forges.clients import connect_fully
from mergemend.forges.credentials import issue
from mergemend.forges.github import credentials
from mergemend.forges.models import ForgeError
from mergemend.forges.secret import GitHubSecret, GitLabSecret, Secret
from mergemend.git.process import require_git
from mergemend.git.signing import load_key
from mergemend.operate.stack import Stack
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def _failure(remedy: str) -> Stop:
    return Stop(Outcome.UNSUPPORTED, remedy)


def _check(name: str, test: Callable[..., str], *arguments: Any) -> Check:
    try:
        return Check(name, True, test(*arguments))
    except Stop as stop:
        return Check(name, False, stop.reason)
    except (BotoCoreError, ClientError) as error:
        return Check(name, False, f"{error}. Check that your AWS credentials may do that.")


def run_all(directory: Path, config: AgentConfig, stack: Stack | None, address: Address | None) -> Iterator[Check]:
    yield _check("git", require_git)
    yield _check("settings", _settings_file, directory)
    if not stack:
        yield _check("model", _model, config)
        if address:
            yield _check("repository", _repository_with_own_token, address)
        return
    yield _check("model", _stack_model, stack)
    yield _check("image", _image, stack)
    yield _check("pause", _pause, stack)
    secrets = _check("secrets", _secrets, stack)
    yield secrets
    if secrets.passed:
        stored = secret.parse(stack.secret("ForgeSecret"))
        if stored.github.app_id:
            yield _check("app", _app, stack, stored.github)
        if address:
            yield _check("allow-list", _allowed, stack, address)
            yield _check("repository", _repository, address, stored)


def _settings_file(directory: Path) -> str:
    upwards = [directory.resolve(), *directory.resolve().parents]
    top = next((folder for folder in upwards if (folder / ".git").exists()), directory)
    path = top / settings.FILE
    if not path.is_file():
        return f"There is no `{settings.FILE}` here, so the defaults apply."
    settings.parse(path.read_bytes())
    return f"`{settings.FILE}` is valid."


def _model(config: AgentConfig) -> str:
    for command in filter(None, (config.command, config.evaluator_command)):
        if not shutil.which(command[0]):
            raise _failure(f"{code(command[0])} is not on the PATH. Install it, or give its path.")
    names = list(dict.fromkeys(filter(None, (config.model, config.evaluator_model))))
    for name in names:
        _call_a_tool(name, config)
    if names:
        return f"{' and '.join(map(code, names))} answered, and called a tool."
    return "The agent's command is there." if config.command else "None is set, so the rules run alone."


def _call_a_tool(name: str, config: AgentConfig) -> None:
    from mergemend.agent.conversation import Stalled, collect
    from mergemend.agent.model import Client, Overflow
    from mergemend.agent.tools import Arguments

    with closing(Client(name, Session(config, settings.Budget(4, 20_000, 120)))) as client:
        try:
            collect(
                client,
                "doctor",
                "Call the `ready` tool.",
                "Are you ready?",
                [],
                name="ready",
                description="Say that you are ready.",
                shape=Arguments,
            )
        except (Stalled, Overflow):
            raise _failure(f"{code(name)} answers, but does not call tools. Choose a model that can.") from None


def _stack_model(stack: Stack) -> str:
    """The model is asked from this machine, with the stack's own key or else the operator's AWS credentials."""
    given = stack.parameters
    if given["AgentCommand"]:
        return "The stack has an external agent, which only a run can try."
    if "openai:" in f"{given['Model']} {given['EvaluatorModel']}":
        if not given["OpenAiBaseUrl"]:
            raise _failure("An `openai:` model needs the parameter `OpenAiBaseUrl`. Deploy again with it.")
        os.environ.update(OPENAI_BASE_URL=given["OpenAiBaseUrl"], OPENAI_API_KEY=stack.secret("ModelKeySecret"))
    return _model(AgentConfig(model=given["Model"], evaluator_model=given["EvaluatorModel"]))


def _image(stack: Stack) -> str:
    image = stack.parameters["AgentImage"]
    if found := re.fullmatch(r"[^/]+/(?P<repository>[^:@]+)(?:@(?P<digest>.+)|:(?P<tag>.+))", image):
        wanted = {"imageDigest": found["digest"]} if found["digest"] else {"imageTag": found["tag"]}
        try:
            stack.client("ecr").describe_images(repositoryName=found["repository"], imageIds=[wanted])
            return f"{code(image)} is in ECR."
        except ClientError as error:
            if not error.response["Error"]["Code"].endswith("NotFoundException"):
                raise
    raise _failure(f"{code(image)} is not in ECR. Run `make deploy`, which builds and pushes it.")


def _pause(stack: Stack) -> str:
    if "Item" in stack.client("dynamodb").get_item(TableName=stack.outputs["Table"], Key={"id": {"S": "pause"}}):
        raise _failure(f"mergemend is paused. Delete the item `pause` from the table {code(stack.outputs['Table'])}.")
    return "It is not paused."


def _secrets(stack: Stack) -> str:
    stored = secret.parse(stack.secret("ForgeSecret"))
    forges: dict[str, tuple[GitHubSecret | GitLabSecret, str]] = {
        "GitHub": (stored.github, "WebhookSecret"),
        "GitLab": (stored.gitlab, "GitLabWebhookSecret"),
    }
    ready = {name: (part, webhook) for name, (part, webhook) in forges.items() if part.is_set}
    if not ready:
        raise _failure("The forge secret has no App and no token. Run `mergemend setup --stack NAME`.")
    for part, webhook in ready.values():
        if part.signer:
            load_key(part.signer.key)
        if not stack.secret(webhook).strip():
            raise _failure(f"`{webhook}` is empty, so every delivery is refused. Store the webhook's secret in it.")
    return f"The forge secret has credentials for {' and '.join(ready)}."


def _lacking(granted: Mapping[str, str]) -> str:
    """The permissions that the App needs and has not been granted, as a list for a message."""
    wanted = credentials.APP_PERMISSIONS.items()
    return ", ".join(f"`{name}: {level}`" for name, level in wanted if granted.get(name) not in ("write", level))


def _app(stack: Stack, stored: GitHubSecret) -> str:
    api = credentials.app_api(stack.parameters["GitHubUrl"].rstrip("/"), stored)
    try:
        app, hook = api.get("/app"), api.find("/app/hook/config") or {}
    except ForgeError as error:
        raise _failure(f"{error.reason} If the key was revoked, run `mergemend setup --replace`.") from None
    if lacking := _lacking(app["permissions"]):
        raise _failure(f"The App lacks {lacking}. Grant that under Permissions & events in its settings.")
    if not set(credentials.APP_EVENTS) <= set(app["events"]):
        raise _failure("The App gets no comments. Subscribe it to Issue comment, under Permissions & events.")
    if hook.get("url") != stack.outputs["WebhookUrl"]:
        raise _failure(f"The App's webhook goes elsewhere. Set its URL to {stack.outputs['WebhookUrl']}.")
    return f"{code(app['slug'])} has the permissions, the event and the webhook."


def _allowed(stack: Stack, address: Address) -> str:
    policy = Policy(allowed_repositories=stack.parameters["AllowedRepositories"])
    if not policy.allows(address.forge, address.repository):
        raise _failure(f"{code(address.repository)} is not in `AllowedRepositories`. Deploy again with it in ALLOW.")
    return f"{code(address.repository)} is on it."


def _repository_with_own_token(address: Address) -> str:
    return _repository(address, Secret.of_token(address.forge, address.require_token()))


def _repository(address: Address, stored: Secret) -> str:
    access = issue(address.forge, address.url, stored, address.repository, "read")
    forge = connect_fully(access)
    project = forge.project()
    if access.is_app:
        installation = credentials.app_api(address.url, stored.github).get(f"/repos/{address.repository}/installation")
        if lacking := _lacking(installation["permissions"]):
            raise _failure(f"The installation lacks {lacking}. An owner has to accept the App's new permissions.")
    elif not forge.can_write(access.login):
        raise _failure(f"{code(access.login)} has no write access to {code(project.name)}. Grant it.")
    settings.parse(forge.file(settings.FILE, project.default_branch))
    return f"{code(access.login)} can work on {code(project.name)}, and its settings are valid."
