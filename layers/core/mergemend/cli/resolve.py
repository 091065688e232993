"""`mergemend resolve` and `mergemend verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mergemend.cli import options, output
from mergemend.git.checkout import Checkout
from mergemend.git.process import require_git
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome, Stop


def resolve(
    base: Annotated[str | None, Argument(metavar="[BASE]", help="Leave it out in a stopped merge or rebase.")] = None,
    directory: options.Directory = Path(),
    head: Annotated[str | None, Option(metavar="REV", help="With --dry-run, what to merge into.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Add objects only: move no ref and touch no file.")] = False,
    model: options.Model = None,
    no_model: options.NoModel = False,
    agent_command: options.AgentCommand = None,
    evaluator_command: options.EvaluatorCommand = None,
    agent_env: options.AgentEnv = None,
    as_json: options.Json = False,
) -> None:
    """Merge BASE as `git merge` does, settle the conflicts, and verify the result."""
    from mergemend.agent.session import Session
    from mergemend.resolve.checkout.merging import resolve_merge
    from mergemend.resolve.checkout.stopped import resolve_stopped
    from mergemend.settings import Budget

    config = options.agent_config(model, no_model, agent_command, evaluator_command, agent_env)
    require_git()
    checkout = Checkout(directory)
    sessions: list[Session] = []

    def start_session(budget: Budget | None) -> Session:
        sessions.append(Session(config, budget))
        return sessions[-1]

    try:
        if base is not None:
            result = resolve_merge(checkout, base, head, start_session, output.progress, dry_run=dry_run)
        elif head:
            raise Stop(Outcome.USAGE, "`--head` needs a BASE.")
        else:
            result = resolve_stopped(checkout, start_session, output.progress, dry_run=dry_run)
    finally:
        output.keep_transcripts(session.transcript() for session in sessions if session.was_used)
    if dry_run and result.commit:
        result.commands.append(f"git merge --ff-only {result.commit}  # on the head, to apply it")
    output.finish(result, as_json)


def verify(
    merge: Annotated[str, Argument(metavar="MERGE", help="The merge commit.")],
    directory: options.Directory = Path(),
    head: Annotated[str | None, Option(metavar="REV", help="The expected first parent.")] = None,
    base: Annotated[str | None, Option(metavar="REV", help="The expected second parent.")] = None,
    as_json: options.Json = False,
) -> None:
    """Audit a merge commit, whoever made it: would mergemend push it?"""
    from mergemend.resolve.audit import audit
    from mergemend.resolve.checkout import settings_at
    from mergemend.settings import Settings

    require_git()
    checkout = Checkout(directory)
    commit = checkout.commit(merge)
    expected_head = None if head is None else checkout.commit(head)
    expected_base = None if base is None else checkout.commit(base)
    with Repository.scratch(checkout.lender) as repository:
        parents = repository.commit(commit).parents
        settings = Settings()
        if len(parents) == 2:
            if not all(map(checkout.find, parents)):
                raise Stop(
                    Outcome.UNSUPPORTED, "This clone is shallow and lacks a parent: run `git fetch --unshallow`."
                )
            head_parent, base_parent = parents
            checkout.fill_partial_clone(head_parent, commit)
            settings = settings_at(repository, base_parent)
        result = audit(repository, commit, expected_head, expected_base, settings)
    output.finish(result, as_json)
