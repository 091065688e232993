"""Forks, branch rules, signatures, and pushes that the forge refuses."""

import json
import re
import shutil
import subprocess

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from support.repos import BY_RULES, FOR_AGENT, RULES_RESULT
from support.tap import broken
from support.world import KEEP_BOTH
from werkzeug import Response

from mergemend.forges.refusals import classify
from mergemend.git import signing
from mergemend.git.push import Refusal
from mergemend.local.forge.state import Token

WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}
TRICKY = "fix/permission-prompt"


def with_workflow(sides):
    return sides[0], sides[1], sides[2] | WORKFLOW


@pytest.mark.parametrize(
    ("status", "printed", "cause"),
    [
        (
            "refusing to allow a GitHub App to create or update workflow `a` without `workflows` permission",
            "",
            "workflow_scope",
        ),
        (
            "refusing to allow an OAuth App to create or update workflow `a` without `workflow` scope",
            "",
            "workflow_scope",
        ),
        ("Unable to determine if workflow can be created or updated due to timeout", "", "workflow_scope"),
        (
            "push declined due to repository rule violations",
            "error: GH013: x\n- refusing to allow a Personal Access Token to create or update workflow",
            "workflow_scope",
        ),
        ("failed to update ref", f"error: cannot lock ref 'refs/heads/{TRICKY}': is at 1 but expected 2", "moved"),
        ("incorrect old value provided", "", "moved"),
        (
            "protected branch hook declined",
            f"error: GH006: Protected branch update failed for refs/heads/{TRICKY}.",
            "protected",
        ),
        ("pre-receive hook declined", "refs/heads/non-fast-forward is frozen", "protected"),
        ("permission denied", "refs/heads/GH006-workflow-protected", "permission"),
        ("missing necessary objects", f"refs/heads/{TRICKY}", None),
    ],
)
def test_a_refusal_is_classified_by_the_servers_words_alone(status, printed, cause):
    assert classify(Refusal(status, printed)) == cause


def test_a_rule_added_during_the_run_is_protected_whatever_the_branch_is_called(world):
    thread = world.pull(branch=TRICKY)
    world.github.before("service=git-receive-pack", lambda: thread.project.rules.update({TRICKY: {"update"}}))
    result = thread.ask()
    assert (result.outcome, result.reason, thread.pushes) == ("push_failed", "protected", [])
    assert "GH013" in thread.reply
    assert thread.repo.rev("refs/mergemend/1") == result.commit


def test_with_no_push_permission_the_patch_works_and_a_rerun_is_free(world, repo):
    sides = (
        FOR_AGENT[0] | {"gone": "old\n"},
        FOR_AGENT[1] | {"gone": "edited\n"},
        FOR_AGENT[2] | {"gone": None, "b": "b\n"},
    )
    thread = world.pull(sides)
    world.use_agent("git rm -q gone" + KEEP_BOTH)
    world.app.permissions["contents"] = "read"
    result = thread.ask()
    assert (result.outcome, result.reason) == ("push_failed", "permission")
    patch, commands = re.search(r"(?s)mergemend.patch`.*?```diff\n(.*?\n)```\n\n```sh\n(.*?)```", thread.reply).groups()
    repo.git("fetch", "-q", "-u", thread.repo.path, "+refs/heads/*:refs/heads/*")
    (repo.checkout().path / "mergemend.patch").write_text(patch)
    commands = commands.replace(f"{world.forge.url}/{thread.project.name}.git", str(thread.repo.path)).replace(
        " && git push", ""
    )
    subprocess.run(["sh", "-c", f"export GIT_EDITOR=true\n{commands}"], cwd=repo.path, check=True, capture_output=True)

    world.app.permissions["contents"] = "write"
    assert (thread.ask().outcome, world.agent_runs) == ("pushed", 1)
    assert repo.rev("pr^{tree}") == thread.repo.rev("pr^{tree}")
    assert repo.parents("pr") == [thread.head, thread.base]


def test_a_fork_gets_the_bases_objects_and_the_branch_of_that_name_here_is_untouched(world):
    thread = world.pull(fork="author", branch="main")
    assert thread.ask().outcome == "pushed"
    assert thread.file("app.py") == RULES_RESULT
    assert thread.head_repo.parents("main") == [thread.head, thread.base]
    assert thread.repo.rev("main") == thread.base
    thread.head_repo.git("fsck", "--strict", "--connectivity-only")


def test_workflow_changes_into_a_fork_are_warned_of_before_the_model_runs(world):
    thread, before_the_agent = world.pull(with_workflow(FOR_AGENT), fork="author"), []
    world.before("agent", lambda: before_the_agent.extend(thread.replies))
    result = thread.ask()
    assert (result.outcome, result.reason) == ("push_failed", "workflow_scope")
    assert "will probably be refused" in before_the_agent[0]
    assert thread.repo.rev("refs/mergemend/1") == result.commit


def test_a_classic_token_carries_workflow_changes_into_a_fork(world):
    token = world.forge.grant(Token(world.forge.user("maintainer"), scopes=("repo", "workflow")))
    world.deploy(secret={"fork_token": token.value})
    thread = world.pull(with_workflow(BY_RULES), fork="author")
    assert thread.ask().outcome == "pushed"
    assert "`workflow`" not in thread.reply


@pytest.mark.parametrize(("fork", "notices"), [(None, 0), ("author", 1)])
def test_carried_workflows_are_one_notice_and_only_where_they_can_refuse_the_push(world, fork, notices):
    ancestor, head, base = with_workflow(BY_RULES)
    thread = world.pull((ancestor, head, base | {".github/workflows/more.yml": "on: push\n"}), fork=fork)
    assert thread.ask("@mergemend /resolve --dry-run").outcome == "resolved"
    assert thread.reply.count("- `workflow` in") == notices


def test_a_dry_run_works_on_a_fork_that_takes_no_push(world):
    thread = world.pull(fork="author")
    thread.pull.maintainer_can_modify = False
    result = thread.ask("@mergemend /resolve --dry-run")
    assert result.outcome == "resolved"
    assert "Allow edits by maintainers" in thread.reply
    assert f"git merge {result.commit}" in thread.reply


@pytest.mark.parametrize(
    ("authors", "sides", "by", "outcome"),
    [
        ("no", BY_RULES, "author", "denied"),
        ("rules", BY_RULES, "passer-by", "denied"),
        ("rules", BY_RULES, "author", "pushed"),
        ("rules", FOR_AGENT, "author", "unresolved"),
        ("model", FOR_AGENT, "author", "pushed"),
    ],
)
def test_a_setting_lets_authors_ask_on_their_own_fork(world, authors, sides, by, outcome):
    thread = world.pull(sides, f'[resolve]\nauthors = "{authors}"\n', fork="author")
    assert thread.ask(by=by).outcome == outcome
    assert world.agent_runs == (authors == "model")


def test_force_pushes_to_a_renovate_branch_with_the_repositorys_message(world):
    settings = (
        '[resolve]\nsubject = "build: sync #{number} with {base}"\n[commit]\nsign_off = true\nname_requester = true\n'
    )
    thread = world.pull(settings=settings, author="renovate[bot]")
    thread.project.rules["main"] = {"classic", "required_linear_history"}
    assert thread.ask("@mergemend /resolve --force").outcome == "pushed"
    said = thread.repo.git("log", "-1", "--format=%s%n%(trailers)%ae", "pr").decode().splitlines()
    assert said[:3] == [
        "build: sync #1 with main",
        "Requested-by: maintainer",
        f"Signed-off-by: mergemend[bot] <{said[3]}>",
    ]
    assert "requires a linear history" in thread.reply


def test_the_app_has_the_forge_sign_and_a_retry_pushes_that_same_commit(world):
    thread = world.pull()
    thread.project.rules["pr"] = {"required_signatures"}
    world.github.before("POST .*git-receive-pack", broken(), skip=1)
    result = thread.ask()
    assert (result.outcome, thread.pushes) == ("pushed", [result.commit])
    assert result.commit in world.forge.signed
    assert world.github.count("POST .*/git/commits") == 1
    assert thread.repo.parents("pr") == [thread.head, thread.base]


@pytest.mark.parametrize(("verified", "tree"), [(False, "right"), (True, "wrong")])
def test_a_forge_made_commit_is_checked_before_it_is_pushed(world, verified, tree):
    thread = world.pull(settings="[commit]\nsign = true\n")

    def answer():
        made = thread.repo.rev("refs/mergemend/1^{tree}" if tree == "right" else "main^{tree}")
        shape = world.forge.shapes.git_commit(thread.base, made, [thread.head, thread.base], verified)
        return Response(json.dumps(shape), 201, content_type="application/json")

    world.github.before("POST .*/git/commits", answer)
    assert (thread.ask().outcome, thread.pushes) == ("push_failed", [])


def test_a_signature_that_cannot_be_had_is_known_before_the_model_runs(world):
    thread = world.pull(FOR_AGENT, fork="author")
    thread.project.rules["main"] = {"classic", "required_signatures"}
    assert (thread.ask().outcome, world.agent_runs) == ("unsupported", 0)
    assert "must be signed" in thread.reply


def openssh(key):
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return private.decode(), public.decode()


def verify_signature(repo, commit, public, tmp_path):
    if not shutil.which("ssh-keygen"):
        pytest.skip("git needs ssh-keygen to check a signature")
    (tmp_path / "signers").write_text(f"* {public}\n")
    return repo.git("-c", f"gpg.ssh.allowedSignersFile={tmp_path}/signers", "log", "-1", "--format=%G? %ce", commit)


def test_a_machine_users_key_signs_for_a_fork_too(world, tmp_path):
    private, public = openssh(ed25519.Ed25519PrivateKey.generate())
    world.deploy(secret={"signer": {"key": private, "name": "machine", "email": "machine@example.com"}})
    thread = world.pull(fork="author")
    thread.pull.source.rules["pr"] = {"required_signatures"}
    result = thread.ask()
    assert (result.outcome, result.commit) == ("pushed", thread.tip)
    assert verify_signature(thread.head_repo, "pr", public, tmp_path) == b"G machine@example.com\n"


def test_an_rsa_key_signs_as_ssh_keygen_would(repo, tmp_path):
    private, public = openssh(rsa.generate_private_key(65_537, 2_048))
    raw = repo.diverge(*BY_RULES).git("cat-file", "commit", "pr")
    signed = signing.with_signature(raw, signing.signature(raw, signing.load_key(private)))
    oid = repo.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=signed).decode().strip()
    assert oid == signing.commit_id(signed)
    assert verify_signature(repo, oid, public, tmp_path).startswith(b"G ")


def test_a_bad_fork_token_or_signer_does_not_silence_the_bot(world):
    world.deploy(secret={"fork_token": "expired", "signer": {"key": "not a key"}})
    thread = world.pull()
    assert thread.ask().outcome == "infra"
    assert "signing key must be" in thread.reply
