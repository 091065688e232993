"""What the operator has decided, whatever a repository's own settings say."""

from fnmatch import fnmatchcase

from pydantic import BaseModel, ConfigDict, field_validator


class Policy(BaseModel):
    """By default no repository is served and no model is asked. The limits default as template.yaml's do."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, defer_build=True)

    allowed_repositories: str = ""
    # The name that commands start with. It is empty where no bot listens, so that no comment says to ask one.
    handle: str = ""
    has_agent: bool = False
    max_repository_megabytes: int = 5_000
    max_fetch_seconds: int = 600
    max_tasks: int = 5
    max_daily_model_runs: int = 50

    @field_validator("handle")
    @classmethod
    def _bare_name(cls, handle: str) -> str:
        return handle.removeprefix("@").removesuffix("[bot]")

    def allows(self, forge: str, repository: str) -> bool:
        """An entry with no `FORGE:` in front is a GitHub repository: the same name on two forges is two owners."""
        entries = self.allowed_repositories.lower().replace(",", " ").split()
        patterns = (entry if ":" in entry else f"github:{entry}" for entry in entries)
        return any(fnmatchcase(f"{forge}:{repository.lower()}", pattern) for pattern in patterns)
