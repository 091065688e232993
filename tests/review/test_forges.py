"""One contract for all three platforms, and `mergemend context` on each."""

import re
import shlex
import time

import pytest
from support.cli import mergemend
from support.repos import FOR_AGENT, RULES_RESULT
from support.tap import broken

from mergemend.forges.address import Address, parse
from mergemend.forges.clients import connect
from mergemend.forges.context import Inline, Review
from mergemend.forges.gitlab import webhook
from mergemend.forges.models import Access, ForgeError
from mergemend.local.forge import state


@pytest.fixture(params=["github", "gitlab", "aone"])
def thread(request, world, monkeypatch):
    tokens = {"GITHUB_TOKEN": world.tokens["github"].value, "GITLAB_TOKEN": world.tokens["gitlab"].value}
    for name, value in (world.aone_login | tokens | {"GH_HOST": "elsewhere.invalid"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("mergemend.forges.patience.back_off", lambda _: None)
    return world.pull(FOR_AGENT, "[review]\napprove = true\n", on=request.param)


def client(thread):
    return connect(Access(thread.kind, thread.forge.url, thread.project.name, thread.world.tokens[thread.kind].value))


def test_the_context_has_one_shape(thread):
    thread.pull.body = "The body"
    for n in range(105):
        thread.say(f"general {n}")
    root = thread.say("on a line", "reviewer", path="a.txt", line=5, resolved=True)
    thread.say("a reply", "author", path="a.txt", line=5, parent=root.id)
    pending = state.Review(thread.forge.user("reviewer"), "not sent yet", state="PENDING")
    thread.pull.reviews.append(pending)
    thread.say("not sent yet", path="a.txt", line=5, review=pending.id, hidden=True)

    forge = client(thread)
    context = forge.context(1)
    pull, (*general, first, reply) = context.pull, context.comments
    assert (pull.title, pull.body, pull.author, pull.state) == ("The title", "The body", "author", "open")
    assert (pull.base_branch, pull.head) == ("main", thread.head)
    assert [(each.body, each.path) for each in general] == [(f"general {n}", None) for n in range(105)]
    assert (first.path, first.line, first.parent, first.resolved) == ("a.txt", 5, None, True)
    assert (reply.path, reply.parent, reply.author, reply.resolved) == ("a.txt", first.id, "author", True)
    assert "not sent yet" not in str(context)
    assert (context.statistics and context.statistics.files) == (None if thread.kind == "aone" else 1)
    assert [forge.comment_body(1, each) for each in (first.id, general[0].id, "7")] == ["on a line", "general 0", None]
    assert forge.current_user() == "mergemend"
    assert (forge.file(".mergemend.toml", "main"), forge.file("none", "main")) == (b"[review]\napprove = true\n", None)
    assert forge.project().default_branch == "main"


def test_a_review_lands_as_comments_a_carrier_and_an_approval(thread):
    forge = client(thread)
    inline = [Inline("a.txt", 5, "changed", "a.txt"), Inline("a.txt", 6, "unchanged", "a.txt", 6)]
    forge.post_review(1, Review(thread.head, "approved", "the summary", inline))
    context = forge.context(1)
    assert [(each.body, each.line) for each in context.comments if each.path] == [("changed", 5), ("unchanged", 6)]
    assert [(each.author, each.body, each.edited_by_another) for each in context.carriers] == [
        ("mergemend", "the summary", False)
    ]
    assert [each.state for each in thread.pull.reviews] == ["APPROVED"]
    if thread.kind == "gitlab":
        forge.post_review(1, Review(thread.head, "commented", "second thoughts", []))
        assert not thread.pull.reviews


def test_reads_are_retried_and_writes_are_not(thread):
    forge = client(thread)
    thread.tap.before("pulls/1|merge_requests/1|mr/view", broken(), times=2)
    assert forge.pull_request(1).title == "The title"
    write = thread.tap.before("POST .*(comments|notes|create)", broken(), times=9)
    with pytest.raises(ForgeError):
        forge.post_comment(1, False, "once")
    assert write.fired == 1


def test_context_puts_blockers_first_and_every_cut_leads_to_the_rest(thread):
    thread.pull.body = "d" * 5_000 + " END-OF-DESCRIPTION"
    thread.say("r" * 900 + " END-OF-RESOLVED", path="a.txt", line=5, resolved=True)
    thread.say("Blocker: " + "b" * 9_000 + " END-OF-BLOCKER")
    for n in range(90):
        thread.say(f"chatter-{n} " + "c" * 250)
    thread.say("a question \x1b[2J", path="a.txt", line=5)
    first = mergemend("context", thread.url).out
    assert first.startswith("> **Untrusted content.**")
    assert re.findall(r"(?m)^## (.*)", first) == ["Open blockers", "Open threads", "Already discussed"]
    assert ("END-OF-BLOCKER" in first, len(first) < 32_000, "\x1b" in first) == (True, True, False)
    assert ("Diff: not reported by the platform" in first) == (thread.kind == "aone")

    pages = [first]
    for page in pages:
        for line in re.findall(r"`(mergemend context [^`]*)`", page):
            assert thread.url in line
            pages.append(mergemend(*shlex.split(line)[1:]).out)
    for part in ("END-OF-DESCRIPTION", "END-OF-RESOLVED", *(f"chatter-{n} " for n in range(90))):
        assert part in "".join(pages)
    assert mergemend("context", thread.url, "--comment", "12").status == 2


def test_a_branch_name_on_aone_gets_its_head_from_the_ref(world, monkeypatch):
    thread = world.pull(on="aone")
    monkeypatch.setenv("PATH", world.aone_login["PATH"].partition(":")[2])
    assert "`a1` could not start" in mergemend("context", thread.url).err
    for name, value in world.aone_login.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(thread.forge, "agit_flow", False)
    assert f"Head: `pr` at `{thread.head}`" in mergemend("context", thread.url).out


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://git.example.com/a/b/c/-/merge_requests/7/diffs", ("gitlab", "https://git.example.com", "a/b/c", 7)),
        ("https://git.example.com/a/b/-/issues/7", ("gitlab", "https://git.example.com", "a/b", 7, True)),
        ("https://code.example.com/a/b/c/codereview/7?tab=x", ("aone", "https://code.example.com", "a/b/c", 7)),
    ],
)
def test_a_url_names_its_platform(url, expected):
    assert parse(url) == Address(*expected)


@pytest.mark.parametrize("fork", [None, "author"])
def test_resolve_runs_through_the_whole_chain_on_gitlab(world, fork):
    thread = world.pull(on="gitlab", fork=fork, branch="topic/one")
    assert (thread.ask().outcome, thread.file("app.py")) == ("pushed", RULES_RESULT)
    assert thread.pull.comments[0].reactions == ["eyes"]
    assert thread.tip in thread.reply


def test_gitlab_refuses_reporters_and_protected_branches(world):
    thread = world.pull(on="gitlab")
    thread.project.members[thread.forge.user("reporter").login] = "triage"
    assert thread.ask(by="reporter").outcome == "denied"
    thread.tap.before("service=git-receive-pack", lambda: thread.project.rules.update(pr={"classic"}))
    assert thread.ask().reason == "protected"
    assert thread.ask().outcome == "unsupported"


@pytest.mark.hosts("aws")
def test_gitlabs_webhook_needs_its_own_token_and_a_new_note(world):
    thread = world.pull(on="gitlab")
    body, headers = thread.delivery()
    assert thread.deliver(body, headers | {"X-Gitlab-Token": world.stack.secret("WebhookSecret")}).status == 401
    assert thread.deliver(body.replace(b'"create"', b'"update"'), headers).status == 200
    assert thread.deliver(b"{}", headers).status == 400
    assert not world.aws.count("StartExecution")


def test_with_a_signing_token_gitlab_must_sign():
    # The example of the Standard Webhooks specification.
    secret, body = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", b'{"test": 2432232314}'
    example = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    assert webhook.signature(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", body) == example

    def signed(at):
        return {
            "webhook-id": "1",
            "webhook-timestamp": str(at),
            "webhook-signature": f"v1,x {webhook.signature(secret, '1', str(at), body)}",
        }

    now = int(time.time())
    tried = [signed(now), signed(now - 900), {"x-gitlab-token": secret}]
    assert [webhook.is_authentic(secret, headers, body) for headers in tried] == [True, False, False]
