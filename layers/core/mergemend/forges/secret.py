"""The forge secret, as the operator stores it. Only the tokens function, `setup` and `doctor` read it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mergemend.outcomes import Outcome, Stop


class _SecretPart(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True, frozen=True)


class Signer(_SecretPart):
    """A machine user's SSH key. The forge verifies a commit only if its committer owns the key."""

    key: str = Field(repr=False)
    name: str = ""
    email: str = ""


class GitHubSecret(_SecretPart):
    app_id: str = ""
    private_key: str = Field(default="", repr=False)
    token: str = Field(default="", repr=False)
    fork_token: str = Field(default="", repr=False)
    signer: Signer | None = None

    @property
    def is_set(self) -> bool:
        return bool(self.private_key if self.app_id else self.token)


class GitLabSecret(_SecretPart):
    token: str = Field(default="", repr=False)
    signer: Signer | None = None

    @property
    def is_set(self) -> bool:
        return bool(self.token)


class Secret(_SecretPart):
    version: Literal[1] = 1
    placeholder: str = Field(default="", exclude=True, repr=False)  # what CloudFormation generates
    github: GitHubSecret = GitHubSecret()
    gitlab: GitLabSecret = GitLabSecret()

    @classmethod
    def of_token(cls, forge: str, token: str) -> "Secret":
        """The secret that stands for a user's own token. Aone Code has none."""
        return cls.model_validate({forge: {"token": token}} if token else {})


def parse(text: str) -> Secret:
    try:
        return Secret.model_validate_json(text.removeprefix("\ufeff"))
    except ValidationError as error:
        # Neither the value nor an unknown key is repeated: either could be the secret itself.
        kinds = ", ".join(sorted({problem["type"] for problem in error.errors()}))
        reason = f"The forge secret is not in the form that docs/deploying.md gives ({kinds})."
        raise Stop(Outcome.INFRA, reason) from None
