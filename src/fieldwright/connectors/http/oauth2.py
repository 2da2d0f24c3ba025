"""OAuth 2: client credentials, refresh tokens that rotate, and the authorization code grant with PKCE."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field
from secrets import token_urlsafe
from urllib.parse import parse_qsl, quote, urlsplit

from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri, prepare_token_request
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from fieldwright.connectors.http.auth import OAuth2
from fieldwright.connectors.http.client import Client
from fieldwright.connectors.http.credentials import revealed
from fieldwright.connectors.http.tokens import TokenAuth, request_token
from fieldwright.ports import Host
from fieldwright.records.errors import Abort, Unreachable
from fieldwright.records.values import Record
from fieldwright.records.where import Where

_UNKNOWN_CLIENT = re.compile("invalid_client|answered 401")


@dataclass(frozen=True)
class Consent:
    """One visit to the consent page."""

    url: str
    state: str
    verifier: str | None = field(repr=False)


class OAuth2Auth(TokenAuth):
    def __init__(self, settings: OAuth2, host: Host, where: Where, *, pkce: bool = True) -> None:
        super().__init__()
        self.settings = settings
        self._host = host
        if settings.grant != "client_credentials":
            self._store = host.tokens
        self._pkce = pkce
        self._refresh_scope = settings.scope
        self._connector = str(where.path[-2]) if len(where.path) > 1 else ""
        self._first_refresh_token = revealed(settings.refresh_token, host)
        secret = revealed(settings.client_secret, host)
        method = {"basic": "client_secret_basic", "body": "client_secret_post"}[settings.client_auth]
        self._application = ClientAuth(settings.client_id, secret, method if secret else "none")
        login = settings.client_id + secret
        self._may_go_raw = bool(secret) and settings.client_auth == "basic" and login.isascii()
        self._may_go_raw &= quote(login, safe="") != login
        self._remedy = {
            "client_credentials": f"Check client_id, client_secret, scope and client_auth at {where}.",
            "refresh_token": f"The refresh token may have expired or been revoked. Put a new one at {where}.",
            "authorization_code": f"Log in with: fieldwright login {where.file} {self._connector}",
        }[settings.grant]

    def obtain(self, client: Client) -> Record:
        if self.settings.grant == "client_credentials":
            return self._request(client, "client_credentials", scope=self.settings.scope)
        # Many providers void the whole chain when a rotated token is used twice, as by two pipelines at once.
        with self._store.locked(self._entry(client)):
            return self._refreshed(client)

    def _refreshed(self, client: Client) -> Record:
        stored = self._store.get(self._entry(client)) or {}  # read each time: another run may have rotated it
        if not (refresh_token := stored.get("refresh_token") or self._first_refresh_token):
            if "access_token" not in stored:
                raise Abort(f"nobody has logged in to {client.url}", self._remedy)
            return stored
        self._host.secrets.add(refresh_token)
        try:
            token = self._request(client, "refresh_token", refresh_token=refresh_token, scope=self._refresh_scope)
        except Abort as error:
            # RFC 6749 makes it optional. Entra ID wants it, Salesforce refuses it, and a user may have granted less.
            if not self._refresh_scope or isinstance(error, Unreachable) or "scope" not in error.message.lower():
                raise
            self._refresh_scope = []
            return self._refreshed(client)
        if token.get("refresh_token") not in (None, "", refresh_token):
            self._keep(client, token)
        return token

    def ask_consent(self) -> Consent:
        settings, state = self.settings, token_urlsafe(24)
        verifier = token_urlsafe(48) if self._pkce else None
        params = dict(settings.authorize_params)
        if verifier:
            params.update(code_challenge=create_s256_code_challenge(verifier), code_challenge_method="S256")
        url = prepare_grant_uri(
            str(settings.authorize_url),
            settings.client_id,
            "code",
            settings.redirect_uri,
            settings.scope,
            state,
            **params,
        )
        return Consent(url, state, verifier)

    def redeem(self, consent: Consent, came_back_to: str, client: Client) -> bool:
        """Exchanges the code in the address that the browser ended at. True when the login can renew itself."""
        answer = dict(parse_qsl(urlsplit(came_back_to).query))
        if answer.get("state") != consent.state:
            raise Abort("this address is not the answer to this login", "Start again, and copy the whole address.")
        if "code" not in answer:
            raise Abort(f"the login was refused: {answer.get('error_description') or answer.get('error', 'no code')}")
        self._host.secrets.add(answer["code"])
        fields = {"code": answer["code"], "redirect_uri": self.settings.redirect_uri, "code_verifier": consent.verifier}
        token = self._request(client, "authorization_code", **fields)
        self._keep(client, token)
        return bool(token.get("refresh_token"))

    def _keep(self, client: Client, token: Record) -> None:
        name = "refresh_token" if token.get("refresh_token") else "access_token"
        self._store.put(self._entry(client), {name: token[name]})

    def _entry(self, client: Client) -> str:
        """A chain of rotated tokens belongs to its first token, so a new one in the file starts a new chain."""
        owner = self._first_refresh_token or f"{self._connector} {client.url}"
        digest = hashlib.sha256(f"{self.settings.token_url} {self.settings.client_id} {owner}".encode())
        return f"oauth2:{digest.hexdigest()}"

    def _request(self, client: Client, grant: str, **fields: object) -> Record:
        url = self.settings.token_url
        body = prepare_token_request(grant, **{**self.settings.token_params, **fields})  # type: ignore[arg-type]
        _, headers, signed = self._application.prepare("POST", url, {}, body)
        self._host.secrets.add(headers.get("Authorization", "").removeprefix("Basic "))
        try:
            return request_token(client, url, dict(headers), signed, self._remedy)
        except Abort as error:
            # RFC 6749 has the id and secret percent-encoded within Basic auth. Many providers do not decode them.
            if not self._may_go_raw or isinstance(error, Unreachable) or not _UNKNOWN_CLIENT.search(error.message):
                raise
            self._application.encode_client_credentials = self._may_go_raw = False
            return self._request(client, grant, **fields)
