"""The two hosts, behind the few calls that a scenario needs. Settings have the names of the stack's parameters."""

import json
import os
import shlex
import threading
import uuid
from contextlib import closing
from itertools import count

import urllib3
from werkzeug import Response

from mergemend.agent.config import AgentConfig
from mergemend.chain import command, request
from mergemend.chain.policy import Policy
from mergemend.chain.run import Crash
from mergemend.chain.states import State
from mergemend.forges import credentials, secret
from mergemend.forges.github import webhook as github_webhook
from mergemend.forges.gitlab import webhook as gitlab_webhook
from mergemend.hosts.process.host import ProcessHost
from mergemend.hosts.process.steps import Stepped
from mergemend.hosts.process.worker import Worker
from support.tap import Hooks, Tap
from support.world import World

# It is in the environment of the process that starts a host, as a user's own token would be.
PLANTED = {"GITHUB_TOKEN": "planted-in-the-parent-0123456789"}


def crashed_function():
    error = json.dumps({"errorType": "Crashed", "errorMessage": "injected"})
    return Response(error, headers={"X-Amz-Function-Error": "Unhandled"})


class AwsWorld(World):
    """The embedded stack, which runs the ASL file."""

    is_aws = True

    def __init__(self, folder, model):
        from mergemend.local.cloud import Cloud

        # The cloud copies the environment once, so a token that is planted later would test nothing.
        os.environ.update(PLANTED)
        self.cloud = Cloud(folder / "functions.log")
        self.aws, self._stacks = Tap(self.cloud.server), count()
        super().__init__(folder, model)
        self._usual_stack = self.stack
        for name in PLANTED:
            del os.environ[name], self.cloud.user_environment[name]

    def close(self):
        super().close()
        self.cloud.close()

    def reset(self):
        self.stack = self._usual_stack
        self.aws.reset()
        super().reset()

    def _deploy(self, parameters, forge_secret):
        from mergemend.local.deployment import Deployment

        variables = self.model.environment | dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "task-role")
        self.stack = Deployment(self.cloud, f"test{next(self._stacks)}", parameters, variables)
        self.stack.store_secret("ForgeSecret", forge_secret)
        self.app.webhook_url = self.stack.outputs["WebhookUrl"]

    @property
    def parameters(self):
        return self.stack.application.parameters

    @staticmethod
    def _invocation(state):
        return "agenttask/invocations" if state == "agent" else f"function/invocations.* state={state}\\b"

    def before(self, state, action, **how):
        return self.aws.before(self._invocation(state), action, **how)

    def after(self, state, action, **how):
        return self.aws.after(self._invocation(state), action, **how)

    def crash(self):
        return crashed_function()

    @property
    def agent_runs(self):
        return self.aws.count(self._invocation("agent"))

    def webhook_secret(self, kind):
        return self.stack.secret("GitLabWebhookSecret" if kind == "gitlab" else "WebhookSecret")

    def post_webhook(self, kind, body, headers):
        url = self.stack.outputs["GitLabWebhookUrl" if kind == "gitlab" else "WebhookUrl"]
        return urllib3.request("POST", url, body=body, headers=headers, timeout=60)

    def receive(self, kind, body, headers):
        return self.post_webhook(kind, body, headers).json()["run"]

    def start(self, given):
        return self.stack.start(given)

    def follow(self, name, pause=0.2):
        execution = self.stack.follow(name, longest_pause=pause)
        # moto's `States.ALL` catches this, and AWS's does not.
        assert "States.Runtime" not in str(execution.history)
        return execution

    def recorded(self, execution):
        """What the host wrote down of a run, besides its artifacts."""
        return str(execution.history).encode() + (self.folder / "functions.log").read_bytes()

    def held_leases(self, run):
        items = self.stack.client("dynamodb").scan(TableName=self.stack.outputs["Table"])["Items"]
        return [item["id"]["S"] for item in items if item.get("holder", {}).get("S") == run]

    def objects(self, prefix=""):
        s3, bucket = self.stack.client("s3"), self.stack.outputs["Bucket"]
        keys = [each["Key"] for each in s3.list_objects_v2(Bucket=bucket, Prefix=prefix).get("Contents", [])]
        return {key: s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}

    def put_object(self, key, content):
        """With no content, the object is deleted."""
        s3, where = self.stack.client("s3"), {"Bucket": self.stack.outputs["Bucket"], "Key": key}
        if content is None:
            s3.delete_object(**where)
        else:
            s3.put_object(**where, Body=content)


class _WatchedHost(ProcessHost):
    """A host whose tries at each state a test can count, precede, follow and crash."""

    def __init__(self, world):
        super().__init__(Policy(), AgentConfig(), world.access)
        self._world, self._agent_workers = world, {}

    def _run_agent(self, job, variables):
        """A worker serves many scenarios, to spare its imports. `tests/cli/test_run.py` has the real thing."""
        key = tuple(variables.items())
        if key not in self._agent_workers:
            self._agent_workers[key] = Worker(variables, job.run.command, job.state)
        stepped = self._agent_workers[key].take(job)
        if isinstance(stepped.result, Crash):
            self._agent_workers.pop(key).close()
        return stepped

    def close(self):
        for worker in self._agent_workers.values():
            worker.close()
        super().close()

    def serve(self, run, state):
        hooks = self._world.hooks
        hooks.seen.append(state)
        self._world.written.append(run.model_dump_json())
        if crash := hooks.fire(state, after=False):
            return crash
        stepped = super().serve(run, state)
        return hooks.fire(state, after=True) or stepped


class ProcessWorld(World):
    """The process host. A run that was started is taken through its states when it is followed."""

    is_aws = False

    def __init__(self, folder, model):
        self.hooks, self.written = Hooks(Stepped), []
        self._host, self._inputs = _WatchedHost(self), {}
        super().__init__(folder, model)
        self._usual = self.parameters, self._secret

    def close(self):
        super().close()
        self._host.close()

    def reset(self):
        self.parameters, self._secret = self._usual
        self.hooks.reset()
        self.written.clear()
        super().reset()

    def _deploy(self, parameters, forge_secret):
        self.parameters, self._secret = parameters, forge_secret

    def access(self, asked, scope):
        url = self.forges[asked.forge].url
        return credentials.issue(asked.forge, url, secret.parse(self._secret), asked.repository, scope)

    def before(self, state, action, **how):
        return self.hooks.before(f"^{State(state)}$", action, **how)

    def after(self, state, action, **how):
        return self.hooks.after(f"^{State(state)}$", action, **how)

    def crash(self):
        return Stepped(result=Crash(Error="Crashed", Cause="injected"))

    @property
    def agent_runs(self):
        return self.hooks.count("^agent$")

    def webhook_secret(self, kind):
        return "no webhook is sent to this host"

    def receive(self, kind, body, headers):
        reader = gitlab_webhook if kind == "gitlab" else github_webhook
        comment = reader.read({name.lower(): value for name, value in headers.items()}, body)
        asked = request.from_comment(comment, command.read(comment.body, self._policy().handle))
        name = f"{kind}-{comment.repository_id}-{comment.number}-{comment.comment_id}"
        self._inputs[name] = asked.model_dump(mode="json")
        return name

    def start(self, given):
        name = f"cli-{uuid.uuid4()}"
        self._inputs[name] = given
        return name

    def follow(self, name, pause=None):
        if threading.current_thread() is not threading.main_thread():
            with closing(_WatchedHost(self)) as host:
                return self._run(host, name)
        return self._run(self._host, name)

    def _run(self, host, name):
        host.policy, host.agent = self._policy(), self._agent()
        return host.run(name, self._inputs.pop(name), lambda _state: None, self.written.append)

    def _policy(self):
        return Policy(
            allowed_repositories=self.parameters["AllowedRepositories"],
            handle=self.parameters.get("Handle", "mergemend"),
            has_agent=self._agent().enabled,
        )

    def _agent(self):
        given = self.parameters
        return AgentConfig(
            model=given.get("Model", ""),
            command=tuple(shlex.split(given.get("AgentCommand", ""))),
            evaluator_command=tuple(shlex.split(given.get("EvaluatorCommand", ""))),
            allows_checks=given.get("AllowChecks") == "true",
        )

    def kill_the_parser(self):
        self._host._parser._process.kill()

    def recorded(self, _execution):
        return "\n".join(self.written).encode()

    def held_leases(self, _run):
        return []

    def objects(self, prefix=""):
        root = self._host.artifacts
        files = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
        return {key: path.read_bytes() for key, path in files.items() if key.startswith(prefix)}

    def put_object(self, key, content):
        path = self._host.artifacts / key
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


WORLDS = {"process": ProcessWorld, "aws": AwsWorld}
