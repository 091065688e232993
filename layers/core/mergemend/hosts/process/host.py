"""The loop that takes a run through its states. The stages that need a token run here, and the others in workers."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from mergemend.agent.config import AgentConfig
from mergemend.chain import endings
from mergemend.chain.artifacts import TRANSCRIPT, Verified
from mergemend.chain.policy import Policy
from mergemend.chain.request import Request
from mergemend.chain.run import Crash, Run
from mergemend.chain.states import TERMS, State
from mergemend.chain.store import Store
from mergemend.forges.clients import connect
from mergemend.forges.models import Access, Scope
from mergemend.hosts.execution import Execution, inline_of, result_of
from mergemend.hosts.process import environment
from mergemend.hosts.process.folder import Folder
from mergemend.hosts.process.steps import Job, Stepped, take
from mergemend.hosts.process.worker import Worker


class ProcessHost:
    """It takes one run at a time. Closing it ends its workers, and deletes its folder with every artifact."""

    def __init__(self, policy: Policy, agent: AgentConfig, access: Callable[[Request, Scope], Access]) -> None:
        self.policy = policy
        self.agent = agent
        self._access = access
        self._folder = tempfile.TemporaryDirectory(prefix="mergemend-", ignore_cleanup_errors=True)
        self.artifacts = Path(self._folder.name, "artifacts")
        self._parser: Worker | None = None

    def run(self, run_id: str, given: object, entered: Callable[[str], None], warn: Callable[[str], None]) -> Execution:
        run = Run(id=run_id, started=datetime.now(UTC), input=given)
        if run.command != "help":
            # Its imports run beside the fetch.
            self._parser_for(run)
        states = []
        state = State.AUTHORIZE
        while state is not State.DONE:
            states.append(state.label)
            entered(state.label)
            run, state = self._advance(run, state, warn)
        return self._summary(run, states)

    def _advance(self, run: Run, state: State, warn: Callable[[str], None]) -> tuple[Run, State]:
        """Try a state as often as its terms allow. If every try crashes, note that and go where they say."""
        pauses = list(TERMS[state].retries)
        while True:
            stepped = self.serve(run, state)
            for warning in stepped.warnings:
                warn(warning)
            if not isinstance(stepped.result, Crash):
                return stepped.result
            if not pauses:
                return run.model_copy(update={"crash": run.crash | {state: stepped.result}}), TERMS[state].after_crash
            warn(f"{state.label} failed, and will be tried again: {stepped.result.cause}")
            time.sleep(pauses.pop(0))

    def serve(self, run: Run, state: State) -> Stepped:
        """Make one try at a state, in the process that its terms call for."""
        terms = TERMS[state]
        job = Job(run=run, state=state, artifacts=self.artifacts, policy=self.policy)
        if state is State.AGENT:
            job.agent = self.agent
            variables = self._worker_environment() | environment.for_the_agent(self.agent, os.environ)
            return self._run_agent(job, variables)
        if terms.parses_content:
            return self._parser_for(run).take(job)
        if scope := terms.token:
            return take(job, lambda request: connect(self._access(request, scope)))
        return take(job)

    def transcripts(self) -> list[bytes]:
        return [path.read_bytes() for path in sorted(self.artifacts.rglob(TRANSCRIPT.name))]

    def close(self) -> None:
        if self._parser:
            self._parser.close()
        self._folder.cleanup()

    def _run_agent(self, job: Job, variables: dict[str, str]) -> Stepped:
        """The agent has the model's key, so it gets a process of its own, which verifies nothing."""
        with closing(Worker(variables, job.run.command, job.state)) as worker:
            return worker.take(job)

    def _parser_for(self, run: Run) -> Worker:
        """The worker of Rules and Verify, which is started again if it has died."""
        if self._parser and not self._parser.is_alive:
            self._parser.close()
            self._parser = None
        if not self._parser:
            self._parser = Worker(self._worker_environment(), run.command, State.VERIFY)
        return self._parser

    def _worker_environment(self) -> dict[str, str]:
        # What a killed worker leaves in its temporary folder is deleted with the host's.
        return environment.inherited(os.environ) | {"TMPDIR": self._folder.name}

    def _summary(self, run: Run, states: list[str]) -> Execution:
        verified = None
        if run.verification:
            verified = Store(Folder(self.artifacts), run, run.verification.attempt).find(Verified)
        has_failed = endings.has_failed(run)
        return Execution(
            status="FAILED" if has_failed else "SUCCEEDED",
            result=result_of(run, verified),
            seconds=(datetime.now(UTC) - run.started).total_seconds(),
            states=states,
            comments=list(run.comments),
            inline=inline_of(run, verified),
            cause=endings.cause(run) if has_failed else "",
        )
