"""AWS clients, made once for the life of a function."""

import os
from functools import cache
from typing import Any

import boto3
from aws_lambda_powertools.utilities.parameters import SecretsProvider
from botocore.config import Config


@cache
def client(service: str) -> Any:
    # The tokens function may be waiting out a rate limit, so an invocation gets longer than the default minute.
    config = Config(
        retries={"mode": "standard"},
        connect_timeout=5,
        read_timeout=200 if service == "lambda" else 60,
        signature_version="s3v4" if service == "s3" else None,
        # On AWS this gives a presigned URL the regional host name. The global one redirects while a bucket is new.
        s3={"addressing_style": "path" if os.environ.get("AWS_ENDPOINT_URL") else "virtual"},
    )
    return boto3.client(service, config=config)


def secret(arn: str) -> str:
    """A secret's value. It is cached for only a minute, so that a change soon takes effect."""
    return str(_secrets().get(arn, max_age=60))


@cache
def _secrets() -> SecretsProvider:
    return SecretsProvider(boto3_client=client("secretsmanager"))
