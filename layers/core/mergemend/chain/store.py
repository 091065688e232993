"""A run's artifacts, at `STAGE/REPO_ID/RUN/ATTEMPT/NAME`."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

from botocore.exceptions import ClientError

from mergemend import limits
from mergemend.chain import aws
from mergemend.chain.artifacts import Artifact, File, Upload, Verified
from mergemend.chain.environment import Environment
from mergemend.chain.run import Run
from mergemend.outcomes import Outcome, Stop

# The task's hour, and the time that Fargate may take to place and start it.
_URL_SECONDS = 4_500

Kept = TypeVar("Kept", bound=Artifact)


class _Bucket(Environment):
    bucket: str


class Missing(Stop):
    def __init__(self, key: str, how: str = "is gone") -> None:
        super().__init__(Outcome.ARTIFACT_MISSING, f"The artifact `{key}` {how}.")


class TooLarge(Exception):
    pass


class Store:
    def __init__(self, run: Run, attempt: int | None = None) -> None:
        self.run = run
        self.attempt = attempt or run.attempt
        self.bucket = _Bucket.read().bucket
        self._s3 = aws.client("s3")

    def key(self, file: File) -> str:
        return file.key(self.run.repository_id, self.run.id, self.attempt)

    def put(self, artifact: Artifact, key: str | None = None) -> None:
        self._write(key or self.key(artifact.FILE), artifact.model_dump_json().encode())

    def get(self, kind: type[Kept], key: str | None = None) -> Kept:
        return kind.model_validate_json(self._open(key or self.key(kind.FILE), None if key else kind.FILE).read())

    def find(self, kind: type[Kept], key: str | None = None) -> Kept | None:
        try:
            return self.get(kind, key)
        except Missing:
            return None

    def last_verified(self) -> tuple[int, Verified] | None:
        """For a run whose state is lost, or may be behind what its stages did."""
        for attempt in range(limits.REPLAYS + 1, 0, -1):
            if found := Store(self.run, attempt).find(Verified):
                return attempt, found
        return None

    @contextmanager
    def writing(self, file: File) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile(prefix="mergemend-") as spool:
            yield Path(spool.name)
            self._write(self.key(file), spool.file)

    @contextmanager
    def reading(self, file: File) -> Iterator[Path]:
        """One request, so that what was checked cannot be swapped before it is used."""
        with tempfile.NamedTemporaryFile(prefix="mergemend-") as spool:
            shutil.copyfileobj(self._open(self.key(file), file), spool, limits.MIB)
            spool.flush()
            yield Path(spool.name)

    def download_url(self, file: File) -> str:
        where = {"Bucket": self.bucket, "Key": self.key(file)}
        return str(self._s3.generate_presigned_url("get_object", where, _URL_SECONDS))

    def upload_form(self, file: File) -> Upload:
        """A form, because a presigned PUT cannot limit the size."""
        size = [["content-length-range", 1, file.most_bytes]]
        return Upload(**self._s3.generate_presigned_post(self.bucket, self.key(file), None, size, _URL_SECONDS))

    def _write(self, key: str, body: bytes | IO[bytes]) -> None:
        self._s3.put_object(Bucket=self.bucket, Key=key, Body=body)

    def _open(self, key: str, file: File | None) -> Any:
        try:
            found = self._s3.get_object(Bucket=self.bucket, Key=key)
        except ClientError as error:
            if error.response["Error"]["Code"] == "NoSuchKey":
                raise Missing(key) from None
            raise
        if file and file.most_bytes and found["ContentLength"] > file.most_bytes:
            found["Body"].close()
            raise TooLarge(f"it is larger than the limit of {file.most_bytes // limits.MIB} MiB")
        return found["Body"]
