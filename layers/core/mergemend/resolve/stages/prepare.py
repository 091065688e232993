"""Refuse early what could not be pushed, pin the two commits, and find out from git whether they conflict."""

from dataclasses import replace

from mergemend.chain import inputs, preparing
from mergemend.chain.run import Run, Signing
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.discussion.rendering import Document
from mergemend.forges.address import link
from mergemend.forges.models import BranchRules, ForgeError, Project, PullRequest
from mergemend.forges.protocol import FullForge
from mergemend.git import fetch, history
from mergemend.git.merge_tree import Automatic, ancestors_of, automatic_merge, require_few_conflicts
from mergemend.git.repository import Repository
from mergemend.outcomes import Outcome, Stop
from mergemend.settings import Settings
from mergemend.text.lines import readable
from mergemend.text.plain import code


def prepare(run: Run, services: Services) -> State:
    try:
        _pin_and_save(run, services)
    except Stop as stop:
        # A replay that cannot start still has the last attempt's commit to offer.
        if not run.commit or stop.outcome not in (Outcome.INFRA, Outcome.UNSUPPORTED):
            raise
        run.end(stop.outcome, stop.reason)
        return State.KEEP
    return State.RULES


def _pin_and_save(run: Run, services: Services) -> None:
    request = run.request
    is_replay = run.pinned is not None
    forge = services.full_forge(request)
    project = forge.project()
    settings = _settings(run, forge, project)
    model_allowed = run.admission.is_writer or settings.resolve.authors == "model"
    pull = preparing.open_pull_request(forge, request.number)
    signing, refusal = _assess(run, forge, project, pull, settings)
    with preparing.connected(forge, project, services.policy) as repository:
        outdated_head = run.commits.head if run.commit else None
        fetched, base = preparing.fetch_pull_request(forge, repository, pull, outdated_head)
        if run.commit and repository.reaches(fetched.head, run.commit):
            raise Stop(Outcome.PUSHED, "The merge was pushed, and the branch has moved on since.")
        if fetched.base_branch != pull.base_branch:
            signing, refusal = _assess(run, forge, project, fetched, settings)
        automatic = _conflicted(repository, fetched, base, moved=is_replay)
        pinned = preparing.pin(forge, fetched, base)
        warning = ""
        if fetched.is_fork and not request.dry_run and not pinned.may_push_workflows:
            warning = _workflow_warning(repository, fetched.head, automatic.tree)
        run.pinned = replace(
            pinned, signing=signing, model_allowed=model_allowed, push_refusal=refusal, warning=warning
        )
        task = preparing.task_of(fetched, base, settings, request.guidance)
        if model_allowed and services.policy.has_agent and not is_replay:
            task = replace(task, discussion=_discussion(forge, request.number, automatic))
        inputs.save(services.store(run), repository, task)


def _settings(run: Run, forge: FullForge, project: Project) -> Settings:
    """The repository's settings. A fork's author is denied unless they allow authors, which a broken file does not."""
    if run.admission.is_writer:
        return preparing.settings_of(forge, project)
    try:
        settings = preparing.settings_of(forge, project)
    except Stop as stop:
        if stop.outcome is not Outcome.UNSUPPORTED:
            raise
        settings = Settings()
    if settings.resolve.authors == "no":
        raise Stop(Outcome.DENIED, f"{code(run.request.requester or '')} has no write access to this repository.")
    return settings


def _assess(run: Run, forge: FullForge, project: Project, pull: PullRequest, settings: Settings) -> tuple[Signing, str]:
    """How to sign, and why a push would be refused. Only a dry run gets past such a refusal."""
    if not pull.head_repository:
        raise Stop(Outcome.UNSUPPORTED, "The head's repository was deleted. Open a new pull request from a branch.")
    head_rules = forge.branch_rules(pull.head_repository, pull.head_branch)
    base_rules = forge.branch_rules(project.name, pull.base_branch)
    required = settings.commit.sign or head_rules.signatures or base_rules.signatures
    signing = preparing.signing_for(forge.access, required=required, is_fork=pull.is_fork)
    refusal = _push_refusal(pull, project, head_rules, is_forced=run.request.force, can_sign=signing is not None)
    if refusal and not run.request.dry_run:
        raise Stop(Outcome.UNSUPPORTED, f"{refusal} `/resolve --dry-run` still shows a resolution.")
    note = f"{code(pull.base_branch)} requires a linear history, so merge this pull request with **Squash and merge**."
    if base_rules.linear_history and note not in run.notes:
        run.notes += (note,)
    return signing or "", refusal


def _push_refusal(pull: PullRequest, project: Project, rules: BranchRules, *, is_forced: bool, can_sign: bool) -> str:
    branch = code(pull.head_branch)
    use_a_copy = "Open the pull request from a copy of that branch."
    if pull.fork_refusal:
        return f"{pull.fork_refusal}."
    if not pull.is_fork and pull.head_branch == project.default_branch:
        return f"The head, {branch}, is the default branch, which mergemend never pushes to. {use_a_copy}"
    if rules.protected:
        return f"The head, {branch}, is a protected branch, which mergemend never pushes to. {use_a_copy}"
    if rules.linear_history:
        return f"{branch} must have a linear history, so it takes no merge commit. Rebase it."
    if pull.rebase_command and not is_forced:
        reason = f"{code(pull.author)} stops updating a branch that someone else has committed to."
        return f"{reason} {pull.rebase_command}, or ask with `--force`."
    return "" if can_sign else f"{preparing.CANNOT_SIGN}."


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


def _discussion(forge: FullForge, number: int, automatic: Automatic) -> str:
    """What was said about the conflicted files. Only a model reads it, and can do without it."""
    try:
        document = Document(forge.context(number), link(forge.access, number))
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
