import os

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


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, model_server):
    from support.world import World

    world = World(tmp_path_factory.mktemp("world"), model_server)
    yield world
    world.close()


@pytest.fixture
def world(embedded):
    embedded.reset()
    yield embedded
    assert not embedded.schema.take_problems()
