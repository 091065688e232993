"""`/review` through the whole chain."""

import json
import re
import shlex
from datetime import UTC, datetime

import pytest
from support.model import call
from support.repos import numbered
from support.tap import broken

from mergemend.text import markers

REVIEW, APPROVE = "@mergemend /review", "[review]\napprove = true\n"
SIDES = {"a.txt": numbered(), "b.txt": numbered()}, {"a.txt": numbered(l5="unsafe"), "b.txt": numbered(l5="slow")}, {}
CRITICAL = {"severity": "critical", "path": "a.txt", "line": 5, "reason": "It passes the input to a shell. @everyone"}
SUGGESTION = {"severity": "suggestion", "path": "b.txt", "line": 5, "reason": "This reads the file once a row."}
FAR_AWAY = {"severity": "suggestion", "path": "b.txt", "line": 25, "reason": "The caller down here needs an update."}
PLATFORMS = ["github", "gitlab", "aone"]


@pytest.fixture
def answer(world, tmp_path):
    """An external reviewer that rules `fixed` on the earlier items that hold one of the given words."""

    def script(*findings, fixed="NOTHING", otherwise="open"):
        (tmp_path / "findings").write_text(json.dumps(findings))
        world.use_agent(f"""
            cp $MERGEMEND_CONTEXT {tmp_path}/brief
            rulings=$(sed -n '/^# To rule on/,$p' $MERGEMEND_CONTEXT | awk -F': ' '/: (critical|suggestion|a block)/ {{
              status = /{fixed}/ ? "fixed" : "{otherwise}"
              printf "%s{{\\"id\\": \\"%s\\", \\"status\\": \\"%s\\"}}", n++ ? "," : "", $1, status }}')
            cd $MERGEMEND_OUTPUT
            printf '{{"findings": %s, "rulings": [%s]}}' "$(cat {tmp_path}/findings)" "$rulings" > review.json
        """)

    return script


def inline(thread):
    return [(each.path, each.line) for each in thread.pull.comments if each.path and markers.read(each.body)]


def is_approved(thread):
    return any(review.state == "APPROVED" for review in thread.pull.reviews)


@pytest.mark.parametrize("on", PLATFORMS)
def test_three_rounds_findings_a_partial_fix_by_amend_and_an_approval(world, answer, tmp_path, on):
    thread = world.pull(SIDES, APPROVE, on=on)
    answer(CRITICAL, SUGGESTION, FAR_AWAY)
    result = thread.ask(REVIEW)
    assert (result.outcome, result.verdict, len(result.findings)) == ("reviewed", "changes_requested", 3)
    assert inline(thread) == [("a.txt", 5), ("b.txt", 5)]
    assert "`b.txt`, line 25: The caller down here" in thread.reply
    assert "@everyone" not in "".join(each.body for each in [*thread.pull.comments, *thread.pull.reviews])

    thread.push({"a.txt": numbered(l5="safe"), "b.txt": SIDES[1]["b.txt"]}, parents=["start"])
    answer(SUGGESTION | {"reason": "This reads the whole file once a row!"}, fixed="shell")
    assert thread.ask(REVIEW).verdict == "commented"
    assert re.findall(r"(?m)^## `(.*)`:", (tmp_path / "brief").read_text()) == ["a.txt"]
    assert ("round 2" in thread.reply, thread.reply.count("Fixed:"), thread.reply.count("Still open:")) == (True, 1, 2)

    thread.push({"a.txt": numbered(l5="safe"), "b.txt": numbered(l5="fast", l25="updated")}, parents=["start"])
    answer(fixed=".")
    assert (thread.ask(REVIEW).verdict, is_approved(thread)) == ("approved", True)
    assert (len(inline(thread)), len(thread.replies), thread.pushes) == (2, 3, [])


def test_the_built_in_reviewer_reads_the_issue_and_the_evaluator_drops_what_it_cannot_confirm(world):
    thread = world.pull(SIDES, APPROVE)
    thread.pull.body = f"Fixes #{thread.project.open_issue(thread.pull.author, 'Prices are wrong').number}"
    thread.say("This reads the file once a row, I think.", path="b.txt", line=5)
    world.use_model()
    world.model.resolver = [call("review", summary="It does what the issue asks.", findings=[CRITICAL, SUGGESTION])]
    world.model.evaluator = [call("verdict", confirmed=["N2"])]
    assert (thread.ask(REVIEW).verdict, inline(thread)) == ("commented", [])
    assert "1 finding that the discussion has already" in thread.reply
    (asked,) = world.model.asked
    assert asked.tools == ["read", "search", "list", "history", "review"]
    assert all(part in asked.brief for part in ("Prices are wrong", "once a row, I think", "    5 +unsafe"))


@pytest.mark.parametrize("written", ["", '{"confirmed": ["1"]}'])
def test_an_evaluator_that_fails_does_not_turn_findings_into_an_approval(world, answer, written):
    thread = world.pull(SIDES, APPROVE)
    answer(CRITICAL)
    world.parameters["EvaluatorCommand"] = shlex.join(
        ["sh", "-c", f"echo '{written}' > $MERGEMEND_OUTPUT/verdict.json"]
    )
    assert (thread.ask(REVIEW).outcome, thread.pull.reviews) == ("infra", [])


@pytest.mark.parametrize("on", ["github", "gitlab"])
def test_a_forged_or_edited_ledger_shrinks_nothing_and_wins_no_approval(world, answer, tmp_path, on):
    thread = world.pull(SIDES, APPROVE, on=on)
    answer(CRITICAL)
    thread.ask(REVIEW)
    ours = (thread.pull.reviews or thread.pull.comments)[-1]
    ledger = markers.read(ours.body)["ledger"] | {"round": 50, "findings": []}
    ours.body, ours.editor, ours.updated = markers.write(run="x", ledger=ledger), thread.pull.author, datetime.now(UTC)
    forged = type(ours)(thread.pull.author, ours.body)
    (thread.pull.reviews if on == "github" else thread.pull.comments).append(forged)
    assert (thread.ask(REVIEW).verdict, is_approved(thread)) == ("changes_requested", False)
    assert re.findall(r"(?m)^## `(.*)`:", (tmp_path / "brief").read_text()) == ["a.txt", "b.txt"]
    assert ("round 1" in thread.reply, len(inline(thread))) == (True, 1)


def _no_context(thread):
    thread.tap.before("pulls/1/comments", broken(403), times=99)


def _binary(thread):
    thread.push({"logo.png": b"\0png"})


def _blocker(thread):
    thread.say("Do not merge before the migration.")


def _moved(thread):
    thread.world.before("verify", lambda: thread.push({"late.txt": "x\n"}))


def _late_blocker(thread):
    thread.world.before("verify", lambda: _blocker(thread))


def _own(thread):
    thread.pull.author = thread.world.app.bot


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (_no_context, "could not be read"),
        (_binary, "1 file of the diff went unread"),
        (_blocker, "1 earlier blocker could not be ruled on"),
        (_moved, "the head moved"),
        (_late_blocker, "a blocker during the run"),
        (_own, "mergemend's own pull request"),
        (None, "has not set `review.approve`"),
    ],
)
def test_an_approval_falls_to_a_comment_with_the_reason(world, answer, change, said):
    thread = world.pull(SIDES, APPROVE if change else None)
    if change:
        change(thread)
    answer(otherwise="cannot_tell")
    assert (thread.ask(REVIEW).verdict, is_approved(thread)) == ("commented", False)
    assert said in thread.reply.partition("**Not an approval**")[2]


@pytest.mark.parametrize(
    ("on", "write"), [("github", "reviews"), ("gitlab", "discussions"), ("aone", "comment/create")]
)
def test_a_partial_post_is_finished_and_not_repeated(world, answer, on, write):
    thread = world.pull(SIDES, on=on)
    answer(CRITICAL, SUGGESTION)
    thread.tap.after(f"POST .*{write}", broken())
    assert thread.ask(REVIEW).outcome == "reviewed"
    assert (inline(thread), len(thread.replies)) == ([("a.txt", 5), ("b.txt", 5)], 1)


def test_what_the_forge_refuses_inline_goes_into_the_summary(world, answer):
    thread = world.pull(SIDES)
    answer(CRITICAL)
    thread.tap.before("POST .*reviews", broken(422))
    assert (thread.ask(REVIEW).verdict, inline(thread)) == ("changes_requested", [])
    assert "`a.txt`, line 5: It passes the input to a shell." in thread.reply
    assert thread.execution.inline == []


def test_a_dry_run_posts_nothing_and_tells_its_inline_findings(world, answer):
    thread = world.pull(SIDES)
    answer(CRITICAL, FAR_AWAY)
    execution = world.by_hand({"command": "review", "repository": thread.project.name, "number": 1, "dry_run": True})
    assert [(each.path, each.line) for each in execution.inline] == [("a.txt", 5)]
    assert (thread.pull.comments, thread.pull.reviews) == ([], [])


def test_a_thousand_comments_and_three_hundred_files_stay_within_the_budget(world):
    files = {f"f{n:03}.txt": numbered(150) for n in range(300)}
    thread = world.pull(({}, files, {}), APPROVE + "[budget]\nrequests = 3\n")
    for n in range(1_000):
        thread.say(f"remark {n} " + "x" * 200)
    world.use_model()
    world.model.resolver = [call("review", findings=[])]
    assert thread.ask(REVIEW).verdict == "commented"
    assert len(world.model.asked) == 3
    assert max(asked.size for asked in world.model.asked) <= 96_000
    read = {name for asked in world.model.asked for name in re.findall(r"## `(f\d+.txt)`", asked.brief)}
    assert f"{300 - len(read)} files of the diff went unread" in thread.reply
    assert re.search(r"9\d\d older comments went unread", thread.reply)
    assert "head" not in markers.read(thread.reply)["ledger"]
