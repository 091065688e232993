"""The frozen samples, as the tests read them."""

import json
import re
from pathlib import Path

V1 = Path(__file__).parent / "v1"


def load(path):
    return json.loads(path.read_bytes())


def lost(stored, opened, where=""):
    """The places where a stored value is missing from what was opened, or differs. New fields are no loss."""
    if isinstance(stored, dict) and isinstance(opened, dict):
        missing = [f"{where}/{key}" for key in stored if key not in opened]
        shared = (key for key in stored if key in opened)
        return missing + [place for key in shared for place in lost(stored[key], opened[key], f"{where}/{key}")]
    if isinstance(stored, list) and isinstance(opened, list) and len(stored) == len(opened):
        pairs = enumerate(zip(stored, opened, strict=True))
        return [place for n, pair in pairs for place in lost(*pair, f"{where}/{n}")]
    return [] if stored == opened else [where]


class StoredRun:
    """What one run left in S3 and on the forge."""

    def __init__(self, name):
        self.name, self.folder = name, V1 / "runs" / name
        about = load(self.folder / "run.json")
        self.id, self.repository_id = about["id"], about["repository_id"]
        self.posted = load(self.folder / "posted.json")
        files = sorted(path for path in (self.folder / "s3").rglob("*") if path.is_file())
        self.objects = {path.relative_to(self.folder / "s3").as_posix(): path for path in files}

    def path(self, name):
        return next((path for path in self.objects.values() if path.name == name), None)

    @property
    def task(self):
        return load(self.path("task.json"))["task"]

    @property
    def verified(self):
        return load(self.path("result.json"))

    def unpack(self, repo, *names):
        """Git itself takes in the objects of these bundles and packs."""
        for name in names:
            data = self.path(name).read_bytes()
            repo.git("index-pack", "--stdin", stdin=data[re.search(rb"(?m)^PACK", data).start() :])


RUNS = [StoredRun(folder.name) for folder in sorted((V1 / "runs").iterdir())]
