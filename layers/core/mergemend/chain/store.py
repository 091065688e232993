"""A run's artifacts, at `STAGE/REPO_ID/RUN/ATTEMPT/NAME`. Every stage on every host reads and writes them here."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Protocol, TypeVar

from mergemend import limits
from mergemend.chain.artifacts import Artifact, File
from mergemend.chain.run import Run
from mergemend.outcomes import Outcome, Stop

Kept = TypeVar("Kept", bound=Artifact)


class Missing(Stop):
    def __init__(self, key: str, how: str = "is gone") -> None:
        super().__init__(Outcome.ARTIFACT_MISSING, f"The artifact `{key}` {how}.")


class TooLarge(Exception):
    pass


class Storage(Protocol):
    """Where a host keeps bytes by key. It raises Missing for a key that it lacks, and OSError when it fails."""

    def open(self, key: str) -> AbstractContextManager[IO[bytes]]: ...

    def write(self, key: str, content: IO[bytes]) -> None: ...

    def address(self, key: str) -> str:
        """Where an operator can find the key after the run. It is empty where nothing outlives the run."""


class Store:
    def __init__(self, storage: Storage, run: Run, attempt: int) -> None:
        self.storage = storage
        self.run = run
        self.attempt = attempt

    def key(self, file: File) -> str:
        return file.key(self.run.admission.repository_id, self.run.id, self.attempt)

    def put(self, artifact: Artifact, key: str | None = None) -> None:
        """Save an artifact under its kind's name, or under a key that other runs look for."""
        self.storage.write(key or self.key(artifact.FILE), io.BytesIO(artifact.model_dump_json().encode()))

    def put_bytes(self, file: File, content: bytes) -> None:
        self.storage.write(self.key(file), io.BytesIO(content))

    def get(self, kind: type[Kept], key: str | None = None) -> Kept:
        content = io.BytesIO()
        if key:
            self._copy(key, content, most_bytes=None)
        else:
            self._copy(self.key(kind.FILE), content, kind.FILE.most_bytes)
        return kind.model_validate_json(content.getvalue())

    def find(self, kind: type[Kept], key: str | None = None) -> Kept | None:
        try:
            return self.get(kind, key)
        except Missing:
            return None

    @contextmanager
    def writing(self, file: File) -> Iterator[Path]:
        """Yield a path to write to, whose content is saved when the block ends."""
        with tempfile.NamedTemporaryFile(prefix="mergemend-") as spool:
            yield Path(spool.name)
            self.storage.write(self.key(file), spool.file)

    @contextmanager
    def reading(self, file: File) -> Iterator[Path]:
        """Yield a private copy, so that what was checked cannot be swapped before it is used."""
        with tempfile.NamedTemporaryFile(prefix="mergemend-") as spool:
            self._copy(self.key(file), spool.file, file.most_bytes)
            spool.flush()
            yield Path(spool.name)

    def _copy(self, key: str, target: IO[bytes], most_bytes: int | None) -> None:
        with self.storage.open(key) as source:
            while chunk := source.read(limits.MIB):
                target.write(chunk)
                if most_bytes and target.tell() > most_bytes:
                    raise TooLarge(f"it is larger than the limit of {most_bytes // limits.MIB} MiB")
