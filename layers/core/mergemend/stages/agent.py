"""The agent's task. It has no forge credential and no right to the bucket: only the URLs in its manifest."""

import importlib
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import urllib3

from mergemend import limits
from mergemend.agent import config
from mergemend.agent.rounds import stopped
from mergemend.agent.session import Session
from mergemend.chain.artifacts import CANDIDATE, INDEX, REPOSITORY, TRANSCRIPT, Account, Assignment, Manifest, Upload
from mergemend.git import bundle
from mergemend.git.repository import Repository
from mergemend.outcomes import Stop
from mergemend.text.plain import redact

# Writing the same bytes to the same key again does no harm, so an upload is retried too.
_HTTP = urllib3.PoolManager(
    timeout=60,
    retries=urllib3.Retry(3, backoff_factor=0.5, status_forcelist=(500, 502, 503, 504), allowed_methods=None),
)


def main() -> None:
    # ECS stops a task with SIGTERM. As an exception, it still ends the agent's processes and saves the transcript.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        with tempfile.TemporaryDirectory(prefix="mergemend-") as folder, Repository.scratch() as repository:
            _work(Path(folder), repository)
            # The task's disk goes with it, and the run should not wait for files to be deleted or modules unloaded.
            os._exit(0)
    except Exception as error:
        # No traceback: a library's message may hold a signed URL or the model's key.
        sys.exit(redact(f"{type(error).__name__}: {error}", config.AgentConfig().secrets()))


def _work(folder: Path, repository: Repository) -> None:
    _download(os.environ.pop("MERGEMEND_MANIFEST_URL"), folder / Manifest.FILE.name)
    manifest = Manifest.model_validate_json((folder / Manifest.FILE.name).read_bytes())
    # An external agent runs as the same user, and has no need of the URLs.
    (folder / Manifest.FILE.name).unlink()
    for name, url in manifest.downloads.items():
        _download(url, folder / name)
    bundle.read_repository(repository, folder / REPOSITORY.name, folder / INDEX.name)
    task = Assignment.model_validate_json((folder / Assignment.FILE.name).read_bytes()).task
    command = importlib.import_module(f"mergemend.{manifest.command}.stages.propose")
    session = Session(config.from_environment(), task.settings.budget)
    try:
        account = command.work(manifest.run, repository, task, folder, session)
    except Stop as stop:
        account = Account(run=manifest.run, result=stopped(session, stop))
    finally:
        _save_transcript(manifest.uploads[TRANSCRIPT.name], session)
    if account.tree:
        bundle.write_candidate(repository, account.tree, task.parents, folder / CANDIDATE.name)
        _upload(manifest.uploads[CANDIDATE.name], (folder / CANDIDATE.name).read_bytes())
    _upload(manifest.uploads[Account.FILE.name], account.model_dump_json().encode())


def _save_transcript(form: Upload, session: Session) -> None:
    """Losing it must not cost the resolution."""
    try:
        _upload(form, session.transcript()[: limits.TRANSCRIPT_BYTES])
    except (OSError, urllib3.exceptions.HTTPError) as error:
        print(redact(f"The transcript was not saved: {error}"), file=sys.stderr)


def _download(url: str, path: Path) -> None:
    with _HTTP.request("GET", url, preload_content=False) as reply, path.open("wb") as out:
        if reply.status != 200:
            raise OSError(f"S3 answered {reply.status} for {path.name}")
        shutil.copyfileobj(reply, out, limits.MIB)


def _upload(form: Upload, data: bytes) -> None:
    reply = _HTTP.request("POST", form.url, fields={**form.fields, "file": ("file", data)})
    if reply.status >= 300:
        raise OSError(f"S3 answered {reply.status} to the upload of {form.fields['key']}")
