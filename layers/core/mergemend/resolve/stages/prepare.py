"""Refuse early what could not be pushed, pin the two commits, and find out from git whether they conflict."""

from dataclasses import replace

from mergemend.chain import preparing
from mergemend.chain.environment import Agent
from mergemend.chain.run import Run, Signing
from mergemend.chain.tokens import full_forge_for
from mergemend.discussion.rendering import Document
from mergemend.forges.address import link
from mergemend.forges.models import ForgeError, Project, PullRequest
from mergemend.forges.protocol import FullForge
from mergemend.git import fetch, history
from mergemend.git.merge_tree import Automatic, ancestors_of, automatic_merge, require_few_conflicts
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome, Stop
from mergemend.resolve.stages import moved_base
from mergemend.settings import Settings
from mergemend.task import Task
from mergemend.text.lines import readable
from mergemend.text.plain import code


def run_stage(run: Run) -> None:
    if run.next == "recheck":
        moved_base.look(run)
        return
    try:
        _prepare(run)
    except Stop as stop:
        if not run.commit or stop.outcome not in (Outcome.INFRA, Outcome.UNSUPPORTED):
            raise
        run.end(stop.outcome, stop.reason, then="keep")


def _prepare(run: Run) -> None:
    request = run.request
    forge = full_forge_for(request)
    project = forge.project()
    settings = _settings(run, forge, project)
    pull = preparing.open_pull_request(forge, request.number)
    signing, refusal = _assess(run, forge, project, pull, settings)
    with preparing.connected(forge, project) as repository:
        before = run.pinned
        outdated = before.head if before and run.commit else None
        fetched, base = preparing.fetch_pull_request(forge, repository, pull, outdated)
        if run.commit and repository.reaches(fetched.head, run.commit):
            raise Stop(Outcome.PUSHED, "The merge was pushed, and the branch has moved on since.")
        if fetched.base_branch != pull.base_branch:
            signing, refusal = _assess(run, forge, project, fetched, settings)
        automatic = _conflicted(repository, fetched, base, moved=before is not None)
        run.pinned = preparing.pin(forge, fetched, base).model_copy(
            update={"signing": signing, "push_refusal": refusal}
        )
        if fetched.is_fork and not request.dry_run and not run.commits.may_push_workflows:
            run.warning = _workflow_warning(repository, fetched.head, automatic.tree)
        names = fetched.head_branch, fetched.base_branch
        task = Task(fetched.head, base, *names, settings, pull.number, request.guidance, fetched.title, fetched.body)
        preparing.hand_on(
            run, repository, replace(task, discussion="" if before else _discussion(run, forge, automatic))
        )
    run.next = "rules"


def _settings(run: Run, forge: FullForge, project: Project) -> Settings:
    if run.is_writer:
        return preparing.settings_of(forge, project)
    try:
        settings = preparing.settings_of(forge, project)
    except Stop as stop:
        if stop.outcome is not Outcome.UNSUPPORTED:
            raise
        settings = Settings()
    if settings.resolve.authors == "no":
        raise Stop(Outcome.DENIED, f"{code(run.request.requester or '')} has no write access to this repository.")
    run.model_allowed = settings.resolve.authors == "model"
    return settings


def _assess(run: Run, forge: FullForge, project: Project, pull: PullRequest, settings: Settings) -> tuple[Signing, str]:
    """How to sign, and why a push would be refused. Only a dry run gets past such a refusal."""
    if not pull.head_repository:
        raise Stop(Outcome.UNSUPPORTED, "The head's repository was deleted. Open a new pull request from a branch.")
    head_rules = forge.branch_rules(pull.head_repository, pull.head_branch)
    base_rules = forge.branch_rules(project.name, pull.base_branch)
    required = settings.commit.sign or head_rules.signatures or base_rules.signatures
    signing = preparing.signing_for(forge.access, required=required, is_fork=pull.is_fork)
    branch, base = code(pull.head_branch), code(pull.base_branch)
    copy = "Open the pull request from a copy of that branch"
    refusals = {
        pull.fork_refusal: bool(pull.fork_refusal),
        f"The head, {branch}, is the default branch, which mergemend never pushes to. {copy}": (
            not pull.is_fork and pull.head_branch == project.default_branch
        ),
        f"The head, {branch}, is a protected branch, which mergemend never pushes to. {copy}": head_rules.protected,
        f"{branch} must have a linear history, so it takes no merge commit. Rebase it": head_rules.linear_history,
        f"{code(pull.author)} stops updating a branch that someone else has committed to. {pull.rebase_command},"
        " or ask with `--force`": bool(pull.rebase_command) and not run.request.force,
        preparing.CANNOT_SIGN: signing is None,
    }
    refusal = next((f"{reason}." for reason, applies in refusals.items() if applies), "")
    if refusal and not run.request.dry_run:
        raise Stop(Outcome.UNSUPPORTED, f"{refusal} `/resolve --dry-run` still shows a resolution.")
    note = f"{base} requires a linear history, so merge this pull request with **Squash and merge**."
    if base_rules.linear_history and note not in run.notes:
        run.notes.append(note)
    return signing or "", refusal


def _conflicted(repository: Repository, pull: PullRequest, base: str, *, moved: bool) -> Automatic:
    """Git's automatic merge. Git alone looks at the content here, since this stage holds a token."""
    since = "The branches changed during the run. " if moved else ""
    if {pull.head, base} & set(ancestors_of(repository, pull.head, base)):
        raise Stop(Outcome.NO_CONFLICT, f"{since}The branch does not conflict with {code(pull.base_branch)}.")
    fetch.fetch_snapshots(repository, pull.head, base)
    automatic = automatic_merge(repository, pull.head, base)
    if automatic.clean:
        raise Stop(Outcome.NO_CONFLICT, f"{since}The branch merges cleanly with {code(pull.base_branch)}.")
    require_few_conflicts(automatic)
    return automatic


def _discussion(run: Run, forge: FullForge, automatic: Automatic) -> str:
    """Only a model reads it, and can do without it."""
    if not (run.model_allowed and Agent.read().has_agent):
        return ""
    try:
        document = Document(forge.context(run.request.number), link(forge.access, run.request.number))
    except ForgeError:
        return "The discussion could not be read."
    return document.about({readable(stage.path) for stage in automatic.stages})


def _workflow_warning(repository: Repository, head: str, tree: str) -> str:
    if not history.changed_paths(repository, head, tree, b".github/workflows"):
        return ""
    return (
        "The merge brings the base's changes to CI workflows into a fork, and mergemend's token may not push those"
        " there. It is resolving the conflicts anyway, and will say how to apply the result by hand."
    )
