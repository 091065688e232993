"""`make deploy` and `make destroy`, with moto for AWS, and scripts that only take notes for Docker and SAM."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from mergemend.local.application import ROOT

pytestmark = pytest.mark.hosts("aws")


@pytest.fixture
def make(world, tmp_path):
    for name in ("docker", "sam"):
        note = f'printf "%s\\0" {name} "$@" >> {tmp_path}/calls; echo >> {tmp_path}/calls'
        (tmp_path / name).write_text(f'#!/bin/sh\n{note}\n[ "$2" != inspect ] || echo sha256:abc\n')
        (tmp_path / name).chmod(0o755)

    def run(target, typed="", **variables):
        (tmp_path / "calls").write_text("")
        environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "STACK": "mine"} | variables
        done = subprocess.run(
            [sys.executable, "deploy/stack.py", target],
            cwd=ROOT,
            env=environment,
            input=typed,
            capture_output=True,
            text=True,
        )
        return done, [line.split("\0")[:-1] for line in (tmp_path / "calls").read_text().splitlines()]

    return run


def test_deploy_update_and_destroy(world, make):
    done, calls = make("deploy", ALLOW="acme/*, b/c", PARAMETERS=shlex.join(['AgentCommand=agent -p "go on"']))
    steps = ["sam build", "docker build", "docker image", "docker login", "docker tag", "docker push", "sam deploy"]
    assert (done.returncode, [" ".join(call[:2]) for call in calls]) == (0, steps)
    assert calls[-1][-3:] == [
        'AllowedRepositories="acme/*, b/c"',
        'AgentCommand="agent -p \\"go on\\""',
        f'AgentImage="{calls[-2][2]}"',
    ]

    aws = world.cloud.client
    manifest = json.dumps({"mediaType": "application/vnd.oci.image.manifest.v1+json", "layers": []})
    aws("ecr").put_image(repositoryName="mine-agent", imageTag="abc", imageManifest=manifest)
    template = {
        "Resources": {"B": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "mine"}}},
        "Outputs": {"Bucket": {"Value": "mine"}},
    }
    aws("cloudformation").create_stack(StackName="mine", TemplateBody=json.dumps(template))
    aws("s3").put_object(Bucket="mine", Key="artifact", Body=b"x")
    done, calls = make("deploy")
    assert (done.returncode, [call[1] for call in calls]) == (0, ["build", "build", "image", "deploy"])

    assert make("destroy", "other\n")[1] == []
    assert make("destroy", "mine\n")[1][0][:2] == ["sam", "delete"]
    assert "Contents" not in aws("s3").list_objects_v2(Bucket="mine")
    assert "mine-agent" not in str(aws("ecr").describe_repositories())


@pytest.mark.parametrize(
    ("variables", "said"),
    [({}, "ALLOW="), ({"MODEL": "gpt"}, "not a valid Model"), ({"PARAMETERS": "Modle=x"}, "no 'Modle'")],
)
def test_a_mistake_is_named_before_anything_is_built(make, variables, said):
    done, calls = make("deploy", STACK="new", **variables)
    assert (done.returncode, calls, said in done.stderr) == (1, [], True)
