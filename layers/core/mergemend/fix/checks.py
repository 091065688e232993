"""A repository's own setup and checks. They run a model's code, so they get a copy and next to no environment."""

from dataclasses import dataclass

from mergemend.agent import process
from mergemend.agent.briefs import block
from mergemend.agent.session import Session
from mergemend.agent.workspace import Workspace
from mergemend.outcomes import Outcome, Stop
from mergemend.settings import FixSettings
from mergemend.text.markdown import fenced
from mergemend.text.plain import code

# What a shell answers when it cannot find or cannot run a program.
_COULD_NOT_START = (126, 127)


@dataclass(frozen=True)
class Checked:
    command: str
    status: int | None
    output: str

    @property
    def report(self) -> str:
        ending = "ran out of time" if self.status is None else f"exited with status {self.status}"
        return block(f"{code(self.command)} {ending}", self.output)


class Checks:
    def __init__(self, workspace: Workspace, settings: FixSettings, session: Session) -> None:
        self.workspace = workspace
        self.session = session
        self.settings = settings
        self.commands = settings.checks if session.config.allows_checks else ()

    def set_up(self) -> None:
        """Run the setup command once, on the untouched base. Every round starts from a copy of what it left."""
        if self.session.config.allows_checks and self.settings.setup:
            ended = self._run(self.settings.setup)
            if ended.status != 0:
                reason = f"The setup command {code(ended.command)} failed on the untouched base."
                raise Stop(Outcome.NEEDS_HUMAN, f"{reason}\n\n{fenced(ended.output)}")
        self.workspace.save()

    def run_on(self, tree: str) -> list[Checked]:
        if not self.commands:
            return []
        self.workspace.restore()
        self.workspace.stage(tree)
        return [self._run(command) for command in self.commands]

    def _run(self, command: str) -> Checked:
        session = self.session
        workspace = self.workspace
        seconds = min(self.settings.check_seconds, session.seconds_left())
        environment = process.scrubbed_environment(workspace.home) | {"CI": "true"}
        ended = process.run(["sh", "-c", command], workspace.work, environment, seconds)
        checked = Checked(command, ended.status, session.redacted(ended.output))
        session.record("check", "ended", checked)
        if ended.status in _COULD_NOT_START:
            reason = f"{code(command)} could not start. Is its toolchain in the agent's image?"
            raise Stop(Outcome.NEEDS_HUMAN, f"{reason}\n\n{fenced(checked.output)}")
        return checked
