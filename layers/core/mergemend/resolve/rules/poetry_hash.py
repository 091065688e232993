"""The `content-hash` of a `poetry.lock`: a digest of the parts of `pyproject.toml` that decide what is locked."""

import hashlib
import json
import tomllib
from typing import Any, NamedTuple

# The standard tables that a release of Poetry hashes besides its own, newest release first.
_RECIPES = (("project", "dependency-groups"), ("project",), ())
_ALWAYS_HASHED = ("dependencies", "source", "extras", "dev-dependencies")
_PROJECT_KEYS = ("requires-python", "dependencies", "optional-dependencies")


class Hashed(NamedTuple):
    """One side's `content-hash` line, and the manifest that it was made from."""

    line: bytes
    manifest: bytes


def merged_line(head: Hashed, base: Hashed, merged_manifest: bytes) -> bytes | None:
    """The hash line for the merged manifest, or None if it cannot be worked out.

    Poetry's releases hash different things, so a recipe is used only if it reproduces the hash on both sides.
    """
    for tables in _RECIPES:
        try:
            of_head = _digest(head.manifest, tables)
            of_base = _digest(base.manifest, tables)
            if of_head in head.line and of_base in base.line:
                return head.line.replace(of_head, _digest(merged_manifest, tables))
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
    poetry = parsed.get("tool", {}).get("poetry", {})
    own = {key: value for key, value in poetry.items() if key in (*_ALWAYS_HASHED, "group")}
    if hashed:
        hashed["tool"] = {"poetry": own}
    else:
        # With no standard table, Poetry's own keys stand at the top, and a missing one is hashed as null.
        hashed = dict.fromkeys(_ALWAYS_HASHED) | own
    return hashlib.sha256(json.dumps(hashed, sort_keys=True).encode()).hexdigest().encode()
