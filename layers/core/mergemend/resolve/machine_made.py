"""Lockfiles and generated files. Tools write them, so no model ever does."""

import posixpath
import re
import shlex
from dataclasses import dataclass

from mergemend.git import trees
from mergemend.git.conflicts import Conflict, Kind
from mergemend.git.merge import Merge
from mergemend.settings import Settings
from mergemend.source import paths, patterns
from mergemend.text.lines import readable

# A script or a style sheet under `dist/`, a minified one, or a source map.
_GENERATED_NAME = re.compile(r"(.*/)?(dist/.*\.(c?m?js|css|map)|.*\.min\.(js|css)|.*\.(c?m?js|css)\.map)", re.DOTALL)
_JULIA_LOCKFILE = re.compile(rb"(?:Julia)?Manifest(?:-v[\d.]+)?\.toml")
# `--hash=sha256:`, on a line of its own or after `name==version`.
_HASHED_REQUIREMENT = re.compile(rb"(?m)^(?:[ \t]*|[\w.\[\],-]+==.* )--hash=sha\d+:")
# A comment that starts with `@generated`, or that says both that the file is generated and that it is not to be edited.
_GENERATED_HEADER = re.compile(
    rb"(?mi)^[^\w\n]*(?:@generated\b|code generated .*do not edit"
    rb"|(?:this (?:file|code) (?:is|was|has been) )?(?:auto(?:matically)?[- ]?)?generated (?:by|from|file)\b"
    rb".*\n?.*(?:do not|don't) (?:edit|modify))"
)


@dataclass(frozen=True)
class MachineMade:
    """What sort of file a tool wrote, and the command that writes it again, if that is known."""

    is_lockfile: bool
    command: str | None = None

    @property
    def noun(self) -> str:
        return "a lockfile" if self.is_lockfile else "a generated file"


def classify(merge: Merge, conflict: Conflict, settings: Settings) -> MachineMade | None:
    """What sort of machine-made file the conflict is in, or None if people write it.

    Content counts only as the base or the ancestor has it: a pull request cannot exempt a file with a header.
    """
    path = conflict.path
    sides = conflict.sides[path]
    if conflict.kind in (Kind.SUBMODULE, Kind.SYMLINK):
        return None
    if paths.is_lockfile(path):
        return MachineMade(is_lockfile=True, command=paths.LOCKFILES.get(paths.name(path)))
    trusted = trees.content(merge.repository, sides.base or sides.ancestor)
    # Gleam's lockfile has a name that many other files have too, and Julia's differs from those by its capital.
    is_gleams = paths.name(path) == "manifest.toml" and b"generated" in trusted[:300]
    if is_gleams or _JULIA_LOCKFILE.fullmatch(posixpath.basename(path)):
        return MachineMade(is_lockfile=True)
    if paths.suffix(path) == ".txt" and _HASHED_REQUIREMENT.search(trusted):
        return MachineMade(is_lockfile=True, command=_compile_command(path, trusted))
    declared = merge.attributes.get((path, "linguist-generated"), "unspecified")
    if declared in ("set", "true") or patterns.matches(path, settings.paths.generated):
        return MachineMade(is_lockfile=False)
    looks_generated = _GENERATED_NAME.fullmatch(readable(path)) or _GENERATED_HEADER.search(trusted[:600])
    if looks_generated and declared == "unspecified":
        return MachineMade(is_lockfile=False)
    return None


def _compile_command(path: bytes, content: bytes) -> str:
    """The command that writes a requirements file with hashes, from the `.in` file beside it."""
    tool = "uv pip compile" if b"uv pip compile" in content[:1000] else "pip-compile"
    file = "./" + readable(posixpath.basename(path))
    source = file.removesuffix(".txt") + ".in"
    return f"{tool} --generate-hashes --output-file {shlex.quote(file)} {shlex.quote(source)}"


def regenerate(path: bytes, made: MachineMade) -> str:
    """One shell line that regenerates the file from the top of the work tree."""
    if not made.command:
        return "# run the tool that writes this file"
    folder = readable(posixpath.dirname(path))
    return f"(cd {shlex.quote('./' + folder)} && {made.command})" if folder else made.command
