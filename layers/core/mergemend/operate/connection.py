"""Finding a stack that is deployed on AWS, with the operator's own credentials."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from mergemend.operate.stack import Stack
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code


@contextmanager
def connected(name: str) -> Iterator[Stack]:
    """Any failure of AWS inside the block becomes one line."""
    try:
        client = cache(boto3.Session(region_name=os.environ.get("AWS_REGION") or None).client)
        (found,) = client("cloudformation").describe_stacks(StackName=name)["Stacks"]
        outputs = {each["OutputKey"]: each["OutputValue"] for each in found.get("Outputs", [])}
        if "StateMachine" not in outputs:
            raise Stop(Outcome.USAGE, f"{code(name)} is not a finished mergemend stack ({found['StackStatus']}).")
        parameters = {each["ParameterKey"]: each["ParameterValue"] for each in found["Parameters"]}
        yield Stack(client, outputs, parameters)
    except ClientError as error:
        if error.operation_name == "DescribeStacks" and error.response["Error"]["Code"] == "ValidationError":
            reason = f"There is no stack {code(name)}. Check `AWS_REGION`, or run `make deploy`."
            raise Stop(Outcome.USAGE, reason) from None
        raise Stop(Outcome.INFRA, f"AWS refused: {error}") from None
    except BotoCoreError as error:
        raise Stop(Outcome.INFRA, f"AWS could not be used. Check `AWS_PROFILE` and `AWS_REGION`. {error}") from None
