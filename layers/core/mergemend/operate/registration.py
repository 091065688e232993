"""Creating the GitHub App through the manifest flow, and storing its keys in the stack."""

import hmac
import html
import json
import secrets
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from mergemend.forges import secret
from mergemend.forges.github.api import Api
from mergemend.forges.github.credentials import APP_EVENTS, APP_PERMISSIONS
from mergemend.operate.stack import Stack
from mergemend.outcomes import Outcome, Stop

# GitHub's code is good for an hour.
_WAIT_SECONDS = 3_000
_FORM = """<!doctype html><title>mergemend</title><form action="{action}" method="post">
<input type="hidden" name="manifest" value="{manifest}"><button>Continue to GitHub</button></form>
<script>document.forms[0].submit()</script>"""


def create_app(stack: Stack, organisation: str | None, replace: bool, show: Callable[[str], None]) -> str:
    """`show` gets the page for the operator to open. Returns the page on which to install the App."""
    before = stack.secret("ForgeSecret")
    stored = secret.parse(before)
    if stored.github.is_set and not replace:
        raise Stop(Outcome.USAGE, "This stack has GitHub credentials already. Add `--replace` to make a new App.")
    # GitHub shows the key once, so first find out that it can be stored.
    stack.store_secret("WebhookSecret", stack.secret("WebhookSecret"))
    stack.store_secret("ForgeSecret", before)
    url = stack.parameters["GitHubUrl"].rstrip("/")
    owner = f"/organizations/{quote(organisation, safe='')}" if organisation else ""
    manifest = {
        "name": f"mergemend-{organisation}"[:34] if organisation else "mergemend",
        "url": f"{url}/{organisation or ''}",
        "description": "Resolves merge conflicts, and verifies each merge before it is pushed.",
        "public": False,
        "hook_attributes": {"url": stack.outputs["WebhookUrl"]},
        "default_permissions": APP_PERMISSIONS,
        "default_events": APP_EVENTS,
    }
    given = _wait_for_code(f"{url}{owner}/settings/apps/new", manifest, show)
    app = Api(url, None).send("POST", f"/app-manifests/{quote(given, safe='')}/conversions", {})
    github = stored.github.model_copy(update={"app_id": str(app["id"]), "private_key": app["pem"], "token": ""})
    kept = stored.model_copy(update={"github": github}).model_dump(exclude_defaults=True)
    stack.store_secret("ForgeSecret", json.dumps({"version": 1, **kept}))
    stack.store_secret("WebhookSecret", app["webhook_secret"])
    return f"{app['html_url']}/installations/new"


def _wait_for_code(action: str, manifest: dict[str, Any], show: Callable[[str], None]) -> str:
    """Serve a page that posts the manifest to GitHub, and return the code that the browser is sent back with."""
    state = secrets.token_urlsafe(24)
    codes: list[str] = []

    class Pages(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query = {name: values[0] for name, values in parse_qs(urlsplit(self.path).query).items()}
            # Without the state, another page in the browser could hand the stack an App of its own.
            if not hmac.compare_digest(query.get("state", "").encode(), state.encode()):
                self.send_error(404)
                return
            if "code" in query:
                page = "<!doctype html><title>mergemend</title>The App is made. Go back to the terminal."
            else:
                whole = json.dumps(manifest | {"redirect_url": here})
                page = _FORM.format(action=html.escape(f"{action}?state={state}"), manifest=html.escape(whole))
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(page.encode())
            if "code" in query:
                codes.append(query["code"])

        def log_message(self, format: str, *args: Any) -> None:
            """Nothing is logged, because a request's line holds the code."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        here = f"http://127.0.0.1:{server.server_port}/"
        server.timeout = 0.1
        show(f"{here}?state={state}")
        deadline = time.monotonic() + _WAIT_SECONDS
        while not codes:
            if time.monotonic() > deadline:
                raise Stop(Outcome.USAGE, "GitHub did not send the browser back in time. Run it again.")
            server.handle_request()
    return codes[0]
