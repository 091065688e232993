"""Artifacts in a private folder."""

import shutil
from pathlib import Path
from typing import IO

from mergemend.chain.store import Missing


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def open(self, key: str) -> IO[bytes]:
        try:
            return (self.root / key).open("rb")
        except FileNotFoundError:
            raise Missing(key) from None

    def write(self, key: str, content: IO[bytes]) -> None:
        path = self.root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)

    def address(self, key: str) -> str:
        return ""
