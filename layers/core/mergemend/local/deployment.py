"""The stack of template.yaml, made in the embedded cloud."""

import contextlib
import json
import secrets
from collections.abc import Mapping
from typing import Any

from mergemend.chain.artifacts import TRANSCRIPT
from mergemend.local.application import ACCOUNT, FUNCTION, Application, function_arn
from mergemend.local.cloud import Cloud
from mergemend.local.functions import Function
from mergemend.local.runtime import FunctionError
from mergemend.local.tasks import Tasks
from mergemend.operate.stack import Stack


class Deployment(Stack):
    def __init__(
        self,
        cloud: Cloud,
        name: str,
        parameters: Mapping[str, object],
        task_variables: Mapping[str, str],
    ) -> None:
        """`task_variables` stand for what ECS gives a task besides the template: its role and its secret."""
        self.cloud = cloud
        self.application = application = Application(name, parameters)
        self.task_variables = dict(task_variables)
        definition = application.definition()
        self.tasks = Tasks(cloud, self._task_environment, definition["States"]["Agent"]["TimeoutSeconds"])
        for_tasks = self.tasks.runtime()
        self._make_storage()
        for logical in application.of_type(FUNCTION):
            function = Function(cloud.runtime("functions"), application.function(logical))
            cloud.functions[application.physical(logical)] = function
        self._make_state_machine(definition)
        if for_tasks:
            for_tasks.connect().close()
        outputs = {key: application.resolve({"Ref": key}) for key in ("StateMachine", "Bucket", "Table")}
        outputs["WebhookUrl"] = f"{cloud.server.url}/_api/{application.physical('WebhookFunction')}/webhook/github"
        outputs["GitLabWebhookUrl"] = outputs["WebhookUrl"].removesuffix("github") + "gitlab"
        super().__init__(cloud.client, outputs | application.created, application.parameters)

    def _make_storage(self) -> None:
        application, client = self.application, self.cloud.client
        client("s3").create_bucket(Bucket=application.physical("Bucket"))
        table = application.properties("Table")
        del table["TimeToLiveSpecification"]
        client("dynamodb").create_table(TableName=application.physical("Table"), **table)
        for logical in application.of_type("AWS::SecretsManager::Secret"):
            wanted = application.properties(logical)["GenerateSecretString"]
            value = secrets.token_hex(24)
            if "GenerateStringKey" in wanted:
                value = json.dumps(json.loads(wanted["SecretStringTemplate"]) | {wanted["GenerateStringKey"]: value})
            made = client("secretsmanager").create_secret(Name=application.physical(logical), SecretString=value)
            application.created[logical] = made["ARN"]

    def _make_state_machine(self, definition: dict[str, Any]) -> None:
        application = self.application
        stand_in = application.physical("AgentTask")
        definition["States"]["Agent"]["Resource"] = function_arn(stand_in)
        self.cloud.functions[stand_in] = self.tasks
        self.cloud.client("stepfunctions").create_state_machine(
            name=application.physical("StateMachine"),
            definition=json.dumps(definition),
            roleArn=f"arn:aws:iam::{ACCOUNT}:role/{application.physical('StateMachine')}",
        )

    def _task_environment(self) -> dict[str, str]:
        (container,) = self.application.properties("AgentTask")["ContainerDefinitions"]
        declared = {each["Name"]: each["Value"] for each in container["Environment"] if each["Value"]}
        return self.task_variables | declared

    def transcripts(self) -> list[bytes]:
        """The bucket is in memory, so these have to be taken out of it to outlive the run."""
        s3, bucket = self.client("s3"), self.outputs["Bucket"]
        keys = (each["Key"] for each in s3.list_objects_v2(Bucket=bucket, Prefix="agent/").get("Contents", []))
        return [s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys if key.endswith(TRANSCRIPT.name)]

    def ended(self, execution: Mapping[str, Any]) -> None:
        """Do what ECS and the template's EventBridge rule do when an execution ends."""
        self.tasks.stop(execution["name"])
        rule = self.application.properties("AbruptEndings")
        if execution["status"] not in rule["EventPattern"]["detail"]["status"]:
            return
        detail = {key: execution.get(key) for key in ("name", "status", "input", "error", "cause")}
        detail["startDate"] = int(execution["startDate"].timestamp() * 1000)
        event = {"detail-type": rule["EventPattern"]["detail-type"][0], "detail": detail}
        for target in rule["Targets"]:
            with contextlib.suppress(FunctionError):
                self.cloud.functions[target["Arn"].rpartition(":")[2]].invoke(event, target["Arn"])
