"""What `make deploy` and `make destroy` run. Their settings arrive as environment variables."""

import base64
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from mergemend.local.application import template


def run(*command: str, stdin: str | None = None, capture: bool = False) -> str:
    print("+", shlex.join(command), flush=True)
    done = subprocess.run(command, input=stdin, text=True, stdout=subprocess.PIPE if capture else None, check=False)
    if done.returncode:
        sys.exit(f"`{command[0]} {command[1]}` failed. Mend what it said above, and run this again.")
    return (done.stdout or "").strip()


def describe(aws: Any, name: str) -> Any:
    try:
        return aws.client("cloudformation").describe_stacks(StackName=name)["Stacks"][0]
    except ClientError as error:
        if error.response["Error"]["Code"] != "ValidationError":
            raise
        return None


def parameters(is_new: bool) -> dict[str, str]:
    """The parameters that were given, checked before anything is built. The others keep the stack's values."""
    declared = template()["Parameters"]
    given = {
        key: os.environ[name]
        for name, key in (("ALLOW", "AllowedRepositories"), ("MODEL", "Model"))
        if name in os.environ
    }
    for word in shlex.split(os.environ.get("PARAMETERS", "")):
        key, equals, value = word.partition("=")
        if not equals or key not in declared:
            sys.exit(f"PARAMETERS takes Name=value, and template.yaml has no {key!r}. It has: {', '.join(declared)}.")
        given[key] = value
    for key, value in given.items():
        rule = declared[key]
        fits_the_pattern = re.fullmatch(rule.get("AllowedPattern", "(?s).*"), value)
        is_a_choice = "AllowedValues" not in rule or value in rule["AllowedValues"]
        if not (fits_the_pattern and is_a_choice):
            sys.exit(f"{value!r} is not a valid {key}. {rule['Description']}")
    if is_new and not given.get("AllowedRepositories"):
        sys.exit('Say which repositories to serve: make deploy ALLOW="OWNER/*"')
    return given


def push_image(aws: Any, repository: str) -> str:
    """The image is tagged with its own id, so that a tag never changes and an unchanged image is not pushed again."""
    ecr = aws.client("ecr")
    try:
        uri = ecr.describe_repositories(repositoryNames=[repository])["repositories"][0]["repositoryUri"]
    except ecr.exceptions.RepositoryNotFoundException:
        options = {"imageTagMutability": "IMMUTABLE", "imageScanningConfiguration": {"scanOnPush": True}}
        uri = ecr.create_repository(repositoryName=repository, **options)["repository"]["repositoryUri"]
    dockerfile = os.environ.get("DOCKERFILE", "functions/agent/Dockerfile")
    run("docker", "build", "--platform", "linux/amd64", "--provenance=false", "-f", dockerfile, "-t", repository, ".")
    image_id = run("docker", "image", "inspect", "--format", "{{.Id}}", repository, capture=True)
    tag = image_id.removeprefix("sha256:")[:24]
    if not ecr.batch_get_image(repositoryName=repository, imageIds=[{"imageTag": tag}])["images"]:
        login = ecr.get_authorization_token()["authorizationData"][0]["authorizationToken"]
        user, _, password = base64.b64decode(login).decode().partition(":")
        run("docker", "login", "--username", user, "--password-stdin", uri.partition("/")[0], stdin=password)
        run("docker", "tag", repository, f"{uri}:{tag}")
        run("docker", "push", f"{uri}:{tag}")
    return f"{uri}:{tag}"


def deploy(aws: Any, name: str) -> None:
    found = describe(aws, name)
    if found and found["StackStatus"] == "ROLLBACK_COMPLETE":
        sys.exit("The first deployment failed, and CloudFormation cannot update it. Run `make destroy` first.")
    given = parameters(is_new=not found or found["StackStatus"] == "REVIEW_IN_PROGRESS")
    if not shutil.which("docker"):
        sys.exit("Docker is needed, to build the layers and the agent's image.")
    run("sam", "build", "--use-container")
    given["AgentImage"] = push_image(aws, f"{name}-agent")
    overrides = (f'{key}="' + value.replace('"', '\\"') + '"' for key, value in given.items())
    run(
        *("sam", "deploy", "--stack-name", name, "--region", aws.region_name, "--resolve-s3", "--s3-prefix", name),
        *("--capabilities", "CAPABILITY_IAM", "--no-confirm-changeset", "--no-fail-on-empty-changeset"),
        *("--parameter-overrides", *overrides),
    )
    step = "doctor" if found else "setup --org YOUR-ORG"
    print(f"Deployed. Next: .venv/bin/mergemend {step} --stack {name}")


def destroy(aws: Any, name: str) -> None:
    question = f"This deletes {name} in {aws.region_name}, with its artifacts, secrets and images. Type its name: "
    if input(question).strip() != name:
        sys.exit("Nothing was deleted.")
    if found := describe(aws, name):
        for bucket in (each["OutputValue"] for each in found.get("Outputs", []) if each["OutputKey"] == "Bucket"):
            aws.resource("s3").Bucket(bucket).objects.all().delete()
        run("sam", "delete", "--stack-name", name, "--region", aws.region_name, "--no-prompts")
    ecr = aws.client("ecr")
    with suppress(ecr.exceptions.RepositoryNotFoundException):
        ecr.delete_repository(repositoryName=f"{name}-agent", force=True)
    print("Deleted. The GitHub App is still yours to delete, in its settings.")


def main() -> None:
    name = os.environ.get("STACK", "mergemend")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        sys.exit("STACK takes lower-case letters, digits and hyphens, because it also names an ECR repository.")
    os.environ.setdefault("SAM_CLI_TELEMETRY", "0")
    try:
        aws = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
        {"deploy": deploy, "destroy": destroy}[sys.argv[1]](aws, name)
    except (BotoCoreError, ClientError) as error:
        sys.exit(f"AWS could not be used. Check AWS_PROFILE and AWS_REGION. {error}")
    except (EOFError, KeyboardInterrupt):
        sys.exit("Stopped.")


if __name__ == "__main__":
    main()
