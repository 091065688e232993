"""From the forge secret to the access that a stage gets, on any forge."""

from dataclasses import replace

from mergemend.forges.github import credentials as github
from mergemend.forges.models import Access, ForgeKind, Scope
from mergemend.forges.secret import Secret
from mergemend.git.signing import load_key
from mergemend.outcomes import Outcome, Stop


def issue(forge: ForgeKind, url: str, secret: Secret, repository: str, scope: Scope) -> Access:
    """Access to one repository for one scope. Only the `write` scope gets the signing key."""
    if forge == "aone":
        return Access(forge, url, repository, "")
    stored = secret.github if forge == "github" else secret.gitlab
    if not stored.is_set:
        remedy = "Run `mergemend setup`" if forge == "github" else "docs/deploying.md says how to add a token"
        raise Stop(Outcome.INFRA, f"The forge secret has no credentials for `{forge}`. {remedy}.")
    if forge == "github":
        access = github.issue(url, secret.github, repository, scope)
    else:
        from mergemend.forges.gitlab.client import identify

        access = identify(Access(forge, url, repository, stored.token))
    if not stored.signer or scope == "comment":
        return access
    # Checked for prepare too, so that a bad signer ends a run before a model is paid, and the comment can say so.
    load_key(stored.signer.key)
    if access.is_app and not stored.signer.email:
        raise Stop(
            Outcome.INFRA, "The forge secret's `signer` needs the `email` of the key's owner. An App owns no key."
        )
    return replace(
        access,
        has_signing_key=True,
        signing_key=stored.signer.key if scope == "write" else "",
        name=stored.signer.name or access.name,
        email=stored.signer.email or access.email,
    )
