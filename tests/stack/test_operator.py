"""`setup`, `doctor` and `run`, against the embedded stack and forge."""

import html
import json
import os
import re
import subprocess
import sys

import pytest
import urllib3
from support.cli import mergemend
from support.model import Status, call
from support.repos import RULES_RESULT

from mergemend.forges.address import Address, parse
from mergemend.local import bot
from mergemend.local.forge.routing import reply
from mergemend.local.forge.state import Token

pytestmark = pytest.mark.hosts("aws")


@pytest.fixture
def deployed(world):
    """A fresh stack, which CloudFormation describes as a deployed one would be."""
    image = "123456789012.example.com/{}-agent:one"
    world.deploy()
    stack = world.stack
    name = stack.application.name
    stack.parameters["AgentImage"] = image.format(name)
    template = {
        "Parameters": {key: {"Type": "String", "Default": value} for key, value in stack.parameters.items()},
        "Resources": {"Marker": {"Type": "AWS::SNS::Topic"}},
        "Outputs": {key: {"Value": value} for key, value in stack.outputs.items()},
    }
    stack.client("cloudformation").create_stack(StackName=name, TemplateBody=json.dumps(template))
    return name


def failures(ran):
    return {check["name"]: check["detail"] for check in ran["checks"] if not check["passed"]}


def test_setup_makes_an_app_that_then_resolves(world, deployed, monkeypatch):
    assert "--replace" in mergemend("setup", "--stack", deployed).err
    manifests = []

    def convert(_request, code):
        (manifest,), (private, public) = manifests, bot.key_pair()
        app = world.forge.add_app("made", public, manifest["default_permissions"])
        keys = {"pem": private, "webhook_secret": "from-github", "client_id": "i", "client_secret": "s"}
        return reply(world.forge.shapes.app(app) | keys, 201 if code == "the-code" else 404)

    def browser(page):
        form = urllib3.request("GET", page).data.decode()
        action, manifest = map(html.unescape, re.search(r'(?s)action="(.*?)".*value="(.*?)"', form).groups())
        manifests.append(json.loads(manifest))
        back = manifests[0]["redirect_url"]
        assert action.startswith(f"{world.forge.url}/organizations/acme/settings/apps/new?state=")
        assert urllib3.request("GET", f"{back}?code=forged&state=guess").status == 404
        urllib3.request("GET", f"{back}?code=the-code&{action.partition('?')[2]}")

    world.forge.router.add({"POST /api/v3/app-manifests/<code>/conversions": convert})
    monkeypatch.setattr("webbrowser.open", browser)
    ran = mergemend("setup", "--stack", deployed, "--org", "acme", "--replace")
    assert (ran.status, "/installations/new" in ran.out, "PRIVATE" in ran.out + ran.err) == (0, True, False)
    assert manifests[0]["default_events"] == ["issue_comment"]
    assert set(manifests[0]["default_permissions"]) == {"metadata", "contents", "pull_requests", "issues", "workflows"}
    assert manifests[0]["hook_attributes"]["url"] == world.stack.outputs["WebhookUrl"]
    assert world.stack.secret("WebhookSecret") == "from-github"
    thread = world.pull()
    assert thread.ask().outcome == "pushed"
    assert thread.pull.comments[-1].author.login == "made[bot]"


def test_doctor_gives_the_remedy_for_each_failure(world, deployed, tmp_path):
    thread = world.pull()

    def doctor(repository=thread.project.name):
        return mergemend("doctor", "-C", tmp_path, "--stack", deployed, "--repo", repository, "--json")

    (tmp_path / ".mergemend.toml").write_text("[rulez]\n")
    del world.app.permissions["workflows"]
    ran = doctor(world.pull(owner="stranger").project.name)
    assert (ran.status, list(failures(ran))) == (1, ["settings", "image", "app", "allow-list", "repository"])
    assert ("make deploy" in failures(ran)["image"], "`workflows: write`" in failures(ran)["app"]) == (True, True)

    (tmp_path / ".mergemend.toml").unlink()
    world.app.permissions["workflows"] = "write"
    ecr, manifest = world.stack.client("ecr"), {"mediaType": "application/vnd.oci.image.manifest.v1+json", "layers": []}
    ecr.create_repository(repositoryName=f"{deployed}-agent")
    ecr.put_image(repositoryName=f"{deployed}-agent", imageTag="one", imageManifest=json.dumps(manifest))
    assert (doctor().status, failures(doctor())) == (0, {})

    thread.project.installed = False
    assert "not installed" in failures(doctor())["repository"]
    world.stack.store_secret("ForgeSecret", '{"github": {"app_id": 1, "private_key": "pasted wrongly"}}')
    assert "not the PEM text" in failures(doctor())["app"]
    world.stack.store_secret("ForgeSecret", "ghp_pasted_bare")
    assert "ghp_" not in failures(doctor())["secrets"]


@pytest.mark.parametrize(
    ("script", "said"), [(call("ready"), None), ("Yes!", "does not call tools"), (Status(401), "credentials")]
)
def test_doctor_tries_the_model(model, tmp_path, script, said):
    model.resolver = [script]
    found = failures(mergemend("doctor", "-C", tmp_path, "--model", "openai:m", "--json"))
    assert said in found["model"] if said else not found


def test_run_starts_and_follows_a_deployed_execution(world, deployed):
    thread = world.pull()
    url = f"{world.forge.url}/{thread.project.name}/pull/1/files"
    ran = mergemend("run", "resolve", url, "--stack", deployed, "--json")
    assert (ran.status, ran["outcome"], ran["commit"], ran["comments"]) == (0, "pushed", thread.tip, thread.replies)
    assert "Publish" in ran["states"]
    assert "no stack `other`" in mergemend("run", "resolve", url, "--stack", "other").err
    assert "That stack serves" in mergemend("run", "resolve", "https://example.com/a/b/pull/1", "--stack", deployed).err


def test_run_resolves_from_a_laptop_with_a_token_and_no_aws(world):
    thread, token = world.pull(), world.forge.grant(Token(world.forge.user("maintainer")))
    environment = {name: os.environ[name] for name in ("PATH", "AWS_EC2_METADATA_DISABLED", "AWS_ENDPOINT_URL")}
    environment |= {"GITHUB_TOKEN": token.value, "AWS_PROFILE": "missing"}
    command = [sys.executable, "-m", "mergemend", "run", "resolve", f"{world.forge.url}/{thread.project.name}/pull/1"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, thread.file("app.py")) == (0, RULES_RESULT), done.stderr
    assert (thread.replies[0] in done.stdout, token.value in done.stdout + done.stderr) == (True, False)
    assert not world.aws.seen


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["https://example.com/a/b/pull/1", "--agent-command", "x"], "--unsandboxed"),
        (["https://example.com/a/b/pull/1"], "Set `GH_ENTERPRISE_TOKEN` to"),
        (["http://example.com/a/b/pull/1"], "never sent over http"),
        (["https://me:ghp_x@example.com/a/b/pull/1"], "token in it"),
        (["https://example.com/a/b"], "not the URL of a pull request"),
        (["https://example.com/a/b/issues/1"], "an issue's"),
    ],
)
def test_run_refuses_before_it_starts(arguments, said, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "for-github-alone")
    ran = mergemend("run", "resolve", *arguments)
    assert (ran.status, said in ran.err) == (2, True)


@pytest.mark.parametrize("text", ["GitHub.com/a/b.c/pull/7", " <https://www.github.com/a/b.c/pull/7/files?w=1#diff>\n"])
def test_a_url_is_read_as_people_paste_it(text):
    assert parse(text) == Address("github", "https://github.com", "a/b.c", 7)
