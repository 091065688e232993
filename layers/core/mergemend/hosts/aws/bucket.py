"""Artifacts in S3, and the signed URLs through which the agent's task reaches some of them."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

from botocore.exceptions import BotoCoreError, ClientError

from mergemend.chain.artifacts import (
    BACKGROUND,
    CANDIDATE,
    DRAFT,
    INDEX,
    REPOSITORY,
    TRANSCRIPT,
    Account,
    Assignment,
    File,
)
from mergemend.chain.run import Run
from mergemend.chain.store import Missing, Store
from mergemend.hosts.aws.manifest import Manifest, Upload

# The task's hour, and the time that Fargate may take to place and start it.
_URL_SECONDS = 4_500


class Bucket:
    def __init__(self, name: str, client: Callable[[str], Any]) -> None:
        self._name = name
        self._client = client

    @contextmanager
    def open(self, key: str) -> Iterator[IO[bytes]]:
        with _as_storage_errors(key):
            found = self._client("s3").get_object(Bucket=self._name, Key=key)
            with closing(found["Body"]) as body:
                yield body

    def write(self, key: str, content: IO[bytes]) -> None:
        with _as_storage_errors(key):
            self._client("s3").put_object(Bucket=self._name, Key=key, Body=content)

    def address(self, key: str) -> str:
        return f"s3://{self._name}/{key}"

    def make_manifest(self, run: Run) -> str:
        """Sign URLs for exactly the keys that the task needs. Its overrides hold 8,192 characters, so it gets one."""
        store = Store(self, run, run.attempt)
        inputs = [REPOSITORY, INDEX, Assignment.FILE, DRAFT if run.command == "resolve" else BACKGROUND]
        manifest = Manifest(
            run=run.id,
            command=run.command,
            record=run.model_dump(mode="json"),
            downloads={file.name: self._download_url(store, file) for file in inputs},
            uploads={file.name: self._upload_form(store, file) for file in (CANDIDATE, Account.FILE, TRANSCRIPT)},
        )
        store.put(manifest)
        return self._download_url(store, Manifest.FILE)

    def _download_url(self, store: Store, file: File) -> str:
        where = {"Bucket": self._name, "Key": store.key(file)}
        return str(self._client("s3").generate_presigned_url("get_object", where, _URL_SECONDS))

    def _upload_form(self, store: Store, file: File) -> Upload:
        """An upload goes by a form, because a presigned PUT cannot limit the size."""
        size = [["content-length-range", 1, file.most_bytes]]
        return Upload(
            **self._client("s3").generate_presigned_post(self._name, store.key(file), None, size, _URL_SECONDS)
        )


@contextmanager
def _as_storage_errors(key: str) -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError) and error.response["Error"]["Code"] == "NoSuchKey":
            raise Missing(key) from None
        raise OSError(str(error)) from error
