"""Git over HTTP: the real `git http-backend`, behind the forge's own checks on a push."""

import gzip
import io
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.parser import BytesHeaderParser
from typing import IO

from dulwich.protocol import Protocol, pkt_line
from werkzeug import Request, Response

from mergemend.git import process
from mergemend.local.forge.state import Project

ZERO = "0" * 40
_DATA_BAND = b"\x01"
_MESSAGE_BAND = b"\x02"
_FLUSH = b"0000"
_SERVER = ("uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant", "http.receivepack")


@dataclass(frozen=True)
class Update:
    old: str
    new: str
    ref: str


# The ref's status and what the server prints, or None to let the update through.
Judge = Callable[[Update], tuple[str, str] | None]


def challenge() -> Response:
    return Response("Authentication required", 401, {"WWW-Authenticate": 'Basic realm="git"'})


def is_a_push(request: Request, path: str) -> bool:
    return "git-receive-pack" in (path, request.args.get("service"))


def serve(project: Project, request: Request, path: str, judge: Judge) -> Response:
    body = request.get_data()
    if request.content_encoding == "gzip":
        body = gzip.decompress(body)
    if path != "git-receive-pack":
        if path == "info/refs":
            project.sync()
        return _backend(project, request, path, body)
    stream = io.BytesIO(body)
    commands = Protocol(stream.read, stream.write).read_pkt_seq()
    updates = [_update(line) for line in commands]
    with project.lock:
        if pack := stream.read():
            # The judge has to see the new objects. Those that are refused stay behind, and no ref reaches them.
            project.git.run("index-pack", "--stdin", "--fix-thin", stdin=pack, ok=(0, 128))
        for update in updates:
            if refusal := judge(update):
                return _refuse(updates, *refusal)
        before = project.refs()
        reply = _backend(project, request, path, body)
        reply.make_sequence()
        after = project.refs()
        project.pushes += [(each.ref, each.new) for each in updates if before.get(each.ref) != after.get(each.ref)]
        return reply


def _update(line: bytes) -> Update:
    command, _, _capabilities = line.partition(b"\0")
    old, new, ref = command.decode().split()
    return Update(old, new, ref)


def _refuse(updates: list[Update], status: str, printed: str) -> Response:
    """The reply that refuses a whole push, with what the server prints before the report on each ref."""
    report = pkt_line(b"unpack ok\n")
    for update in updates:
        report += pkt_line(f"ng {update.ref} {status}\n".encode())
    body = b""
    if printed:
        body += pkt_line(_MESSAGE_BAND + printed.encode() + b"\n")
    body += pkt_line(_DATA_BAND + report + _FLUSH)
    return Response(body + _FLUSH, content_type="application/x-git-receive-pack-result")


def _backend(project: Project, request: Request, path: str, body: bytes) -> Response:
    environment = process.sealed_environment() | {
        "GIT_PROJECT_ROOT": str(project.git.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": f"/{path}",
        "REQUEST_METHOD": request.method,
        "QUERY_STRING": request.query_string.decode(),
        "CONTENT_TYPE": request.content_type or "",
        "CONTENT_LENGTH": str(len(body)),
    }
    settings = [word for name in _SERVER for word in ("-c", f"{name}=true")]
    with tempfile.TemporaryFile() as spool:
        spool.write(body)
        spool.seek(0)
        git = process.start(
            [*settings, "http-backend"], project.git.path, environment, stdin=spool, stderr=subprocess.DEVNULL
        )
    output = git.stdout
    assert output
    headers = _read_headers(output)

    def rest() -> Iterator[bytes]:
        with git:
            while chunk := output.read(256 * 1024):
                project.bytes_sent += len(chunk)
                yield chunk

    return Response(rest(), headers.pop("Status", 200), headers)


def _read_headers(output: IO[bytes]) -> dict[str, str]:
    """The headers of a CGI program's reply. The body is left to be read."""
    text = b""
    for line in output:
        if line == b"\r\n":
            break
        text += line
    return dict(BytesHeaderParser().parsebytes(text))
