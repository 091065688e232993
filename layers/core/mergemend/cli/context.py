"""`mergemend context`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mergemend.cli import options, output
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code

if TYPE_CHECKING:
    from mergemend.forges.address import Address
    from mergemend.forges.protocol import Forge


def context(
    url: Annotated[str, Argument(metavar="URL", help="The pull request or merge request.")],
    forge: options.Forge = None,
    comment: Annotated[str | None, Option(metavar="ID", help="Print all of what was cut.")] = None,
) -> None:
    """Print a pull request's discussion as the agents read it."""
    from mergemend.discussion.rendering import PAGE
    from mergemend.forges.address import parse
    from mergemend.forges.clients import connect
    from mergemend.forges.models import Access, ForgeError

    address = parse(url, forge)
    wanted = (comment or f"{PAGE}1").strip().removeprefix("#")
    if address.on_issue:
        raise Stop(Outcome.USAGE, "That is the URL of an issue. Give that of a pull request.")
    client = connect(Access(address.forge, address.url, address.repository, address.token()))
    try:
        text = _text(client, address, wanted)
    except ForgeError as error:
        if error.status not in (401, 404):
            raise
        raise Stop(Outcome.USAGE, f"{error.reason} Check the URL{address.token_hint}.") from None
    if text is None:
        raise Stop(Outcome.USAGE, f"{address.link} has no comment {code(wanted)}.")
    output.say(text.rstrip("\n"))


def _text(client: "Forge", address: "Address", wanted: str) -> str | None:
    """The page, the description or the comment that `wanted` names, or None if there is none."""
    from mergemend.discussion.rendering import DESCRIPTION, PAGE, UNTRUSTED, Document
    from mergemend.text.markdown import fenced

    page = wanted.removeprefix(PAGE)
    if wanted.startswith(PAGE) and page.isdecimal():
        return Document(client.context(address.number), address.link).page(int(page))
    pull = client.pull_request(address.number) if wanted == DESCRIPTION else None
    body = pull.body if pull else client.comment_body(address.number, wanted)
    if body is None:
        return None
    return f"{UNTRUSTED}\n\n{fenced(body)}"
