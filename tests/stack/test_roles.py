"""moto checks no IAM, so these tests hold each stage to its policy in template.yaml."""

import base64
import io
import json
import re
import time
from collections import defaultdict
from fnmatch import fnmatchcase

import pytest
from support.repos import FOR_AGENT
from werkzeug import Request

from mergemend.local.application import FUNCTION, Application, function_arn

pytestmark = pytest.mark.hosts("aws")


def listed(value):
    return value if isinstance(value, list) else [value]


def grants(application, logical):
    """Each action and resource that a role allows."""
    policies = application.properties(logical)["Policies"]
    statements = [each for policy in policies for each in policy.get("PolicyDocument", policy)["Statement"]]
    return {(action, on) for each in statements for action in listed(each["Action"]) for on in listed(each["Resource"])}


class Calls:
    """Whichever function was invoked last and has not returned is the caller. A task acts through dispatch's URLs."""

    def __init__(self, world):
        self.application, self.running, self.made = world.stack.application, [], defaultdict(set)
        self.world, self.inner = world, world.cloud.server.application

    def __call__(self, environ, start_response):
        request = Request(environ)
        body = request.get_data()
        environ["wsgi.input"] = io.BytesIO(body)
        callee = (
            re.search(r"-(\w+)(?:function|task)\b", request.path) if re.match("/_api|/2015", request.path) else None
        )
        if self.running and (call := self._read(request, body)):
            self.made["dispatch" if self.running[-1] == "agent" else self.running[-1]].add(call)
        self.running += [callee[1]] if callee else []
        try:
            return list(self.inner(environ, start_response))
        finally:
            del self.running[len(self.running) - bool(callee) :]

    def _read(self, request, body):
        service, _, operation = request.headers.get("X-Amz-Target", "").partition(".")
        if found := re.search(r"function:([\w:-]+)/invocations", request.path):
            return (
                None
                if "Credential=ak/" in request.headers["Authorization"]
                else ("lambda:InvokeFunction", function_arn(found[1]))
            )
        if operation:
            given = json.loads(body)
            if "executionArn" in given:
                return None
            on = (
                given.get("SecretId")
                or given.get("stateMachineArn")
                or self.application.resolve({"Fn::GetAtt": "Table.Arn"})
            )
            return f"{ {'Dyn': 'dynamodb', 'AWS': 'states', 'sec': 'secretsmanager'}[service[:3]] }:{operation}", on
        key = b"/" + re.search(rb'name="key"\s+(\S+)', body)[1] if request.method == "POST" else b""
        action = {"GET": "GetObject", "HEAD": "GetObject", "PUT": "PutObject", "POST": "PutObject"}[request.method]
        return f"s3:{action}", f"arn:aws:s3:::{request.path.strip('/')}{key.decode()}"


def test_every_call_is_in_its_stages_policy_and_every_grant_is_used(world, monkeypatch):
    # New functions, which have no secret in their caches.
    world.deploy(AgentCommand="true")
    world.use_agent()
    thread, calls = world.pull(FOR_AGENT), Calls(world)
    delivery = thread.delivery()
    world.aws.before("authorizefunction", lambda: time.sleep(0.5))
    monkeypatch.setattr(world.cloud.server, "application", calls)
    assert world.pull(on="gitlab").deliver(b"", {}).status == 401
    assert world.follow(thread.deliver(*delivery).json()["run"]).result.outcome == "pushed"
    application = world.stack.application
    for logical in application.of_type(FUNCTION):
        allowed, made = grants(application, logical), calls.made[logical.lower().removesuffix("function")]
        fits = {
            (call, grant)
            for call in made
            for grant in allowed
            if call[0] == grant[0] and fnmatchcase(call[1], grant[1])
        }
        assert made - {call for call, _ in fits} == set(), logical
        # It is never called. Having it turns S3's 403 for a missing key into a 404.
        assert {action for action, _ in allowed - {grant for _, grant in fits}} <= {"s3:ListBucket"}, logical


def test_only_the_tokens_function_reads_the_forge_secret_and_each_stage_has_one_scope():
    application = Application("x", {})
    roles = {
        name: grants(application, name)
        for name in [*application.of_type(FUNCTION), *application.of_type("AWS::IAM::Role"), "StateMachine"]
    }

    def holders(action, resource):
        return {
            name.removesuffix("Function")
            for name, has in roles.items()
            if any(fnmatchcase(action, a) and fnmatchcase(resource, on) for a, on in has)
        }

    tokens = function_arn("x-tokensfunction")
    assert holders("secretsmanager:GetSecretValue", "x-forgesecret") == {"Tokens"}
    assert holders("secretsmanager:GetSecretValue", "x-webhooksecret") == {"Webhook"}
    assert [holders("lambda:InvokeFunction", tokens + alias) for alias in ("", ":read", ":comment", ":write")] == [
        set(),
        {"Prepare"},
        {"Authorize", "Report"},
        {"Publish"},
    ]
    assert holders("s3:PutObject", "arn:aws:s3:::x-bucket/verified/1") == {"Verify"}
    assert {action for action, _ in roles["AgentRole"]} == {"bedrock:InvokeModel"}


def test_each_scopes_token_is_for_one_repository_and_no_more_than_its_job(world):
    thread = world.pull()
    name = world.stack.application.physical("TokensFunction")

    def ask(alias, repository=thread.project.name):
        return world.cloud.functions[name].invoke(
            {"forge": "github", "repository": repository}, function_arn(name) + alias
        )

    tokens = {alias: world.forge.tokens[ask(f":{alias}")["access"]["token"]] for alias in ("read", "comment", "write")}
    assert [token.permissions.get("contents") for token in tokens.values()] == ["read", None, "write"]
    assert set(tokens["read"].permissions.values()) == {"read"}
    assert {token.repository for token in tokens.values()} == {thread.project.name}
    assert (ask("")["outcome"], ask(":write", "stranger/x")["outcome"]) == ("infra", "denied")


def test_an_upload_is_limited_to_one_key_and_a_size(world):
    thread = world.pull(FOR_AGENT)
    thread.ask()
    (manifest,) = (
        json.loads(data) for key, data in world.objects(f"agent/{thread.project.id}/").items() if "manifest" in key
    )
    policy = json.loads(base64.b64decode(manifest["uploads"]["candidate.bundle"]["fields"]["policy"]))
    assert ["content-length-range", 1, 64 * 2**20] in policy["conditions"]
    assert {"key": f"agent/{thread.project.id}/{thread.run}/1/candidate.bundle"} in policy["conditions"]
