"""The sections of a comment that come from the repository or a model. Verify writes and cleans them."""

import shlex

from mergemend.chain import comments, verifying
from mergemend.chain.artifacts import Verified
from mergemend.chain.run import Pinned
from mergemend.chain.store import Store
from mergemend.git import history
from mergemend.git.merge import Merge
from mergemend.outcomes import Outcome
from mergemend.results import FileReport, Result
from mergemend.text.lines import readable
from mergemend.text.markdown import clean, fenced, folded, span
from mergemend.text.plain import count, shorten, visible

_MOST_FILES = 60
_MOST_LINES = 10
_PREVIEW_CHARACTERS = 12_000
_PATCH_BYTES = 24_000
_DIFFS_CHARACTERS = 12_000


def sections(store: Store, merge: Merge, verified: Verified) -> dict[str, str]:
    result = verified.result
    urgent = [notice for notice in result.notices if notice.code == "regenerate"]
    others = [notice for notice in result.notices if notice.code != "regenerate"]
    found = verifying.explained(store, result) | {
        "urgent": comments.diagnostics("Regenerate before you merge", urgent),
        "files": _files(result.files),
        "notices": comments.diagnostics("Notices", others),
        "diffs": _bounded(comments.diffs(others)),
        "commands": "\n".join(result.commands),
    }
    if result.outcome is not Outcome.RESOLVED:
        return found
    change = readable(history.diff(merge.repository, merge.tree, verified.tree))
    preview = fenced(shorten(change, _PREVIEW_CHARACTERS), "diff") if change else "It keeps the files as git left them."
    return found | {
        "summary": found["summary"] or _by_rules(merge, result),
        "preview": folded("The resolution, against git's automatic merge", preview),
        "patch": _patch(store.run.commits, merge, verified.tree),
    }


def _bounded(diffs: list[str]) -> str:
    shown: list[str] = []
    while diffs and sum(map(len, shown)) + len(diffs[0]) <= _DIFFS_CHARACTERS:
        shown.append(diffs.pop(0))
    if diffs:
        shown.append(f"*{count(len(diffs), 'more diff')} left out. `git show --remerge-diff` has them.*")
    return "\n\n".join(shown)


def _files(files: list[FileReport]) -> str:
    if not files:
        return ""
    # What is still open comes first, so that it is never what gets cut.
    ordered = sorted(files, key=lambda file: file.resolved_by is not None)
    listed = [f"- {span(file.path[:300])} ({file.kind}): {_how(file)}" for file in ordered[:_MOST_FILES]]
    if len(files) > _MOST_FILES:
        listed.append(f"- And {count(len(files) - _MOST_FILES, 'more file')}.")
    return "**Conflicts**\n\n" + "\n".join(listed)


def _how(file: FileReport) -> str:
    noun = "rules" if len(file.rules) > 1 else "rule"
    rules = f"the {' and '.join(map(span, file.rules))} {noun}"
    if file.resolved_by:
        settlers = [rules] if file.rules else []
        if file.resolved_by == "agent":
            settlers.append("the agent")
        return f"settled by {' and '.join(settlers)}."
    parts = ["**not settled**.", clean(file.cause)]
    if file.open_lines:
        lines = ", ".join(map(str, file.open_lines[:_MOST_LINES]))
        if len(file.open_lines) > _MOST_LINES:
            lines += ", …"
        parts.append(f"Open: {len(file.open_lines)} of {count(file.hunks, 'hunk')}, near line {lines}.")
    if file.rules:
        parts.append(f"The rest was settled by {rules}.")
    return " ".join(parts)


def _by_rules(merge: Merge, result: Result) -> str:
    paths = [path for conflict in merge.conflicts for path in conflict.sides][:_MOST_FILES]
    commits = history.log(merge.repository, merge.base, merge.head, paths, 3)
    cause = "; ".join(f"{commit.short} {span(commit.subject[:100])}" for commit in commits)
    files = "file" if len(result.files) == 1 else "files"
    root = f"**Root cause:** the base changed the same {files}, in {cause}.\n\n" if cause else ""
    return f"{root}**Not verified:** rules merged the text. Nothing was built or run, so CI is the judge."


def _patch(pinned: Pinned, merge: Merge, tree: str) -> str:
    """The patch from the head's conflicted files to the resolved ones, if a comment can carry it unchanged."""
    paths = [path for conflict in merge.conflicts for path in conflict.sides]
    if merge.invented_paths or len(paths) > _MOST_FILES:
        return ""
    patch = history.diff(merge.repository, merge.head, tree, paths, "--binary", "--no-renames")
    text, names = readable(patch), shlex.join(map(readable, paths))
    block = fenced(text, "diff")
    survives_a_comment = text.encode() == patch and text in block and visible(names) == names
    if len(patch) > _PATCH_BYTES or not survives_a_comment:
        return ""
    commands = [
        shlex.join(["git", "fetch", pinned.base_url, f"refs/heads/{pinned.base_branch}"]),
        f"git merge --no-commit {merge.base}",
        f"git --literal-pathspecs reset -q -- {names}",
    ]
    if patch:
        commands.append("git apply --cached mergemend.patch")
    commands.append("git commit && git reset --hard && git push")
    script = fenced("\n".join(commands), "sh")
    if not patch:
        return script
    steps = f"Save this as `mergemend.patch`. Run the commands in a clean checkout of the branch at {merge.head[:10]}."
    return "\n\n".join([steps, block, script])
