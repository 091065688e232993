"""The agent's task has no right to the bucket. Its manifest lists all that it can reach, by file name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

import urllib3
from pydantic import BaseModel

from mergemend.chain.artifacts import Artifact, File
from mergemend.chain.command import Command

# Writing the same bytes to the same key again does no harm, so an upload is retried too.
_HTTP = urllib3.PoolManager(
    timeout=60,
    retries=urllib3.Retry(3, backoff_factor=0.5, status_forcelist=(500, 502, 503, 504), allowed_methods=None),
)


class Upload(BaseModel):
    url: str
    fields: dict[str, str]


class Manifest(Artifact):
    FILE = File("agent", "manifest.json")

    run: str
    command: Command
    downloads: dict[str, str]
    uploads: dict[str, Upload]
    # The run as Dispatch had it. Only a task of the same release reads it.
    record: dict[str, Any] = {}


class SignedUrls:
    """The storage of a task, which is the keys in its manifest."""

    def __init__(self, manifest_url: str) -> None:
        with _download(manifest_url, Manifest.FILE.name) as content:
            self.manifest = Manifest.model_validate_json(content.read())

    @contextmanager
    def open(self, key: str) -> Iterator[IO[bytes]]:
        with _download(self.manifest.downloads[_name(key)], _name(key)) as content:
            yield content

    def write(self, key: str, content: IO[bytes]) -> None:
        form = self.manifest.uploads[_name(key)]
        with _as_os_errors():
            reply = _HTTP.request("POST", form.url, fields={**form.fields, "file": ("file", content.read())})
        if reply.status >= 300:
            raise OSError(f"S3 answered {reply.status} to the upload of {key}")

    def address(self, key: str) -> str:
        return ""


def _name(key: str) -> str:
    return key.rpartition("/")[2]


@contextmanager
def _download(url: str, name: str) -> Iterator[IO[bytes]]:
    with _as_os_errors(), _HTTP.request("GET", url, preload_content=False) as reply:
        if reply.status != 200:
            raise OSError(f"S3 answered {reply.status} for {name}")
        yield cast(IO[bytes], reply)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.HTTPError as error:
        raise OSError(str(error)) from error
