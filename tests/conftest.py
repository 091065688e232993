import os
from contextlib import ExitStack, closing
from functools import cache
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from support.model import ModelServer
from support.repos import Repo

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# Before any AWS SDK code runs, so that no test can reach a real account, a real model or the user's git settings.
for name in [
    name
    for name in os.environ
    if name.startswith(("AWS_", "OPENAI_", "MERGEMEND_", "GIT_", "GH_", "GITHUB_", "GITLAB_"))
]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    SAM_CLI_TELEMETRY="0",
    GIT_CONFIG_GLOBAL=os.devnull,
    GIT_CONFIG_NOSYSTEM="1",
    NO_PROXY="127.0.0.1,localhost",
    no_proxy="127.0.0.1,localhost",
)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture(scope="session")
def model_server():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def model(model_server, monkeypatch, tmp_path):
    """The scripted server, with nothing scripted yet, as the endpoint of both wire formats."""
    model_server.reset()
    for name, value in model_server.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return model_server


def pytest_addoption(parser):
    parser.addoption("--every-host", action="store_true", help="Run each scenario on every host that it can run on.")


def pytest_generate_tests(metafunc):
    """A scenario runs on the first of its `hosts`, and with `--every-host` on all of them."""
    if "host" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("hosts")
        hosts = marker.args if marker else ("process", "aws")
        metafunc.parametrize("host", hosts if metafunc.config.getoption("--every-host") else hosts[:1])


def pytest_collection_modifyitems(items):
    """Aone Code works from a laptop alone."""

    def is_aone_on_aws(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        return (given.get("on"), given.get("host")) == ("aone", "aws")

    items[:] = [item for item in items if not is_aone_on_aws(item)]


@pytest.fixture(scope="session")
def world_of(tmp_path_factory, model_server):
    """Each host is started once, when a scenario first needs it."""
    from support.hosts import WORLDS

    with ExitStack() as started:

        @cache
        def start(host):
            return started.enter_context(closing(WORLDS[host](tmp_path_factory.mktemp(host), model_server)))

        yield start


@pytest.fixture
def world(host, world_of, monkeypatch):
    world = world_of(host)
    world.reset()
    if not world.is_aws:
        # The process host takes a model's settings and an `a1` login from its user's environment.
        for name, value in (world.model.environment | world.aone_login).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("mergemend.hosts.process.host.time", SimpleNamespace(sleep=lambda _seconds: None))
    yield world
    assert not world.schema.take_problems()
