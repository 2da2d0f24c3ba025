"""Taking a user through an OAuth 2 consent page, and catching the browser's return."""

from __future__ import annotations

import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from fieldwright.connectors.http.client import Client
from fieldwright.connectors.http.oauth2 import Consent, OAuth2Auth
from fieldwright.connectors.http.signers import make_auth
from fieldwright.ports import Connector
from fieldwright.records.errors import Abort

_PATIENCE = 600  # seconds


def log_in(connector: Connector[Any], say: Callable[[str], None], ask: Callable[[], str], *, paste: bool) -> None:
    """Works for any connector whose settings are `ClientSettings` with an `auth`."""
    auth = make_auth(getattr(connector.config, "auth", None), connector.host, connector.where / "auth")
    if not isinstance(auth, OAuth2Auth) or auth.settings.grant != "authorization_code":
        raise Abort(f"the connector {connector.name!r} needs no login", "That is for grant: authorization_code.")
    consent, redirect = auth.ask_consent(), urlsplit(auth.settings.redirect_uri)
    invitation = f"Open this address in a browser:\n\n{consent.url}\n"
    if paste or redirect.scheme != "http" or redirect.hostname not in ("127.0.0.1", "localhost"):
        say(invitation)
        address = ask().strip()
    else:
        with _Listener(redirect.port or 80, consent) as listener:
            say(invitation)
            address = listener.wait()
    client = Client(connector.config, connector.host)
    try:
        renews = auth.redeem(consent, address, client)
    finally:
        client.close()
    lapses = "The provider gave no refresh token, so this login ends with its token. Ask for offline access in scope."
    say(f"Logged in to {connector.name}. {'' if renews else lapses}".strip())


class _Listener(ThreadingHTTPServer):
    timeout = 0.1

    def __init__(self, port: int, consent: Consent) -> None:
        self.state, self.address = consent.state, ""
        try:
            super().__init__(("127.0.0.1", port), _Return)
        except OSError as error:
            raise Abort(f"cannot listen on port {port}: {error.strerror}", "Free it, or use --paste.") from None

    def wait(self) -> str:
        deadline = time.monotonic() + _PATIENCE
        while not self.address:
            if time.monotonic() > deadline:
                raise Abort("the browser did not come back in ten minutes", "On another machine, use --paste.")
            self.handle_request()
        return self.address


class _Return(BaseHTTPRequestHandler):
    server: _Listener

    def do_GET(self) -> None:
        if parse_qs(urlsplit(self.path).query).get("state") != [self.server.state]:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can close this tab and return to the terminal.\n")
        self.server.address = self.path

    def log_message(self, *_: Any) -> None:
        """The request line holds the code."""
