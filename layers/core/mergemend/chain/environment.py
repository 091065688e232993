"""A function's settings, which template.yaml puts in `MERGEMEND_*` variables."""

import os
from fnmatch import fnmatchcase
from typing import Self

from pydantic import BaseModel, ConfigDict

_PREFIX = "MERGEMEND_"


class Environment(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, defer_build=True)

    @classmethod
    def read(cls) -> Self:
        names = {field: _PREFIX + field.upper() for field in cls.model_fields}
        return cls.model_validate({field: os.environ[name] for field, name in names.items() if name in os.environ})


class AllowList(Environment):
    allowed_repositories: str

    def allows(self, forge: str, repository: str) -> bool:
        """An entry with no `FORGE:` in front is a GitHub repository: the same name on two forges is two owners."""
        entries = self.allowed_repositories.lower().replace(",", " ").split()
        patterns = (entry if ":" in entry else f"github:{entry}" for entry in entries)
        return any(fnmatchcase(f"{forge}:{repository.lower()}", pattern) for pattern in patterns)


class Agent(Environment):
    has_agent: bool


class Handle(Environment):
    handle: str

    @property
    def name(self) -> str:
        return self.handle.removeprefix("@").removesuffix("[bot]")
