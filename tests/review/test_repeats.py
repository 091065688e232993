"""Two different findings never become one, and a repeat is not posted twice."""

import pytest
from support.model import call
from support.repos import numbered

from mergemend.forges.context import Comment
from mergemend.review import repeats
from mergemend.review.ledger import Finding
from mergemend.text import markers
from mergemend.text.markdown import clean

UNESCAPED = "The parameter {} is passed to the SQL query without any escaping."
PREAMBLE = "The handler builds its query from the request, and sends it to the database as it stands. " * 3
DIFFERENT = [
    (UNESCAPED.format("name"), UNESCAPED.format("email")),
    (UNESCAPED.format("x"), UNESCAPED.format("y")),
    (UNESCAPED.format("a"), UNESCAPED.format("b")),
    (UNESCAPED.format("user"), UNESCAPED.format("users")),
    (UNESCAPED.format("user"), UNESCAPED.format("user.id")),
    (UNESCAPED.format("`it`"), UNESCAPED.format("`this`")),
    (UNESCAPED.format("`Name`"), UNESCAPED.format("`name`")),
    ("The name is not escaped.", "The display name is not escaped."),
    ("The lock is held when the callback runs.", "The lock is not held when the callback runs."),
    ("It copies source to target before the check.", "It copies target to source before the check."),
    ("Argument 1 of the call can be null.", "Argument 2 of the call can be null."),
    ("The test i < n is wrong.", "The test i <= n is wrong."),
    ("参数姓名没有转义就传给了数据库查询", "参数邮箱没有转义就传给了数据库查询"),
    (PREAMBLE + "The name is not escaped.", PREAMBLE + "The email is not escaped."),
]
THE_SAME = [
    (UNESCAPED.format("name"), "Parameter `name` is still passed directly to a SQL query, without escaping!"),
    ("It's **never**\nclosed.", "it\u2019s never closed"),
    ("没有转义\uff0c直接执行。", "没有转义 直接执行"),
    ("List<T> & a_b * [c] reach @root", "List<T> & a_b * [c] reach @root."),
    (PREAMBLE + "The name is not escaped.", PREAMBLE + "The name is still not escaped."),
]


def finding(reason, line=5, severity="critical", path="a.txt"):
    made = Finding(severity=severity, path=path, line=line, reason=reason)
    return made.model_copy(update={"digest": made.own_digest()})


def is_a_repeat(first, second):
    """In one round, against the ledger, and against a comment."""
    comment = Comment("1", "someone", clean(first.reason), path=first.path, line=first.line)
    return [
        len(repeats.distinct([first, second])) == 1,
        bool(repeats.in_the_ledger([second], [first.brief()], {})),
        bool(repeats.in_the_discussion([second], [comment], [])),
    ]


@pytest.mark.parametrize("reasons", DIFFERENT)
def test_these_are_two_findings(reasons):
    one, other = map(finding, reasons)
    assert is_a_repeat(one, other) + is_a_repeat(other, one) == [False] * 6
    assert one.brief().id == one.id != other.id


@pytest.mark.parametrize("reasons", THE_SAME)
def test_these_are_one(reasons):
    one, other = map(finding, reasons)
    assert is_a_repeat(one, other) + is_a_repeat(other, one) == [True] * 6


def test_the_same_words_about_another_file_are_another_finding():
    one, other = (finding("It leaks.", path=f"{'long/' * 50}{name}") for name in "ab")
    assert is_a_repeat(one, other) == [False] * 3


def test_a_repeat_keeps_its_worst_severity():
    mild, grave = finding("It leaks.", severity="suggestion"), finding("This leaks!")
    assert repeats.distinct([mild, grave]) == [grave]


def test_the_short_form_that_the_reviewer_was_shown_is_a_repeat():
    known = finding(PREAMBLE).brief()
    assert repeats.in_the_ledger([finding(known.reason)], [known], {}) == {0: known}


def test_what_was_said_once_stands_for_the_nearest_finding_alone():
    known, found = finding("It leaks.", 6), [finding("It leaks.", 9), finding("It leaks.", 5)]
    comment = Comment("1", "someone", "Hm. It leaks, I think.", path="a.txt", line=6)
    assert repeats.in_the_ledger(found, [known], {}) == {1: known}
    assert repeats.in_the_discussion(found, [comment], []) == {1}


def test_a_comment_must_say_it_in_whole_clauses():
    comment = Comment("1", "someone", "I doubt the handle leaks under load.")
    assert repeats.in_the_discussion([finding("The handle leaks.")], [comment], []) == set()


def review(thread, *findings):
    """Every finding is confirmed. Returns the lines and the texts of the new inline comments."""
    model, before = thread.world.model, len(thread.pull.comments)
    thread.world.use_model()
    given = [{"severity": "critical", "path": "a.txt", "line": line, "reason": reason} for line, reason in findings]
    model.resolver = [call("review", findings=given)]
    model.evaluator = [call("verdict", confirmed=[f"N{n + 1}" for n in range(len(given))])]
    assert thread.ask("@mergemend /review").verdict == "changes_requested"
    posted = [each for each in thread.pull.comments[before:] if each.path]
    return [(each.line, markers.without(each.body).removeprefix("**Critical**").strip()) for each in posted]


def test_findings_on_one_line_stay_apart_through_the_rounds(world):
    thread = world.pull(({}, {"a.txt": numbered()}, {}))
    name, email, phone = ((5, PREAMBLE + UNESCAPED.format(each)) for each in ("name", "email", "phone"))
    assert review(thread, name, email, name) == [name, email]
    assert review(thread, email, phone, name) == [phone]
    assert len(markers.read(thread.reply)["ledger"]["findings"]) == 3
    assert [set(each) for each in thread.execution.result.findings] == [{"severity", "path", "line", "reason"}] * 3
    assert "digest" not in str(world.model.asked[0].body["tools"])


def test_a_finding_follows_its_line_and_the_same_fault_beside_it_is_new(world):
    thread, leak = world.pull(({}, {"a.txt": numbered()}, {})), "It leaks."
    assert review(thread, (5, leak)) == [(5, leak)]
    thread.push({"a.txt": numbered(l8="another handle")})
    assert review(thread, (8, leak)) == [(8, leak)]
    thread.push({"a.txt": "new\n" * 40 + numbered(l8="another handle")})
    assert review(thread, (45, leak), (48, leak)) == []
    thread.push({"a.txt": numbered(l5="rewritten", l8="another handle")})
    assert review(thread, (5, leak)) == []
