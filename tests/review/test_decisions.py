"""Blockers, the ledger, the scope of a round, and the verdict."""

import pytest
from support.repos import numbered

from mergemend.discussion.blockers import blocks
from mergemend.forges.context import Carrier, Comment, Context, PostedReview
from mergemend.forges.models import ForgeError, PullRequest
from mergemend.git.checkout import Checkout
from mergemend.git.repository import Repository
from mergemend.review import ledger, verdict
from mergemend.review.artifacts import Reading, ReviewBackground
from mergemend.review.ledger import Finding, Ledger
from mergemend.review.scope import Compared, Scope, anchors, scope
from mergemend.settings import ReviewSettings, Settings
from mergemend.task import Task
from mergemend.text import markers

OURS = Finding(severity="critical", path="a", reason="ours")
THEIRS = Finding(severity="suggestion", path="a", reason="theirs")


@pytest.mark.parametrize(
    "body",
    [
        *(
            "Blocker: this loses data",
            "**[blocking]** rename it",
            "This must be fixed first.",
            "Please don\u2019t merge yet",
        ),
        *("Not a nit, this is a blocker", "Blocker: no tests", "> fine?\n\nNo. This blocks the merge."),
        *("Tests don't pass so do not merge", "This isn't safe and must be fixed", "No this must be fixed"),
        *("这个不对必须修改", "这是阻塞项", "必须修复后再合入", "不能合并", "有严重问题"),
    ],
)
def test_these_block(body):
    assert blocks(body)


@pytest.mark.parametrize(
    "body",
    [
        *(
            "Not a blocker, but rename it",
            "non-blocking: a nit",
            "No blockers from me",
            "This isn't a blocker",
            "Blockers: none",
        ),
        *("I don't think this is a blocker", "no other blockers"),
        *("This is a blocking call", "`blocker` is a poor name", "```\nblocker\n```", "> Blocker: x\n\nDone now."),
        *('You wrote "do not merge" earlier', "非阻塞性建议", "不是阻塞项", "没有严重问题", "阻塞项\uff1a无"),
    ],
)
def test_these_do_not(body):
    assert not blocks(body)


def carrier(author, number, head, finding=None, edited=False, **more):
    written = Ledger(round=number, head=head * 40, findings=[finding] if finding else [], **more)
    return Carrier(author, f"text\n\n{markers.write(ledger=written.model_dump())}", edited)


@pytest.mark.parametrize(
    "other",
    [
        carrier("mallory", 999, "f", THEIRS),
        carrier("bot", 999, "f", THEIRS, edited=True),
        carrier("bot", 1, "f", THEIRS, blind=True),
    ],
    ids=["another account", "edited", "written blind"],
)
def test_another_ledger_only_adds_findings(other):
    found = ledger.recover([carrier("Bot", 2, "a", OURS), carrier("bot", 1, "b"), other], lambda: "bot")
    assert (found.next_round, found.last.head, found.findings) == (3, "a" * 40, [OURS, THEIRS])
    alone = ledger.recover([other], lambda: "bot")
    assert (alone.next_round, alone.last, alone.findings) == (1, None, [THEIRS])
    assert ledger.recover([other, carrier("bot", 2, "a")], lambda: "bot").findings == []


def test_the_identity_is_looked_up_only_for_a_marker_and_its_failure_fails_closed():
    def unknown():
        raise ForgeError("down")

    unusable = [
        Carrier("bot", "hello"),
        Carrier("bot", markers.write(ledger={"round": "x"})),
        Carrier("bot", "<!-- mergemend {] -->"),
    ]
    assert ledger.recover(unusable, unknown) == ledger.Recovered()
    found = ledger.recover([carrier("bot", 2, "a", OURS)], unknown)
    assert (found.last, found.findings, bool(found.doubt)) == (None, [OURS], True)


def test_after_a_rebase_only_the_files_whose_change_differs_are_read(repo):
    files = {"same": numbered(l9="new"), "reworked": numbered(l9="first try"), "dropped": "x\n"}
    repo.diverge(
        {"same": numbered(), "reworked": numbered()}, files, {"same": "top\n" + numbered(), "others": "work\n"}
    )
    rebased = repo.commit("pr", {"same": "top\n" + files["same"], "reworked": numbered(l9="second try")}, ["main"])
    with Repository.scratch(Checkout(repo.path).lender) as repository:
        found = scope(repository, Compared(repo.base, rebased), Compared(repo.rev("start"), repo.head))
    assert (set(found.whole), set(found.to_read)) == ({"same", "reworked"}, {"reworked", "dropped"})
    assert anchors(found.whole["same"]) == {7: 7, 8: 8, 9: 9, 10: None, 11: 11, 12: 12, 13: 13}


def decide(earlier=(), findings=(), comments=(), verdicts=()):
    pull = PullRequest(1, "", "", "author", "open", "main", "pr", "a" * 40, "a/b")
    context = Context(pull, None, list(comments), list(verdicts), [])
    case = ReviewBackground(link="URL", now=Compared("b" * 40, "a" * 40), context=context, earlier=list(earlier))
    task = Task("a" * 40, "b" * 40, "pr", "main", Settings(review=ReviewSettings(approve=True)))
    decision = verdict.decide(case, task, Scope({}), Reading(findings=list(findings), saw_discussion=True))
    return decision, decision.ledger(case, task)


def test_the_same_fault_in_two_places_stays_two_findings_across_rounds():
    first, second = (OURS.model_copy(update={"line": line}) for line in (10, 300))
    decision, written = decide([first], [second])
    assert decision.new == [second]
    assert ledger.recover([Carrier("bot", markers.write(ledger=written.model_dump()))], lambda: "bot").findings == [
        first,
        second,
    ]


@pytest.mark.parametrize(("approved_at", "state"), [(None, "commented"), (1, "commented"), (9, "approved")])
def test_a_blocker_in_a_reply_holds_until_its_author_is_known_to_approve_later(approved_at, state):
    ours = Comment("1", "bot", f"**Suggestion**\n\n{markers.write(finding='F1')}", 2, path="a")
    reply = Comment("2", "person", "Blocker: this drops the table", 3, path="a", parent="1")
    assert (
        decide(comments=[ours, reply], verdicts=[PostedReview("person", "approved", created=approved_at)])[0].state
        == state
    )


def test_a_finding_that_a_persons_review_has_made_counts_and_is_not_repeated():
    decision, _ = decide(findings=[OURS], verdicts=[PostedReview("person", "commented", "9", "Ours!")])
    assert (decision.new, decision.state) == ([], "changes_requested")
