"""The client for each kind of forge. Each is loaded when it is needed, with its library."""

from mergemend.forges.models import Access
from mergemend.forges.protocol import Forge, FullForge
from mergemend.outcomes import Outcome, Stop


def connect(access: Access) -> Forge:
    if access.forge == "aone":
        from mergemend.forges.aone import Aone

        return Aone(access)
    return connect_fully(access)


def connect_fully(access: Access) -> FullForge:
    if access.forge == "github":
        from mergemend.forges.github.client import GitHub

        return GitHub(access)
    if access.forge == "gitlab":
        from mergemend.forges.gitlab.client import GitLab

        return GitLab(access)
    raise Stop(Outcome.USAGE, "On Aone Code, mergemend has only `context` and `review`.")
