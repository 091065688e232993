import json
from urllib.parse import urlencode

import pytest

from mergemend.chain import command
from mergemend.chain.command import Typed
from mergemend.forges.github.webhook import signature


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("@mergemend /resolve", Typed("resolve")),
        ("@MergeMend /RESOLVE", Typed("resolve")),
        ("\ufeff \r\n\r\n  @mergemend[bot]   /resolve\r\n", Typed("resolve")),
        ("@mergemend\u00a0/resolve.", Typed("resolve")),
        ("@mergemend /resolve --dry-run", Typed("resolve", dry_run=True)),
        ("@mergemend /resolve --DRY-RUN --force", Typed("resolve", dry_run=True, force=True)),
        ("@mergemend /resolve \u2014dry-run", Typed("resolve", dry_run=True)),
        ("@mergemend /resolve keep Both\r\nof them", Typed("resolve", guidance="keep Both\nof them")),
        ("@mergemend /resolve keep both --dry-run", Typed("resolve", dry_run=True, guidance="keep both")),
        ("@mergemend /resolve keep both\n\n--dry-run", Typed("resolve", dry_run=True, guidance="keep both")),
        ("@mergemend /resolve keep `--verbose`", Typed("resolve", guidance="keep `--verbose`")),
        ("@mergemend /resolve keep it\nnot --force", Typed("resolve", guidance="keep it\nnot --force")),
        ("@mergemend /resolve\n- keep both", Typed("resolve", guidance="- keep both")),
        ("@mergemend /help", Typed("help")),
    ],
)
def test_a_command_is_read_as_people_type_it(comment, expected):
    assert command.read(comment, "mergemend") == expected


@pytest.mark.parametrize(
    "comment",
    [
        "> @mergemend /resolve",
        "```\n@mergemend /resolve\n```",
        "    @mergemend /resolve",
        "\t@mergemend /resolve",
        "`@mergemend /resolve`",
        "try @mergemend /resolve",
        "@mergemend /resolved",
        "@mergemend-other /resolve",
        "@mergemend thanks!",
        "",
    ],
)
def test_other_comments_are_not_commands(comment):
    assert command.read(comment, "mergemend") is None


@pytest.mark.parametrize(
    "rest",
    [
        "/reslove",
        "resolve",
        "/resolve --dryrun",
        "/resolve -n",
        "/resolve dry run",
        "/resolve x\n--dry_run",
        "/resolve --dry-run=true",
        "/resolve " + "x" * 4001,
    ],
)
def test_a_mistake_asks_for_help_and_never_pushes(rest):
    typed = command.read(f"@mergemend {rest}", "mergemend")
    assert typed.command == "help"
    assert typed.problem


@pytest.mark.hosts("aws")
def test_a_bad_signature_or_payload_starts_nothing(world):
    thread = world.pull()
    body, headers = thread.delivery()
    secret = world.stack.secret("WebhookSecret")

    def status(data, signed=None):
        signed = signature(secret, data) if signed is None else signed
        return thread.deliver(data, headers | {"X-Hub-Signature-256": signed}).status

    assert [status(body, signed) for signed in ("", "sha256=\xe9", signature("other", body))] == [401] * 3
    assert status(b"not json", "sha256=0") == 401
    assert [status(data) for data in (b"not json", b"[]", b'{"action": "created"}', b"\xff", b"payload=")] == [400] * 5
    assert status(b" " * (2**20 + 1)) == 413
    assert not world.aws.count("StartExecution")


@pytest.mark.hosts("aws")
def test_an_edit_a_bot_and_another_event_are_ignored(world):
    thread = world.pull()
    body, headers = thread.delivery()
    edited = json.dumps(json.loads(body) | {"action": "edited"}).encode()
    signed = {"X-Hub-Signature-256": signature(world.stack.secret("WebhookSecret"), edited)}
    world.forge.user("helper[bot]", "Bot")
    answers = [
        thread.deliver(edited, headers | signed),
        thread.deliver(body, headers | {"X-GitHub-Event": "ping"}),
        thread.deliver(*thread.delivery(by="helper[bot]")),
    ]
    assert [answer.status for answer in answers] == [200] * 3
    assert not world.aws.count("StartExecution")


@pytest.mark.hosts("aws")
def test_a_comment_gets_one_execution_however_it_is_delivered(world):
    thread = world.pull()
    body, headers = thread.delivery()
    form = urlencode({"payload": body}).encode()
    signed = {"X-Hub-Signature-256": signature(world.stack.secret("WebhookSecret"), form)}
    runs = [thread.deliver(form, headers | signed).json()["run"], thread.deliver(body, headers).json()["run"]]
    world.follow(runs[0])
    runs.append(thread.deliver(body, headers).json()["run"])
    assert len(set(runs)) == len(thread.pushes) == len(thread.replies) == 1


def test_a_mistyped_flag_gets_the_usage_with_the_stacks_handle(world):
    world.deploy(Handle="@Helper")
    thread = world.pull()
    assert thread.ask("@helper /resolve --dryrun").outcome == "usage"
    assert "no flag `--dryrun`" in thread.reply
    assert "`@Helper /resolve --dry-run`" in thread.reply
    assert (thread.execution.status, thread.pushes) == ("SUCCEEDED", [])
