"""Sign URLs for exactly the keys that the agent's task needs, just before it starts."""

from mergemend.chain.artifacts import (
    BACKGROUND,
    CANDIDATE,
    DRAFT,
    INDEX,
    REPOSITORY,
    TRANSCRIPT,
    Account,
    Assignment,
    Manifest,
)
from mergemend.chain.run import Run
from mergemend.chain.store import Store


def dispatch(run: Run) -> None:
    store = Store(run)
    inputs = [REPOSITORY, INDEX, Assignment.FILE, DRAFT if run.request.command == "resolve" else BACKGROUND]
    # A task's overrides hold 8,192 characters, so it is given one URL, which leads to the others.
    manifest = Manifest(
        run=run.id,
        command=run.request.command,
        downloads={file.name: store.download_url(file) for file in inputs},
        uploads={file.name: store.upload_form(file) for file in (CANDIDATE, Account.FILE, TRANSCRIPT)},
    )
    store.put(manifest)
    run.manifest_url, run.next = store.download_url(Manifest.FILE), "verify"
