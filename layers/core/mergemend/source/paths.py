"""Classes of files that get special care, told by their paths."""

import posixpath
import re
from collections.abc import Iterable

from mergemend.settings import FILE as SETTINGS_FILE
from mergemend.source.patterns import matches
from mergemend.text.lines import readable

_WORKFLOWS = re.compile(
    r"\.(github|gitea|forgejo)/(workflows|actions)/.*|\.(circleci|buildkite|gitlab/ci|aoneci)/.*"
    r"|(.*/)?(.*\.gitlab-ci\.ya?ml|jenkinsfile)"
    r"|\.?(travis|drone|cirrus|appveyor|azure-pipelines|bitbucket-pipelines)\.ya?ml",
    re.DOTALL,
)
_CHANGELOG = re.compile(r"(change-?log|changes|history|news|whats-?new|release[-_ ]?notes|releases)([-_.][\w.-]*)?")
_AUTHORS = re.compile(r"(authors|contributors|thanks|credits|\.mailmap)(\.\w+)?")
_LIST = re.compile(
    r".*\.(txt|in|list|lst|csv|tsv|properties|env|sum|mod)|\.\w*(ignore|attributes|env)|codeowners|.*list"
)
_MANIFEST = re.compile(
    r"(package|composer|bower|component|deno|jsr)\.json|(cargo|pyproject)\.toml|go\.mod|pom\.xml|setup\.(py|cfg)"
    r"|.*(requirements|constraints).*\.(txt|in)|build\.gradle(\.kts)?|gemfile|pipfile|.*\.(gemspec|csproj)"
    r"|pnpm-workspace\.yaml|\.pre-commit-config\.ya?ml|libs\.versions\.toml"
)
# Each with the command that regenerates it.
LOCKFILES = {
    "package-lock.json": "npm install --package-lock-only --ignore-scripts",
    "npm-shrinkwrap.json": "npm install --package-lock-only --ignore-scripts",
    "pnpm-lock.yaml": "pnpm install --lockfile-only --ignore-scripts",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install --lockfile-only",
    "bun.lockb": "bun install",
    "deno.lock": "deno install",
    "uv.lock": "uv lock",
    "poetry.lock": "poetry lock",
    "pdm.lock": "pdm lock --update-reuse",
    "pipfile.lock": "pipenv lock",
    "pixi.lock": "pixi lock",
    "cargo.lock": "cargo update --workspace",
    "go.sum": "go mod tidy",
    "go.work.sum": "go work sync",
    "gemfile.lock": "bundle lock",
    "gems.locked": "bundle lock",
    "composer.lock": "composer update --minimal-changes --no-install",
    "podfile.lock": "pod install",
    "package.resolved": "swift package resolve",
    "pubspec.lock": "dart pub get",
    "mix.lock": "mix deps.get",
    "packages.lock.json": "dotnet restore --force-evaluate",
    "paket.lock": "dotnet paket install",
    "gradle.lockfile": "gradle dependencies --write-locks",
    "flake.lock": "nix flake lock",
    ".terraform.lock.hcl": "terraform init -backend=false",
    "chart.lock": "helm dependency update",
    "module.bazel.lock": "bazel mod deps --lockfile_mode=update",
    "cabal.project.freeze": "cabal freeze",
}
# Those whose command depends on the project, and whatever else is named like a lockfile.
_OTHER_LOCKFILES = re.compile(
    r".*\.(lock|lockb|locked|lockfile)|.*[.-]lock\.(json|ya?ml|toml|hcl)|pylock\.(.*\.)?toml|shrinkwrap\.yaml"
    r"|cartfile\.resolved|cpanfile\.snapshot|dub\.selections\.json|maven_install\.json"
    r"|lake-manifest\.json|atlas\.sum|verification-metadata\.xml|.*[.-]lock\.txt",
    re.DOTALL,
)
MARKUP = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".rdoc")
PROSE = (*MARKUP, ".txt", "")


def name(path: bytes) -> str:
    """The file's name without its folder, in lower case."""
    return readable(posixpath.basename(path)).lower()


def suffix(path: bytes) -> str:
    return posixpath.splitext(name(path))[1]


def is_workflow(path: bytes) -> bool:
    return bool(_WORKFLOWS.fullmatch(readable(path).lower()))


def is_protected(path: bytes, patterns: Iterable[str]) -> bool:
    return is_workflow(path) or name(path) in ("codeowners", SETTINGS_FILE) or matches(path, patterns)


def is_lockfile(path: bytes) -> bool:
    return name(path) in LOCKFILES or bool(_OTHER_LOCKFILES.fullmatch(name(path))) or b"esy.lock/" in path


def is_changelog(path: bytes) -> bool:
    return suffix(path) in PROSE and bool(_CHANGELOG.fullmatch(name(path)))


def is_author_list(path: bytes) -> bool:
    return suffix(path) in PROSE and bool(_AUTHORS.fullmatch(name(path)))


def is_a_list(path: bytes) -> bool:
    """Whether each line of the file stands for itself, as a requirement, a setting or an author does."""
    return is_author_list(path) or (bool(_LIST.fullmatch(name(path))) and name(path) != "cmakelists.txt")


def is_manifest(path: bytes) -> bool:
    in_requirements = posixpath.basename(posixpath.dirname(path)) == b"requirements" and suffix(path) in (".txt", ".in")
    return in_requirements or bool(_MANIFEST.fullmatch(name(path)))
