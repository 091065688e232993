"""Every frozen sample opens whole: each stored field is read, and keeps its value."""

import base64
import json
import tomllib
from contextlib import contextmanager
from dataclasses import asdict

import pytest
from compatibility.samples import RUNS, V1, StoredRun, load, lost

from mergemend import settings
from mergemend.agent.config import AgentConfig
from mergemend.agent.session import Session
from mergemend.chain import artifacts
from mergemend.fix import artifacts as fix
from mergemend.forges import secret
from mergemend.git import bundle
from mergemend.git.repository import Repository
from mergemend.hosts.aws.manifest import Manifest
from mergemend.resolve.stages.artifacts import Memory, SavedDraft
from mergemend.review import artifacts as review
from mergemend.review import ledger
from mergemend.text import markers

SHAPES = {
    "task.json": artifacts.Assignment,
    "manifest.json": Manifest,
    "report.json": artifacts.Account,
    "result.json": artifacts.Verified,
    "draft.json": SavedDraft,
}
BACKGROUNDS = {"review": review.ReviewBackground, "fix": fix.FixBackground}
FILES = [
    *(shape.FILE for shape in SHAPES.values()),
    artifacts.BACKGROUND,
    artifacts.REPOSITORY,
    artifacts.INDEX,
    artifacts.CANDIDATE,
    artifacts.TRANSCRIPT,
    artifacts.PACK,
    artifacts.FORK_PACK,
]


def runs_with(name):
    return pytest.mark.parametrize("run", [run for run in RUNS if run.path(name)], ids=lambda run: run.name)


def json_artifacts():
    for run in RUNS:
        for key, path in run.objects.items():
            if key.startswith("resolutions/"):
                yield pytest.param(Memory, path, id=f"{run.name}/resolution")
            elif path.suffix == ".json" and path.name != "transcript.json":
                yield pytest.param(SHAPES.get(path.name) or BACKGROUNDS[run.name], path, id=f"{run.name}/{path.name}")


def reopened(shape, stored):
    return json.loads(shape.model_validate_json(json.dumps(stored)).model_dump_json())


@contextmanager
def repository_of(run):
    with Repository.scratch() as repository:
        bundle.read_repository(repository, run.path("repository.bundle"), run.path("repository.idx"))
        yield repository


def test_a_lost_or_changed_value_is_noticed_and_a_new_field_is_not():
    stored = {"kept": [{"a": 1}], "gone": None, "changed": [1, 2], "shorter": [1]}
    opened = {"kept": [{"a": 1, "new": 0}], "changed": [1, 3], "shorter": []}
    assert lost(stored, opened) == ["/gone", "/changed/1", "/shorter"]


def test_settings():
    data = (V1 / "settings.toml").read_bytes()
    opened = json.loads(json.dumps(asdict(settings.parse(data))))
    assert lost(tomllib.loads(data.decode()), opened) == []
    assert settings.parse(data.removeprefix(b"version = 1\n")) == settings.parse(data)


@pytest.mark.parametrize("name", ["app", "token", "gitlab", "everything"])
def test_a_forge_secret(name):
    text = (V1 / f"secrets/{name}.json").read_text()
    stored, opened = json.loads(text), secret.parse(text)
    assert lost(stored, opened.model_dump()) == []
    assert (opened.github.is_set, opened.gitlab.is_set) == ("github" in stored, "gitlab" in stored)


def test_a_forge_secret_with_no_version_and_a_number_for_its_app():
    assert secret.parse((V1 / "secrets/unversioned.json").read_text()) == secret.parse(
        (V1 / "secrets/app.json").read_text()
    )


def test_the_forge_secret_of_a_new_stack_holds_no_credential():
    opened = secret.parse((V1 / "secrets/new.json").read_text())
    assert (opened.github.is_set, opened.gitlab.is_set) == (False, False)


def test_every_kind_of_artifact_is_looked_for_where_it_was_stored():
    stored = {key for run in RUNS for key in run.objects if not key.startswith("resolutions/")}
    looked_for = {file.key(str(run.repository_id), run.id, 1) for run in RUNS for file in FILES}
    assert stored <= looked_for
    assert {key.rpartition("/")[2] for key in stored} == {file.name for file in FILES}


@pytest.mark.parametrize(("shape", "path"), list(json_artifacts()))
def test_a_json_artifact(shape, path):
    assert lost(load(path), reopened(shape, load(path))) == []


@pytest.mark.parametrize(
    ("name", "file", "shape"),
    [
        ("review", "report.json", review.Reading),
        ("review", "result.json", review.Judged),
        ("fix", "report.json", fix.Details),
        ("fix", "result.json", fix.Prepared),
    ],
)
def test_the_details_that_only_one_command_reads(name, file, shape):
    stored = load(StoredRun(name).path(file))["details"]
    assert lost(stored, reopened(shape, stored)) == []


@runs_with("transcript.json")
def test_a_transcript_has_the_form_that_is_written_today(run):
    """Only people and their programs read a transcript, so it is the writer that must keep to the form."""
    stored, session = load(run.path("transcript.json")), Session(AgentConfig())
    for event in stored["events"]:
        session.record(event["role"], event["event"], event["content"])
    written = json.loads(session.transcript())
    for old, new in zip(stored["events"], written["events"], strict=True):
        assert isinstance(new["at"], int | float)
        new["at"] = old["at"]
    assert lost(stored, written) == []


@runs_with("repository.bundle")
def test_a_repositorys_bundle_and_index_hold_both_commits_with_all_their_files(run):
    pack_header = run.path("repository.bundle").read_bytes().partition(b"\n\nPACK")[2][:8]
    with repository_of(run) as repository:
        repository.run("fsck", "--strict", run.task["head"], run.task["base"])
        found = repository.words("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    assert len(found) == int.from_bytes(pack_header[4:])


@runs_with("candidate.bundle")
def test_an_agents_bundle_holds_the_tree_of_its_report(run):
    parents = list(dict.fromkeys([run.task["head"], run.task["base"]]))
    with repository_of(run) as repository:
        candidate = bundle.read_candidate(repository, run.path("candidate.bundle"), parents)
    assert candidate.tree == load(run.path("report.json"))["tree"]


@pytest.mark.parametrize(
    ("run", "pack"),
    [
        pytest.param(run, pack, id=f"{run.name}/{pack}")
        for run in RUNS
        for pack in ("commit.pack", "fork.pack")
        if run.path(pack)
    ],
)
def test_a_pack_holds_the_verified_commit(run, pack):
    commit = run.verified["result"]["commit"]
    with repository_of(run) as repository:
        repository.run("index-pack", "--stdin", "--strict", stdin=run.path(pack).read_bytes())
        assert repository.read(commit, "commit") == base64.urlsafe_b64decode(run.verified["commit"])
        assert repository.commit(commit).tree == run.verified["tree"]


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.name)
def test_the_markers(run):
    assert [markers.read(post["body"]) for post in run.posted] == [post["marker"] for post in run.posted]


def test_the_ledgers_and_the_ids_that_inline_comments_carry():
    posted = StoredRun("review").posted
    first, second = (post for post in posted if "ledger" in post["marker"])
    for post in (first, second):
        assert lost(post["marker"]["ledger"], ledger.read(post["body"]).model_dump()) == []
    ids = {(each.path, each.line): each.id for each in ledger.read(second["body"]).findings if each.line}
    assert ids == {(post["path"], post["line"]): post["marker"]["finding"] for post in posted if post["path"]}
