"""Post the review once. Whatever an earlier try has posted is found, and not posted again."""

from dataclasses import replace

from mergemend.chain.artifacts import Verified
from mergemend.chain.comments import Message
from mergemend.chain.run import Run
from mergemend.chain.services import Services
from mergemend.chain.states import State
from mergemend.discussion.threads import peoples_blockers, threads
from mergemend.forges.context import Context, Review, ReviewState, VerdictRefused
from mergemend.forges.models import ForgeError
from mergemend.forges.patience import TRIES, back_off
from mergemend.forges.protocol import Forge
from mergemend.outcomes import Outcome, Stop
from mergemend.review.artifacts import Judged
from mergemend.text import markers
from mergemend.text.markdown import clean

_TITLES: dict[ReviewState, str] = {
    "approved": "approved",
    "changes_requested": "changes requested",
    "commented": "commented",
}


def publish(run: Run, services: Services) -> State:
    forge = services.forge(run.request)
    post = _Post(run, forge, services.store(run).get(Verified))
    pull = forge.pull_request(run.request.number)
    if not pull or pull.state != "open":
        raise Stop(Outcome.CLOSED, "The pull request was closed during the run.")
    if (pull.head, pull.base_branch) != (run.commits.head, run.commits.base_branch):
        post.hold_back("the head moved during the run")
    if post.state == "approved":
        post.hold_back(_own_pull_request(forge, pull.author))
    if run.request.dry_run:
        run.end(Outcome.REVIEWED, f"This was a dry run, and nothing was posted.\n\n{post.review().summary}")
        return State.CONCLUDE
    run.comments += (post.send(),)
    run.delivery = replace(run.delivery, verdict=post.state)
    run.end(Outcome.REVIEWED, f"Round {post.judged.ledger.round}: {_TITLES[post.state]}.")
    return State.CONCLUDE


def _own_pull_request(forge: Forge, author: str) -> str:
    try:
        return "this is mergemend's own pull request" if forge.current_user().lower() == author.lower() else ""
    except ForgeError:
        return "mergemend could not tell whether this is its own pull request"


def posted_summary(run: Run, forge: Forge, context: Context) -> str | None:
    mine = (each for each in context.carriers if markers.read(each.body).get("run") == run.id)
    return next((each.body for each in mine if each.author.lower() == forge.current_user().lower()), None)


class _Post:
    """A review on its way to the forge. Its verdict can only fall, and its findings move into the summary."""

    def __init__(self, run: Run, forge: Forge, verified: Verified) -> None:
        self.run = run
        self.forge = forge
        self.sections = verified.sections
        self.judged = Judged.model_validate(verified.details)
        self.state = self.judged.state
        self.pending = list(self.judged.placed)
        self.in_summary: list[str] = []
        self.inline_is_refused = False
        self.refusal = ""

    def hold_back(self, why: str) -> None:
        if why and why not in self.judged.held_back:
            self.judged.held_back.append(why)
            if self.state == "approved":
                self.state = "commented"

    def _fold(self) -> None:
        self.in_summary += [f"- {each.listed}" for each in self.pending]
        self.pending = []

    def review(self) -> Review:
        judged, sections, ledger = self.judged, self.sections, self.judged.ledger
        held = ""
        if judged.held_back and judged.state != "changes_requested":
            held = f"**Not an approval**, because {'; and '.join(judged.held_back)}."
        if held and ledger.round > 1 and not ledger.findings:
            held += " If an earlier round's request for changes still stands, a maintainer can dismiss it."
        names = ("summary", "elsewhere", "earlier", "unread")
        parts = [sections["facts"], held, self.refusal, *(sections[name] for name in names), "\n".join(self.in_summary)]
        marker = {
            "outcome": Outcome.REVIEWED,
            "verdict": self.state,
            "ledger": ledger.model_dump(exclude_defaults=True),
        }
        summary = Message(f"Review, round {ledger.round}: {_TITLES[self.state]}", parts, marker).render(self.run)
        inline = [replace(each.inline, body=f"{each.inline.body}\n\n{self._marker(each.id)}") for each in self.pending]
        return Review(self.run.commits.head, self.state, summary, inline)

    def _marker(self, finding: str) -> str:
        return markers.write(run=self.run.id, finding=finding)

    def send(self) -> str:
        """Post what is not there yet, and return the summary as it was posted."""
        number, failures = self.run.request.number, 0
        while True:
            try:
                context = self.forge.context(number)
            except ForgeError:
                if failures:
                    raise ForgeError("A part of the review may have been posted. That could not be checked.") from None
                # With no way to look, it goes as one comment, once.
                self._fold()
                if not self.judged.ledger.blind:
                    self.hold_back("the discussion could not be read again")
            else:
                if summary := posted_summary(self.run, self.forge, context):
                    self.state = markers.read(summary).get("verdict", self.state)
                    return summary
                self._catch_up_with(context)
            if self.inline_is_refused:
                self._fold()
            review = self.review()
            try:
                self.forge.post_review(number, review)
                return review.summary
            except ForgeError as error:
                failures += 1
                self._adjust(error, failures)

    def _catch_up_with(self, context: Context) -> None:
        """Take in the blockers that were raised meanwhile, and the findings that an earlier try has posted."""
        blockers = {each.id for each in peoples_blockers(threads(context))}
        if blockers - set(self.judged.known_blockers):
            self.hold_back("someone raised a blocker during the run")
        last_lines = {comment.body.rstrip().rpartition("\n")[2] for comment in context.comments if comment.path}
        self.pending = [each for each in self.pending if self._marker(each.id) not in last_lines]

    def _adjust(self, error: ForgeError, failures: int) -> None:
        if isinstance(error, VerdictRefused) and self.state != "commented":
            self.refusal = f"The verdict was **{_TITLES[self.state]}**, which was refused. {clean(error.reason)}"
            self.state = "commented"
        elif error.may_pass and failures <= TRIES:
            back_off(failures - 1)
        elif self.pending and not error.may_pass and not self.inline_is_refused:
            self.inline_is_refused = True
        else:
            raise error
