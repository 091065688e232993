"""What a forge tells mergemend, with no platform's names in it."""

from dataclasses import dataclass, field
from typing import Literal

from mergemend.outcomes import Outcome, Stop

ForgeKind = Literal["github", "gitlab", "aone"]
Scope = Literal["read", "comment", "write"]


class ForgeError(Stop):
    """The forge gave no usable answer. `status` is None when it gave none at all."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(Outcome.INFRA, reason)
        self.status = status

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status >= 500


@dataclass(frozen=True)
class Access:
    """A token for one repository, and who it acts as. It lives in a function's memory, and never in a run's state."""

    forge: ForgeKind
    url: str
    repository: str
    token: str = field(repr=False)
    login: str = ""
    name: str = ""
    email: str = ""
    is_app: bool = False
    # Whether a push may change a CI workflow: in a fork, and in the repository itself.
    forks_take_workflows: bool = False
    takes_workflows: bool = False
    has_signing_key: bool = False
    # These two are filled in for the `write` scope alone.
    fork_token: str = field(default="", repr=False)
    signing_key: str = field(default="", repr=False)


@dataclass(frozen=True)
class Project:
    """A repository as the forge describes it."""

    id: str
    name: str
    default_branch: str
    megabytes: int = 0
    archived: bool = False


@dataclass(frozen=True)
class PullRequest:
    number: int
    title: str
    body: str
    author: str
    state: Literal["open", "closed", "merged"]
    base_branch: str
    head_branch: str
    head: str
    head_repository: str | None  # None once it is deleted
    url: str = ""
    draft: bool = False
    is_fork: bool = False
    fork_refusal: str = ""  # why a fork takes no push from mergemend, with the remedy
    auto_merge: bool = False
    rebase_command: str = ""  # how to have the bot that owns it update it


@dataclass(frozen=True)
class BranchRules:
    protected: bool = False
    signatures: bool = False
    linear_history: bool = False


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    author: str
    is_open: bool
    url: str
    editors: tuple[str, ...] = ()  # where someone without write access can edit another's issue


@dataclass(frozen=True)
class NewPullRequest:
    """A pull request that mergemend opens."""

    head_branch: str
    base_branch: str
    title: str
    body: str
    draft: bool
