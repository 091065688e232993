"""The `content-hash` of a `poetry.lock`: a digest of the parts of `pyproject.toml` that decide what is locked."""

import hashlib
import json
import tomllib
from typing import Any

_ALWAYS_HASHED = ("dependencies", "source", "extras", "dev-dependencies")
_PROJECT_KEYS = ("requires-python", "dependencies", "optional-dependencies")


def merged_line(head: tuple[bytes, bytes], base: tuple[bytes, bytes], merged_manifest: bytes) -> bytes | None:
    """Each side is its hash line and its manifest.

    Poetry's releases hash different things, so a recipe is used only if it reproduces the hash on both sides.
    """
    for tables in (("project", "dependency-groups"), ("project",), ()):
        try:
            old = [_digest(manifest, tables) for _, manifest in (head, base)]
            if old[0] in head[0] and old[1] in base[0]:
                return head[0].replace(old[0], _digest(merged_manifest, tables))
        except (ValueError, TypeError, AttributeError):
            return None
    return None


def _digest(manifest: bytes, tables: tuple[str, ...]) -> bytes:
    parsed = tomllib.loads(manifest.decode("utf-8-sig"))
    standard = {
        "project": {key: value for key, value in parsed.get("project", {}).items() if key in _PROJECT_KEYS},
        "dependency-groups": parsed.get("dependency-groups"),
    }
    hashed: dict[str, Any] = {name: standard[name] for name in tables if standard[name]}
    own = {k: v for k, v in parsed.get("tool", {}).get("poetry", {}).items() if k in (*_ALWAYS_HASHED, "group")}
    hashed = hashed | {"tool": {"poetry": own}} if hashed else dict.fromkeys(_ALWAYS_HASHED) | own
    return hashlib.sha256(json.dumps(hashed, sort_keys=True).encode()).hexdigest().encode()
