"""The path patterns of `.mergemend.toml`, which are read as git reads a `.gitignore`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from mergemend.text.lines import readable


@dataclass(frozen=True)
class _Pattern:
    regex: re.Pattern[str]
    is_negated: bool
    needs_a_directory: bool

    def names(self, path: str, *, is_directory: bool) -> bool:
        """Whether the pattern fits the path itself. pathspec captures a group when it fits only a directory above."""
        found = self.regex.search(path)
        return found is not None and not any(found.groups()) and (is_directory or not self.needs_a_directory)


def matches(path: bytes, patterns: Iterable[str]) -> bool:
    """Whether git would ignore the file under these patterns, on a file system that ignores letter case."""
    compiled = [pattern for text in patterns if (pattern := _compile(text.lower()))]
    parts = readable(path).lower().replace("\n", "\0").split("/")
    # Git decides each step of the path by itself, so `!` cannot take out what lies in a directory that matched.
    for depth in range(1, len(parts) + 1):
        step = "/".join(parts[:depth])
        fitting = [pattern for pattern in compiled if pattern.names(step, is_directory=depth < len(parts))]
        if fitting and not fitting[-1].is_negated:
            return True
    return False


@lru_cache(maxsize=1024)
def _compile(text: str) -> _Pattern | None:
    """One pattern, or None for what git passes over: a comment, a blank line, or a pattern that it cannot read."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    needs_a_directory = text.rstrip().endswith("/")
    try:
        regex, include = GitIgnoreSpecPattern.pattern_to_regex(text.rstrip()[:-1] if needs_a_directory else text)
        return _Pattern(re.compile(regex), not include, needs_a_directory) if regex else None
    except (ValueError, re.error):
        return None
