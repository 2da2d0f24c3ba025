"""eBay's dialect of OAuth 2."""

from __future__ import annotations

import hashlib
import time

from fieldwright.connectors.http.auth import Ebay, OAuth2
from fieldwright.connectors.http.client import Client
from fieldwright.connectors.http.credentials import revealed
from fieldwright.connectors.http.oauth2 import OAuth2Auth
from fieldwright.ports import Host
from fieldwright.records.values import Record
from fieldwright.records.where import Where

_WORTH_USING = 300  # seconds of life that a stored token must have left


def ebay_auth(given: Ebay, host: Host, where: Where) -> OAuth2Auth:
    site = "sandbox.ebay.com" if given.sandbox else "ebay.com"
    # A refresh without scopes keeps those that the seller agreed to.
    public = [] if given.grant == "refresh_token" else ["https://api.ebay.com/oauth/api_scope"]
    settings = OAuth2(
        type="oauth2",
        **given.model_dump(include={"grant", "client_id", "client_secret", "refresh_token"}),
        scope=given.scope or public,
        token_url=given.token_url or f"https://api.{site}/identity/v1/oauth2/token",
        authorize_url=given.authorize_url or f"https://auth.{site}/oauth2/authorize",
        redirect_uri=given.ru_name or "",
    )
    if given.grant == "client_credentials":
        return ApplicationAuth(settings, host, where)
    return OAuth2Auth(settings, host, where, pkce=False)


class ApplicationAuth(OAuth2Auth):
    """The application's token is kept between runs, since it gets only 1,000 of them a day."""

    def __init__(self, settings: OAuth2, host: Host, where: Where) -> None:
        super().__init__(settings, host, where)
        owner = [settings.token_url, settings.client_id, revealed(settings.client_secret, host), *settings.scope]
        self._store, self._name = host.tokens, f"ebay:{hashlib.sha256(' '.join(owner).encode()).hexdigest()}"
        self._used: str | None = None  # if another is asked for, this one has lapsed or been refused

    def obtain(self, client: Client) -> Record:
        kept = self._store.get(self._name)
        if not kept or kept["access_token"] == self._used or kept["until"] < time.time() + _WORTH_USING:
            asked, token = time.time(), super().obtain(client)
            kept = {"access_token": token["access_token"], "until": int(asked + float(token.get("expires_in") or 7200))}
            self._store.put(self._name, kept)
        self._used = kept["access_token"]
        return {"access_token": self._used, "expires_in": kept["until"] - time.time()}
