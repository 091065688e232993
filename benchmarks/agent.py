"""The size of the first request, and whether the tools can say what people did. It measures no model's accuracy."""

import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import fields
from functools import cache

import corpus
from support.model import ModelServer, call, resolve

from mergemend.agent.codec import Codec
from mergemend.agent.config import AgentConfig
from mergemend.agent.session import Session
from mergemend.git import trees
from mergemend.git.conflicts import TEXT
from mergemend.git.hunks import SIDES
from mergemend.git.merge import compute
from mergemend.git.repository import Repository
from mergemend.resolve import rules
from mergemend.resolve.alignment import align
from mergemend.resolve.checkout import finish
from mergemend.resolve.draft import Draft
from mergemend.resolve.resolver.brief import open_items
from mergemend.resolve.verifier import conflicted_entries, verify
from mergemend.resolve.verifier.notices import chosen_option
from mergemend.settings import AgentSettings, Rules, Settings
from mergemend.task import Task
from mergemend.text import diff, lines

CONFIG = AgentConfig(model="openai:scripted")
NO_RULES = Settings(rules=Rules(**{rule.name: False for rule in fields(Rules)}), agent=AgentSettings(evaluator=False))


@cache
def server():
    started = ModelServer()
    os.environ.update(started.environment)
    return started


def ask(merge, settings, script):
    draft = Draft(merge)
    rules.apply(draft, settings)
    server().reset()
    server().resolver = [script(draft)]
    # A description as long as the brief will show.
    task = Task(merge.head, merge.base, "feature", "main", settings, 1, title="t" * 60, description="d" * 1_200)
    return finish(draft, task, Session(CONFIG), lambda _: None)


def edits_between(path, codec, old_runs, new_runs):
    runs, edits = list(old_runs), []
    for n, (old, new) in enumerate(zip(map(lines.split, old_runs), map(lines.split, new_runs), strict=True)):
        for edit in reversed(diff.edits(old, new)):
            now = lines.split(runs[n])
            # An insertion has to name a line beside it.
            start, end = edit.start, edit.end
            start, end = (start, end) if end > start else (start - 1, end) if start else (start, end + 1)
            before = b"".join(now[start:end])
            after = b"".join([*now[start : edit.start], *new[edit.new_start : edit.new_end], *now[edit.end : end]])
            pattern, offset = codec.pattern(codec.show(before)), len(b"".join(now[:start]))
            earlier = sum(len(pattern.findall(run)) for run in runs[:n])
            earlier += sum(found.start() < offset for found in pattern.finditer(runs[n]))
            texts = {"old": codec.show(before), "new": codec.show(after)}
            edits.append({"path": path, **texts, "reason": "As the person did.", "occurrence": earlier + 1})
            runs[n] = b"".join([*now[:start], after, *now[end:]])
    return edits


def replaying(draft, entries):
    """A script that gives the person's answer to each item, and their other edits with a file's last item."""
    answers, edits = {}, {}
    last = {item.file: item.id for item in open_items(draft)}
    for n, file in enumerate(draft.files):
        choice = chosen_option(file.conflict, entries)
        answers[f"{n + 1}"] = {"take": choice}
        holders = [
            entries[path] for path, each in file.conflict.options.get(choice, {}).items() if each and each.oid == TEXT
        ]
        text = trees.content(draft.merge.repository, holders[0]) if holders else file.regions.taking("head")
        aligned, codec = align(file.regions, text), Codec([file.regions.taking(side) for side in SIDES])
        for k, (hunk, written) in enumerate(zip(file.hunks, aligned.texts, strict=True)):
            sides = {hunk.head + hunk.base: "head+base", hunk.head: "head", hunk.base: "base"}
            answers[f"{n + 1}.{k + 1}"] = (
                {"take": sides[written]} if written in sides else {"text": codec.show(written)}
            )
        edits[last.get(n)] = edits_between(file.conflict.name, codec, file.regions.clean, aligned.clean)

    def script(asked):
        if asked.results:
            return call("decline", reason=asked.results[-1])
        items = ({"id": each, **answers[each]} for each in asked.ids)
        return resolve(*items, edits=[edit for each in asked.ids for edit in edits.get(each, [])])

    return script


def measure(case):
    with Repository.scratch(case.lender) as repository:
        merge, theirs = compute(repository, case.head, case.base), repository.commit(case.merge).tree
        ask(merge, Settings(), lambda _: call("decline", reason="Only the size is wanted."))
        size = server().asked[0].size if server().asked else None
        if verify(merge, theirs, Settings()).violations:
            return size, "the verifier refuses the person's merge"
        try:
            tree, result = ask(merge, NO_RULES, lambda draft: replaying(draft, conflicted_entries(merge, theirs)))
        except UnicodeDecodeError:
            return size, "not reproduced: another encoding"
        if "must be regenerated" in result.reason:
            return size, "has a lockfile or a generated file, which no model gets"
        return size, "reproduced" if tree == theirs else f"not reproduced: {case.merge[:7]} {result.reason[:150]!r}"


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        measured = list(pool.map(measure, corpus.from_arguments(__doc__), chunksize=4))
    sizes = [size for size, _ in measured if size]
    spread = ", ".join(f"p{share} {corpus.percentile(sizes, share / 100):,}" for share in (50, 90, 100))
    print(f"First request, in bytes, of {len(sizes)} merges: {spread}. The budget is {CONFIG.request_bytes:,}.")
    for verdict, n in Counter(verdict for _, verdict in measured).most_common():
        print(f"{n:5} {verdict}")
