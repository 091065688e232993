"""The rules against conflicts with a planted truth, in real files. Exits 1 if any is settled wrongly.

A format that the clones lack is tried on the tests' seed files, and those cases do not count towards --cases.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath

import corpus  # noqa: F401  (It puts the tests' support on the path.)
from support.planted import sources, trial
from support.planted.formats import FORMATS, format_of

# Each merge has one kind of history, and they take turns.
ROTATION = ["plain", "picked", "plain", "plain", "squashed", *["plain"] * 4, "reverted", *["plain"] * 6]
FILES_OF_A_FORMAT = 2  # in one merge
LARGEST_FILE = 400_000
COLUMNS = ("conflicting", "settled", "wrong")


def git(clone, *arguments):
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout


def real_files(clones):
    """For each format, the files of each clone that has some."""
    found = defaultdict(lambda: defaultdict(list))
    for clone in clones:
        # Without sizes, which git could not give for the files that a partial clone lacks.
        for record in filter(None, git(clone, "ls-tree", "-rz", "HEAD").split(b"\0")):
            details, path = os.fsdecode(record).split("\t", 1)
            mode, _, oid = details.split()
            if mode.startswith("100") and path.isascii() and (form := format_of(PurePosixPath(path).name)):
                found[form.name][clone].append((path, oid))
    return {name: list(by_clone.items()) for name, by_clone in found.items()}


def draw(by_clone, chance):
    """An excerpt of one file. A clone with thousands of fixtures is as likely as one with ten files."""
    for _ in range(8):
        clone, files = chance.choice(by_clone)
        path, oid = chance.choice(files)
        try:
            content = git(clone, "cat-file", "blob", oid)
        except subprocess.CalledProcessError:
            continue
        if len(content) <= LARGEST_FILE and (
            source := sources.excerpt(PurePosixPath(path).name, f"{clone}:{path}", content, chance)
        ):
            return source
    return None


def one_merge(files, seed, keep, number):
    """The counts of one merge, by table, row and column."""
    chance, history = random.Random(f"{seed}/{number}"), ROTATION[number % len(ROTATION)]
    drawn = []
    for form in FORMATS:
        real = [draw(files[form.name], chance) for _ in range(FILES_OF_A_FORMAT)] if form.name in files else []
        drawn += list(filter(None, real)) or [source for source in sources.seeds() if source.form is form]
    counts = Counter()
    for n, verdict in enumerate(trial.run(trial.batch(drawn, chance, trial.MOST_CASES, history), history)):
        for table, row in rows_of(verdict):
            counts[table, row, "conflicting"] += 1
            counts[table, row, "settled"] += verdict.result is not None
            counts[table, row, "wrong"] += verdict.is_wrong
        if verdict.is_wrong and keep:
            write(keep / f"{number}-{n}-{verdict.case.scenario}-{'-'.join(verdict.rules)}", verdict)
    return counts


def rows_of(verdict):
    case = verdict.case
    if case.source.is_seed:
        return [("format, on seed files", case.source.form.name), ("total", "seed files")]
    rows = [("format", case.source.form.name), ("scenario", case.scenario), ("total", "real files")]
    return rows + [("edit", kind) for kind in set(case.kinds)] + [("rule", rule) for rule in verdict.rules]


def write(folder, verdict):
    case = verdict.case
    folder.mkdir(parents=True, exist_ok=True)
    texts = {"ancestor": case.ancestor, "head": case.head[-1], "base": case.base[-1]}
    texts |= {f"right-{n}": text for n, text in enumerate(case.right, 1)}
    for side in ("head", "base"):
        texts |= {f"{side}-commit-{n}": text for n, text in enumerate(getattr(case, side)[:-1], 1)}
    for name, text in texts.items():
        (folder / name).write_bytes(case.encode(text))
    (folder / "result").write_bytes(verdict.result)
    (folder / "edits").write_text(verdict.describe() + "\n")


def show(counts):
    for table in ("format", "format, on seed files", "scenario", "edit", "rule", "total"):
        print(f"\n{table:32}" + "".join(f"{column:>12}" for column in COLUMNS))
        for row in sorted({key[1] for key in counts if key[0] == table}):
            print(f"  {row:30}" + "".join(f"{counts[table, row, column]:12,}" for column in COLUMNS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--cases", type=int, default=50_000, help="how many conflicting cases to reach, at least")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a directory for the wrong cases")
    given = parser.parse_args()
    started, counts = time.monotonic(), Counter()
    work = partial(one_merge, real_files(given.clones), given.seed, given.keep)
    with ProcessPoolExecutor(given.jobs) as pool:
        for first in count(0, given.jobs):
            for more in pool.map(work, range(first, first + given.jobs)):
                counts.update(more)
            done = counts["total", "real files", "conflicting"]
            if not done:
                parser.error("The clones have no file in which a conflict can be planted.")
            print(f"{done:,} of {given.cases:,}", end="\r", file=sys.stderr)
            if done >= given.cases:
                break
    show(counts)
    print(f"\n{done / (time.monotonic() - started):.0f} conflicting cases a second.")
    return int(any(counts["total", row, "wrong"] for row in ("real files", "seed files")))


if __name__ == "__main__":
    sys.exit(main())
