"""Putting the embedded pieces together: a deployment, with a GitHub App on the embedded forge."""

import json
import shlex
from collections.abc import Mapping
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from mergemend.agent.config import AgentConfig
from mergemend.forges.github.credentials import APP_PERMISSIONS
from mergemend.local.deployment import Deployment
from mergemend.local.forge.github import GitHubServer
from mergemend.local.forge.state import App


@cache
def key_pair() -> tuple[str, bytes]:
    key, pem = rsa.generate_private_key(65_537, 2_048), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    return private.decode(), key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)


def install_app(forge: GitHubServer, deployment: Deployment) -> App:
    private, public = key_pair()
    app = forge.add_app("mergemend", public, dict(APP_PERMISSIONS))
    app.webhook_url = deployment.outputs["WebhookUrl"]
    deployment.store_secret("ForgeSecret", json.dumps({"github": {"app_id": app.id, "private_key": private}}))
    return app


def agent_parameters(config: AgentConfig) -> dict[str, object]:
    return {
        "Model": config.model,
        "EvaluatorModel": config.evaluator_model,
        "AgentCommand": shlex.join(config.command),
        "EvaluatorCommand": shlex.join(config.evaluator_command),
        "AgentEnv": ",".join(config.passed_names),
        "AllowChecks": str(config.allows_checks).lower(),
        "ContextTokens": config.context_tokens,
        "MaxRequests": config.budget.requests,
        "MaxTokens": config.budget.tokens,
        "MaxSeconds": config.budget.seconds,
    }


def task_variables(config: AgentConfig, environment: Mapping[str, str]) -> dict[str, str]:
    """The part of the user's environment that the chosen model, and `--agent-env`, need. No forge token is in it."""
    providers = {name.partition(":")[0].lower() for name in (config.model, config.evaluator_model)}
    prefixes = (*["OPENAI_"] * ("openai" in providers), *["AWS_", "HOME"] * ("bedrock" in providers))
    return {
        name: value for name, value in environment.items() if name.startswith(prefixes) or name in config.passed_names
    }
