"""The output of `sam build`, which `SAM_BUILD` names, run as Lambda would run it."""

import datetime
import ipaddress
import json
import os
import queue
import ssl
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from support.repos import BY_RULES, Repo
from werkzeug import Request, Response

from mergemend.git import fetch
from mergemend.git.merge_tree import merge_tree
from mergemend.git.repository import Repository
from mergemend.local import bot, serve
from mergemend.local.application import ROOT, function_arn
from mergemend.local.forge.github import GitHubServer
from mergemend.local.forge.state import Token
from mergemend.local.server import Server

BUILD = Path(os.environ["SAM_BUILD"])
EXPECTED = {
    "authorize": {"next": "lock"},
    "lock": {"next": "prepare"},
    "prepare": {"next": "rules"},
    "rules": {"next": "verify"},
    "dispatch": {"next": "agent"},
    "verify": {
        "next": "publish",
        "commit": json.loads((ROOT / "events/publish.json").read_bytes())["run"]["verification"]["commit"],
    },
    "publish": {"outcome": "resolved"},
    "report": {"outcome": "resolved"},
    "unlock": {"failure": ""},
    "tokens": {},
    "webhook": {"statusCode": 202},
}


@pytest.fixture(scope="module")
def client_only(tmp_path_factory):
    """A folder with Lambda's runtime client in it. Python then starts with no site-packages of its own."""
    code = "import awslambdaric; print(awslambdaric.__path__[0])"
    return Path(subprocess.check_output([os.environ["LAMBDA_PYTHON"], "-c", code], text=True).strip()).parent


def invoke(logical, variables, layers, client_only):
    event, answers, given = (
        (ROOT / f"events/{logical.removesuffix('Function').lower()}.json").read_bytes(),
        queue.Queue(),
        [],
    )

    @Request.application
    def runtime_api(request):
        if request.method == "POST":
            answers.put((request.path.rpartition("/")[2], json.loads(request.get_data())))
            return Response(status=202)
        if given:
            time.sleep(60)
        given.append(True)
        headers = {"Aws-Request-Id": "1", "Deadline-Ms": str(2**42), "Invoked-Function-Arn": function_arn("any:read")}
        return Response(
            event,
            headers={f"Lambda-Runtime-{name}": value for name, value in headers.items()},
            content_type="application/json",
        )

    with closing(Server(runtime_api)) as api:
        environment = variables | {
            **{
                name: os.environ[name]
                for name in (
                    "AWS_ACCESS_KEY_ID",
                    "AWS_SECRET_ACCESS_KEY",
                    "AWS_DEFAULT_REGION",
                    "AWS_EC2_METADATA_DISABLED",
                )
            },
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{api.port}",
            "PATH": ":".join(str(layer / "bin") for layer in layers),
            "PYTHONPATH": ":".join([*(str(layer / "python") for layer in layers), str(client_only)]),
        }
        command = [os.environ["LAMBDA_PYTHON"], "-S", "-B", "-m", "awslambdaric", "handler.handler"]
        with subprocess.Popen(command, cwd=BUILD / logical, env=environment) as process:
            try:
                return answers.get(timeout=120)
            finally:
                process.kill()


def test_each_function_handles_its_sample_event_with_only_its_own_layers(tmp_path, client_only):
    with serve.serving(tmp_path, "127.0.0.1") as running:
        serve.make_artifacts(running, ROOT / "events")
        application, variables = running.deployment.application, json.loads((tmp_path / "env.json").read_text())
        assert {name.lower() for name in variables} == {f"{stage}function" for stage in EXPECTED}
        built = {application.physical(name): BUILD / name for name in ("CoreLayer", "GitLayer")}
        for stage, expected in EXPECTED.items():
            logical = f"{stage.title()}Function"
            layers = [built[name] for name in application.function(logical)["Layers"]]
            kind, answer = invoke(logical, variables[logical], layers, client_only)
            assert kind == "response", answer
            assert answer.items() >= expected.items(), answer
            assert stage != "tokens" or answer["access"]["token"] in running.forge.tokens
            assert stage != "report" or "Resolved, and not pushed" in answer["comments"][0]
            if stage == "webhook":
                running.deployment.follow(json.loads(answer["body"])["run"])


def test_the_layers_have_bytecode_and_fit_lambdas_limit():
    sources = list((BUILD / "CoreLayer/python").glob("[gm]*/**/*.py"))
    assert sources
    assert all((path.parent / f"__pycache__/{path.stem}.cpython-313.pyc").exists() for path in sources)
    assert not (BUILD / "CoreLayer/python/mergemend/local").exists()
    files = [path for name in ("CoreLayer", "GitLayer", "VerifyFunction") for path in (BUILD / name).rglob("*")]
    assert sum(path.stat().st_size for path in files) < 250 * 2**20


def self_signed(path):
    private = bot.key_pair()[0].encode()
    key, name = serialization.load_pem_private_key(private, None), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
    )
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def test_the_layers_git_fetches_over_https_and_merges_with_no_other_git_in_reach(tmp_path):
    origin, forge = Repo(tmp_path / "origin.git", bare=True).diverge(*BY_RULES), GitHubServer()
    forge.add_project("a/b", origin.path)
    token, trace = forge.grant(Token(forge.user("a"))), tmp_path / "trace"
    with closing(Server(forge.router, tls=self_signed(tmp_path / "cert"))) as https, Repository.scratch() as repository:
        repository.environment |= {"PATH": str(BUILD / "GitLayer/bin"), "GIT_SSL_CAINFO": str(tmp_path / "cert")}
        repository.environment |= {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(trace)}
        fetch.connect(repository, fetch.Remote(f"{https.url}/a/b.git", "x", token.value))
        head, base = fetch.fetch_commits(repository, "refs/heads/pr", "refs/heads/main")
        fetch.fetch_snapshots(repository, head, base)
        assert {stage.path for stage in merge_tree(repository, head, base).stages} == {b"app.py"}
    forge.server.close()
    lines = [line for path in tmp_path.glob("trace.*") for line in path.read_text().splitlines()]
    loaded = {line.split()[-1] for line in lines if "calling init" in line or "initialize program" in line}
    assert any("libcurl" in name for name in loaded)
    assert all("GitLayer" in name for name in loaded if "git" in Path(name).name or "libcurl" in name)


def test_the_git_layer_refuses_a_system_that_is_not_lambdas(tmp_path):
    if 'ID="amzn"' in Path("/etc/os-release").read_text():
        pytest.skip("this is Amazon Linux")
    done = subprocess.run(["sh", ROOT / "layers/git/build.sh", tmp_path], capture_output=True, text=True)
    assert (done.returncode, "--use-container" in done.stderr, list(tmp_path.iterdir())) == (1, True, [])
