"""Check each anchor against the diff, drop repeats, compute the verdict, and clean the model's text."""

from dataclasses import replace

from mergemend.chain import offline
from mergemend.chain.artifacts import Verified
from mergemend.chain.run import Run
from mergemend.chain.store import Store
from mergemend.forges.context import Inline
from mergemend.outcomes import Outcome
from mergemend.review import places, scope, verdict
from mergemend.review.case import Case, Judged, Placed, Reading
from mergemend.review.ledger import Finding
from mergemend.text.lines import readable
from mergemend.text.markdown import clean, clean_line, span
from mergemend.text.plain import count, redact, shorten

_MOST_INLINE = 30
_MOST_LISTED = 40
_STATUSES = {"fixed": "Fixed", "open": "Still open", "cannot_tell": "Cannot tell"}


def run_stage(run: Run) -> None:
    store = Store(run)
    account = offline.account_of(store)
    verified = Verified(result=account.result, sections=offline.explained(store, account.result))
    if account.result.outcome is Outcome.RESOLVED:
        case, reading = store.get(Case), offline.details_of(store, account, Reading)
        with offline.inputs(store) as (repository, task):
            found = scope.scope(repository, case.now, case.before)
            reading.findings = places.with_digests(repository, task.head, reading.findings)
            lines_now = places.lines_now(repository, task.head, case.earlier)
        decision = verdict.decide(case, task, found, reading, lines_now)
        placed = list(filter(None, (_place(finding, found) for finding in decision.new)))[:_MOST_INLINE]
        verified.sections |= _sections(case, decision, {each.id for each in placed})
        ledger = decision.ledger(case, task)
        ledger.findings = [each.model_copy(update={"reason": redact(each.reason)}) for each in ledger.findings]
        verified.details = Judged(
            state=decision.state,
            held_back=decision.held_back,
            ledger=ledger,
            placed=placed,
            known_blockers=[each.id for each in case.blockers],
        )
        shown = [each.model_dump(exclude={"digest", "line_digest"}) for each in decision.open]
        verified.result = replace(account.result, findings=shown)
    offline.conclude(store, verified)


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
    shown = [*items[:_MOST_LISTED], *[f"And {len(items) - _MOST_LISTED:,} more."] * (len(items) > _MOST_LISTED)]
    return f"**{title}**\n\n" + "\n".join(f"- {item}" for item in shown) if items else ""


def _sections(case: Case, decision: verdict.Decision, inline: set[str]) -> dict[str, str]:
    read = f"what changed since {case.before.head[:10]}" if case.before else "the whole diff"
    counts = (
        count(sum(each.severity == kind for each in decision.open), f"open {kind}")
        for kind in ("critical", "suggestion")
    )
    facts = [f"This round looked at {read}, at {case.now.head}. There are {' and '.join(counts)}."]
    if decision.repeated:
        places = "; ".join(map(_where, decision.repeated[:_MOST_LISTED]))
        facts.append(
            f"That includes {count(len(decision.repeated), 'finding')} that the discussion has already: {places}."
        )
    if case.document and case.document.comments_left_out:
        facts.append(f"{count(case.document.comments_left_out, 'older comment')} went unread.")
    if case.doubt:
        facts.append(f"**Warning:** {case.doubt}.")
    return {
        "facts": " ".join(facts),
        "elsewhere": _bullets("Findings", [_listed(each) for each in decision.new if each.id not in inline]),
        "earlier": _bullets(
            "Earlier findings", [f"{_STATUSES[status]}: {_listed(each)}" for each, status in decision.earlier]
        ),
        "unread": _bullets("Not read", [span(path[:200]) for path in decision.unread]),
    }
