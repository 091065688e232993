"""Watching and breaking the requests that reach one of the embedded servers."""

import io
import re
from dataclasses import dataclass

from werkzeug import Request, Response

_SUBJECT = re.compile(rb"acme/r\d+|(?<=\r\n)agent/\S+|(?:lock|held|task|day)#[\w#/-]+|github-\d+-\d+-\d+")
_STATE = re.compile(rb'"state": ?"(\w+)", ?"run"')


@dataclass
class Hook:
    pattern: str
    action: object
    after: bool
    times: int
    skip: int
    fired: int = 0


def broken(status=502, headers=None, message="injected"):
    return lambda: Response(f'{{"message": "{message}"}}', status, headers, content_type="application/json")


class Hooks:
    """Actions to take before or after the calls that fit a pattern. An action may return an `answer` for the call."""

    def __init__(self, answer):
        self._answer = answer
        self.reset()

    def reset(self):
        self.seen, self.hooks = [], []

    def before(self, pattern, action, times=1, skip=0):
        """If the action returns an answer, the call is never made."""
        self.hooks.append(Hook(pattern, action, False, times, skip))
        return self.hooks[-1]

    def after(self, pattern, action, times=1, skip=0):
        """If the action returns an answer, the call has had its effect and the real answer is lost."""
        self.hooks.append(Hook(pattern, action, True, times, skip))
        return self.hooks[-1]

    def count(self, pattern):
        return sum(bool(re.search(pattern, line)) for line in self.seen)

    def fire(self, line, after):
        for hook in self.hooks:
            if hook.after == after and hook.fired < hook.times and re.search(hook.pattern, line):
                if hook.skip:
                    hook.skip -= 1
                    continue
                hook.fired += 1
                if isinstance(answer := hook.action(), self._answer):
                    return answer
        return None


class Tap(Hooks):
    """A request is written as `VERB path?query`, with the AWS operation, and the names and state in its body."""

    def __init__(self, server, observer=None):
        super().__init__(Response)
        self._inner, server.application = server.application, self
        self._observer = observer

    def __call__(self, environ, start_response):
        request = Request(environ)
        body = request.get_data()
        environ.update({"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))})
        environ.pop("HTTP_TRANSFER_ENCODING", None)
        line = f"{request.method} {request.full_path.rstrip('?')} {request.headers.get('X-Amz-Target', '')}".strip()
        if request.path.endswith("/invocations") or "X-Amz-Target" in request.headers or b'name="key"' in body[:400]:
            line += " " + " ".join(sorted({word.decode() for word in _SUBJECT.findall(body[:4000])}))
        if state := _STATE.search(body[:40]):
            line += f" state={state[1].decode()}"
        self.seen.append(line)
        answer = self.fire(line, after=False)
        if not answer:
            answer = Response.from_app(self._inner, environ, buffered=True)
            if self._observer:
                self._observer(request, answer)
            answer = self.fire(line, after=True) or answer
        return answer(environ, start_response)
