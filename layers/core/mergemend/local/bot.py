"""What makes a deployment a bot: a GitHub App on the embedded forge, and an agent's parameters."""

import shlex
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from mergemend.agent.config import AgentConfig
from mergemend.forges.github.credentials import APP_PERMISSIONS
from mergemend.local.forge.github import GitHubServer
from mergemend.local.forge.state import App


@cache
def key_pair() -> tuple[str, bytes]:
    key = rsa.generate_private_key(65_537, 2_048)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    return private.decode(), key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)


def add_app(forge: GitHubServer) -> tuple[App, dict[str, object]]:
    """A new App, and what the forge secret holds of it."""
    private, public = key_pair()
    app = forge.add_app("mergemend", public, dict(APP_PERMISSIONS))
    return app, {"app_id": app.id, "private_key": private}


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
