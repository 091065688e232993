"""What is asked of the rules and the agent, with the commits pinned."""

from dataclasses import dataclass, field

from mergemend.settings import Settings


@dataclass(frozen=True)
class Task:
    head: str
    base: str
    head_name: str
    base_name: str
    settings: Settings = field(default_factory=Settings)
    number: int | None = None
    guidance: str = ""
    title: str = ""
    description: str = ""
    discussion: str = ""

    @property
    def parents(self) -> list[str]:
        """The parents of the commit that the task is to make: one if the head is the base, and otherwise both."""
        return list(dict.fromkeys([self.head, self.base]))
