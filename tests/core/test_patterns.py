"""Path patterns mean what they mean to git."""

import random
from itertools import product

import pytest

from mergemend.source.patterns import matches

PATHS = ["/".join(parts) for depth in (1, 2, 3, 4) for parts in product(["a", "b", "x.yml", "Deploy"], repeat=depth)]
STEPS = ["a", "b", "*", "**", "*.yml", "deploy", "?", "[ab]", "[!a]", "x.*"]


def by_git(repo, patterns, paths):
    (repo.path / ".gitignore").write_text("".join(f"{pattern}\n" for pattern in patterns))
    options = "-c", "core.ignoreCase=true", "check-ignore", "--no-index", "-z", "--stdin"
    return set(repo.git(*options, stdin="\0".join(paths).encode(), check=False).decode().split("\0")[:-1])


def test_random_patterns_match_what_git_ignores(repo):
    chance = random.Random(1)

    def pattern():
        steps = "/".join(chance.choices(STEPS, k=chance.randint(1, 3)))
        return chance.choice(["", "", "!"]) + chance.choice(["", "", "/"]) + steps + chance.choice(["", "", "/"])

    matched = 0
    for _ in range(120):
        patterns = [pattern() for _ in range(chance.randint(1, 4))]
        expected = by_git(repo, patterns, PATHS)
        assert {path for path in PATHS if matches(path.encode(), patterns)} == expected, patterns
        matched += bool(expected)
    assert matched > 60


@pytest.mark.parametrize(
    "patterns",
    [
        ["**/deploy/**/*.yml"],
        ["svc/deploy/*", "!svc/deploy/dev.yml"],
        ["svc/", "!svc/deploy/dev.yml"],
        ["svc/*.yml", "a b"],
        ["# prod.yml", "", "prod.yml  ", "\\#a", "\\!a"],
        ["!", "a\\", "[", "/", "dev.yml"],
        ["svc/**/x"],
    ],
)
def test_patterns_that_people_write(repo, patterns):
    paths = [
        "svc/deploy/prod.yml",
        "svc/deploy/dev.yml",
        "svc/deploy/eu/a.yml",
        "svc/a.yml",
        "a b",
        "#a",
        "!a",
        "svc/a\nb/x",
    ]
    assert {path for path in paths if matches(path.encode(), patterns)} == by_git(repo, patterns, paths) != set()
