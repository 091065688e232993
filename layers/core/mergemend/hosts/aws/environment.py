"""A function's settings, which template.yaml puts in `MERGEMEND_*` variables."""

import os

from mergemend.chain.policy import Policy

_PREFIX = "MERGEMEND_"


def setting(name: str) -> str:
    """A setting that the function cannot do without."""
    return os.environ[_PREFIX + name].strip()


def policy() -> Policy:
    """Each function is given only the part of the policy that its stages read."""
    variables = {field: _PREFIX + field.upper() for field in Policy.model_fields}
    return Policy.model_validate({field: os.environ[name] for field, name in variables.items() if name in os.environ})
