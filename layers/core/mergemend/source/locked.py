"""Whether a lockfile holds one entry for each package that its entries depend on."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mergemend.source import data, paths
from mergemend.text.lines import readable

# A `[[package]]` header with the plain keys right under it, and apart from that its name.
_PACKAGE_TABLE = re.compile(rb'(?m)^(\[\[package\]\]\r?\nname = "(.*)"\r?\n(?:\w.*\n)*+)')


def newly_missing(path: bytes, before: Sequence[bytes], after: bytes) -> set[str]:
    """The packages that `after` refers to and lacks, and that none of `before` lacked. Empty for an unknown format."""
    reader = _READERS.get(paths.name(path))
    if not reader:
        return set()
    try:
        missing = set(reader(after))
        if not missing:
            return set()
        return missing.difference(*map(reader, before))
    except (AttributeError, KeyError, TypeError, IndexError, RecursionError):
        # It has another shape than the tool gives it, so nothing can be said about it.
        return set()


def newly_doubled(before: Sequence[bytes], after: bytes) -> list[bytes]:
    """The packages that stand twice, with the same version and source, in a lockfile that is a list of tables."""
    merged, *earlier = (Counter(_PACKAGE_TABLE.findall(text)) for text in (after, *before))
    doubled = []
    for (table, name), times in merged.items():
        if times > max(1, *(counts[table, name] for counts in earlier)):
            doubled.append(name)
    return doubled


def _load(suffix: bytes, content: bytes) -> Any:
    parsed = data.load(b"lock" + suffix, content)
    return parsed.value if parsed else {}


def _npm(content: bytes) -> Iterator[str]:
    root = _load(b".json", content)
    packages = root.get("packages") or dict(_npm_version_1("", root))
    for place, package in packages.items():
        parts = place.split("/") if place else []
        for name in [*package.get("dependencies", ()), *package.get("devDependencies", ())]:
            # Node looks in the package's own `node_modules`, and then in that of each folder above it.
            if not any("/".join([*parts[:n], "node_modules", name]) in packages for n in range(len(parts) + 1)):
                yield name


def _npm_version_1(place: str, package: Any) -> Iterator[tuple[str, Any]]:
    """Each nested entry of npm's first format, with its place, in the flat shape of the later formats."""
    for name, inner in package.get("dependencies", {}).items():
        yield f"{place}node_modules/{name}", {"dependencies": inner.get("requires", ())}
        yield from _npm_version_1(f"{place}node_modules/{name}/", inner)


def _pnpm(content: bytes) -> Iterator[str]:
    root = _load(b".yaml", content)[-1]
    entries = root.get("snapshots") or root.get("packages") or {}
    held = {key.lstrip("/") for key in entries}
    for user in [root, *(root.get("importers") or {}).values(), *entries.values()]:
        for group in ("dependencies", "devDependencies", "optionalDependencies"):
            for name, wanted in (user.get(group) or {}).items():
                version = wanted["version"] if isinstance(wanted, dict) else wanted
                spellings = {f"{name}@{version}", f"{name}/{version}", version.lstrip("/")}
                if not version.startswith("link:") and held.isdisjoint(spellings):
                    yield f"{name}@{version}"


def _yarn(content: bytes) -> Iterator[str]:
    text = readable(content).replace("\r", "").replace('"', "")
    # An entry's unindented heading lists every `name@range` that the entry satisfies.
    headings = re.findall(r"(?m)^(\S.*):$", text)
    held = {key.replace("@npm:", "@") for heading in headings for key in heading.split(", ")}
    for block in re.findall(r"(?m)^  dependencies:\n((?:    .*\n)*)", text):
        for name, wanted in re.findall(r"(?m)^    (\S+?):? (.*)$", block):
            key = f"{name}@{wanted}".replace("@npm:", "@")
            if key not in held:
                yield key


def _cargo(content: bytes) -> Iterator[str]:
    packages = _load(b".toml", content)["package"]
    held = {key for each in packages for key in (each["name"], f"{each['name']} {each['version']}")}
    # A dependency is written as `name`, `name version` or `name version (source)`.
    wanted = (" ".join(name.split()[:2]) for each in packages for name in each.get("dependencies", ()))
    return (name for name in wanted if name not in held)


def _python(content: bytes) -> Iterator[str]:
    """The packages that a Python lockfile lacks. uv lists dependencies as tables, Poetry by name, PDM as strings."""

    def normalised(requirement: Any) -> str:
        name = requirement["name"] if isinstance(requirement, dict) else re.split(r"[^\w.-]", requirement)[0]
        return re.sub(r"[-_.]+", "-", name).lower()

    packages = _load(b".toml", content)["package"]
    held = set(map(normalised, packages))
    for package in packages:
        groups = [
            package.get("dependencies", ()),
            *package.get("dev-dependencies", {}).values(),
            *package.get("optional-dependencies", {}).values(),
        ]
        for group in groups:
            yield from (name for name in map(normalised, group) if name not in held)


def _composer(content: bytes) -> Iterator[str]:
    root = _load(b".json", content)
    packages = [*root["packages"], *(root.get("packages-dev") or ())]
    held = {name for each in packages for name in (each["name"], *each.get("provide", ()), *each.get("replace", ()))}
    # A name with no slash is PHP itself, or one of its extensions.
    return (name for each in packages for name in each.get("require", ()) if "/" in name and name not in held)


def _bundler(content: bytes) -> Iterator[str]:
    text = readable(content)
    # A locked gem is indented by four, what it needs by six, and what the project needs by two.
    held = set(re.findall(r"(?m)^ {4}([\w.-]+) \(", text))
    listed = text.partition("\nDEPENDENCIES")[2]
    wanted = [*re.findall(r"(?m)^ {6}([\w.-]+)", text), *re.findall(r"(?m)^ {2}([A-Za-z][\w.-]*)", listed)]
    return (name for name in wanted if name not in held and name != "bundler")


def _cocoapods(content: bytes) -> Iterator[str]:
    text = readable(content).replace('"', "").partition("\nDEPENDENCIES")[0]
    # A locked pod is indented by two, and what it needs by four.
    held = set(re.findall(r"(?m)^ {2}- (\S+)", text))
    return (name for name in re.findall(r"(?m)^ {4}- (\S+)", text) if name not in held)


def _nix(content: bytes) -> Iterator[str]:
    nodes = _load(b".json", content)["nodes"]
    wanted = (name for node in nodes.values() for name in node.get("inputs", {}).values())
    return (name for name in wanted if isinstance(name, str) and name not in nodes)


def _mix(content: bytes) -> Iterator[str]:
    text = readable(content)
    held = set(re.findall(r'(?m)^ *"(\w+)":', text))
    return (name for name in re.findall(r"\{:(\w+), [^{}]{0,200}optional: false", text) if name not in held)


# Each reader gives the packages that a lockfile refers to and does not hold.
_READERS: dict[str, Callable[[bytes], Iterator[str]]] = {
    "package-lock.json": _npm,
    "npm-shrinkwrap.json": _npm,
    "pnpm-lock.yaml": _pnpm,
    "yarn.lock": _yarn,
    "cargo.lock": _cargo,
    "uv.lock": _python,
    "poetry.lock": _python,
    "pdm.lock": _python,
    "composer.lock": _composer,
    "gemfile.lock": _bundler,
    "podfile.lock": _cocoapods,
    "flake.lock": _nix,
    "mix.lock": _mix,
}
