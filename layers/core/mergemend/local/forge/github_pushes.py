"""Which pushes GitHub takes, and its words for the others."""

from mergemend.git import history
from mergemend.local.forge.hosting import ZERO, Update
from mergemend.local.forge.state import ForgeState, Project, Token

_WORKFLOWS = b".github/workflows"


def judge(state: ForgeState, token: Token, project: Project, update: Update) -> tuple[str, str] | None:
    if update.ref.startswith("refs/pull/"):
        return "deny updating a hidden ref", ""
    is_guest = not state.may(token, project, "contents", "write")
    if is_guest and update.ref not in state.editable_branches(token, project):
        return "permission denied", ""
    if update.new == ZERO:
        return None
    if path := _unpermitted_workflow(token, project, update, is_guest):
        who = "a GitHub App" if token.is_app else "a Personal Access Token"
        what = "`workflows` permission" if token.is_app else "`workflow` scope"
        return f"refusing to allow {who} to create or update workflow `{path}` without {what}", ""
    rules = project.rules.get(update.ref.removeprefix("refs/heads/"), set())
    if "classic" in rules:
        return "protected branch hook declined", f"error: GH006: Protected branch update failed for {update.ref}."
    if rules & {"update", "pull_request"} or ("required_signatures" in rules and not _signed(state, project, update)):
        printed = f"error: GH013: Repository rule violations found for {update.ref}."
        return "push declined due to repository rule violations", printed
    return None


def _unpermitted_workflow(token: Token, project: Project, update: Update, is_guest: bool) -> str | None:
    """The path of a workflow that the push changes, if the token may not change workflows."""
    if token.permissions:
        is_permitted = bool(token.permissions.get("workflows")) and not is_guest
    else:
        is_permitted = "workflow" in token.scopes
    if is_permitted:
        return None
    # A workflow file that some branch already has is exempt.
    tips = {oid for ref, oid in project.refs().items() if ref.startswith("refs/heads/")}
    changed = [set(history.changed_paths(project.git, tip, update.new, _WORKFLOWS)) for tip in tips]
    return min(set.intersection(*changed), default=b"").decode() if changed else None


def _signed(state: ForgeState, project: Project, update: Update) -> bool:
    header = project.git.run("cat-file", "commit", update.new).partition(b"\n\n")[0]
    return update.new in state.signed or b"\ngpgsig " in header
