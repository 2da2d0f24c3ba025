"""The signer that each kind of `auth` stands for. Its library is imported only when a pipeline uses it."""

from __future__ import annotations

import httpx2

from fieldwright.connectors.http.auth import ApiKey, AuthSettings, Basic, Bearer, Custom, Ebay, Jwt, OAuth1, OAuth2
from fieldwright.connectors.http.client import Auth, Client, HeaderAuth
from fieldwright.connectors.http.credentials import basic, revealed
from fieldwright.connectors.http.urls import with_params
from fieldwright.ports import Host
from fieldwright.records.where import Where


def make_auth(settings: AuthSettings | None, host: Host, where: Where) -> Auth | None:
    """`where` is that of the `auth` key. Nothing is sent before the first request."""
    match settings:
        case None:
            return None
        case Bearer():
            token = revealed(settings.token, host).removeprefix("Bearer ")
            host.secrets.add(token)
            return HeaderAuth("Authorization", f"Bearer {token}")
        case Basic():
            login = basic(settings.username, settings.password.get_secret_value(), host.secrets)
            return HeaderAuth("Authorization", login)
        case ApiKey():
            key = revealed(settings.key, host)
            if settings.place == "query":
                return QueryAuth(settings.name, key)
            return HeaderAuth(settings.name, f"{settings.prefix.strip()} {key}")
        case OAuth2():
            from fieldwright.connectors.http.oauth2 import OAuth2Auth

            return OAuth2Auth(settings, host, where)
        case Ebay():
            from fieldwright.connectors.http.ebay import ebay_auth

            return ebay_auth(settings, host, where)
        case OAuth1():
            from fieldwright.connectors.http.oauth1 import OAuth1Auth

            return OAuth1Auth(settings, host)
        case Jwt():
            from fieldwright.connectors.http.jwt import JwtAuth

            return JwtAuth(settings, host, where)
        case Custom():
            from fieldwright.connectors.http.custom import CustomAuth

            return CustomAuth(settings.compiled(where), host)


class QueryAuth(Auth):
    def __init__(self, name: str, value: str) -> None:
        self.name, self.value = name, value

    def sign(self, request: httpx2.Request, client: Client) -> None:
        request.url = httpx2.URL(with_params(str(request.url), {self.name: self.value}))
