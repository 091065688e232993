"""Check each anchor against the diff, drop repeats, compute the verdict, and clean the model's text."""

from dataclasses import replace

from mergemend.chain import inputs, verifying
from mergemend.chain.artifacts import Verified
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.forges.context import Inline
from mergemend.outcomes import Outcome
from mergemend.review import places, scope, verdict
from mergemend.review.artifacts import Judged, Placed, Reading, ReviewBackground
from mergemend.review.ledger import Finding
from mergemend.text.lines import readable
from mergemend.text.markdown import clean, clean_line, span
from mergemend.text.plain import count, redact, shorten

_MOST_INLINE = 30
_MOST_LISTED = 40
_STATUSES = {"fixed": "Fixed", "open": "Still open", "cannot_tell": "Cannot tell"}


def verify(run: Run, services: Services) -> State:
    store = services.store(run)
    account = verifying.account_of(store)
    verified = Verified(result=account.result, sections=verifying.explained(store, account.result))
    if account.result.outcome is Outcome.RESOLVED:
        background = store.get(ReviewBackground)
        reading = verifying.details_of(store, account, Reading)
        with inputs.opened(store) as (repository, task):
            found = scope.scope(repository, background.now, background.before)
            reading.findings = places.with_digests(repository, task.head, reading.findings)
            lines_now = places.lines_now(repository, task.head, background.earlier)
        assessment = verdict.decide(background, task, found, reading, lines_now)
        anchored = (_place(finding, found) for finding in assessment.new)
        placed = [each for each in anchored if each][:_MOST_INLINE]
        verified.sections |= _sections(background, assessment, {each.id for each in placed})
        ledger = assessment.ledger(background, task)
        ledger.findings = [each.model_copy(update={"reason": redact(each.reason)}) for each in ledger.findings]
        verified.details = Judged(
            state=assessment.state,
            held_back=assessment.held_back,
            ledger=ledger,
            placed=placed,
            known_blockers=[each.id for each in background.blockers],
        )
        shown = [each.model_dump(exclude={"digest", "line_digest"}) for each in assessment.open]
        verified.result = replace(account.result, findings=shown)
    return verifying.record(store, verified)


def _where(finding: Finding) -> str:
    line = f", line {finding.line}" if finding.line else ""
    return f"**{finding.severity.title()}** in {span(finding.path[:200])}{line}"


def _listed(finding: Finding) -> str:
    return f"{_where(finding)}: {clean_line(shorten(redact(finding.reason), 600))}"


def _place(finding: Finding, found: scope.Scope) -> Placed | None:
    """The anchor is checked against the whole diff, which is what the forge shows."""
    patch = found.whole.get(finding.path)
    anchors = scope.anchors(patch) if patch else {}
    if not patch or not finding.line or finding.line not in anchors:
        return None
    body = f"**{finding.severity.title()}**\n\n{clean(shorten(redact(finding.reason), 3_000))}"
    inline = Inline(finding.path, finding.line, body, readable(patch.old_path), anchors[finding.line])
    return Placed(id=finding.id, inline=inline, listed=_listed(finding))


def _bullets(title: str, items: list[str]) -> str:
    if not items:
        return ""
    shown = items[:_MOST_LISTED]
    if len(items) > _MOST_LISTED:
        shown.append(f"And {len(items) - _MOST_LISTED:,} more.")
    return f"**{title}**\n\n" + "\n".join(f"- {item}" for item in shown)


def _sections(background: ReviewBackground, assessment: verdict.Assessment, inline: set[str]) -> dict[str, str]:
    read = f"what changed since {background.before.head[:10]}" if background.before else "the whole diff"
    counts = (
        count(sum(each.severity == kind for each in assessment.open), f"open {kind}")
        for kind in ("critical", "suggestion")
    )
    facts = [f"This round looked at {read}, at {background.now.head}. There are {' and '.join(counts)}."]
    if assessment.repeated:
        places = "; ".join(map(_where, assessment.repeated[:_MOST_LISTED]))
        facts.append(
            f"That includes {count(len(assessment.repeated), 'finding')} that the discussion has already: {places}."
        )
    if background.document and background.document.comments_left_out:
        facts.append(f"{count(background.document.comments_left_out, 'older comment')} went unread.")
    if background.doubt:
        facts.append(f"**Warning:** {background.doubt}.")
    return {
        "facts": " ".join(facts),
        "elsewhere": _bullets("Findings", [_listed(each) for each in assessment.new if each.id not in inline]),
        "earlier": _bullets(
            "Earlier findings", [f"{_STATUSES[status]}: {_listed(each)}" for each, status in assessment.earlier]
        ),
        "unread": _bullets("Not read", [span(path[:200]) for path in assessment.unread]),
    }
