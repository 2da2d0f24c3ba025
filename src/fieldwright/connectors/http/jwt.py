"""Tokens that the connector signs itself."""

from __future__ import annotations

import time
import uuid
from typing import Literal

from joserfc import jwk, jwt
from joserfc.errors import JoseError

from fieldwright.connectors.http.auth import Jwt
from fieldwright.connectors.http.client import Client
from fieldwright.connectors.http.credentials import revealed
from fieldwright.connectors.http.tokens import TokenAuth, request_token
from fieldwright.connectors.http.urls import query_text
from fieldwright.ports import Host
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record
from fieldwright.records.where import Where

_KEY_TYPES: dict[str, Literal["RSA", "EC", "oct", "OKP"]] = {
    "RS": "RSA",
    "PS": "RSA",
    "ES": "EC",
    "HS": "oct",
    "Ed": "OKP",
}


class JwtAuth(TokenAuth):
    def __init__(self, settings: Jwt, host: Host, where: Where) -> None:
        super().__init__()
        self._settings, self._host, self._where = settings, host, where

    def obtain(self, client: Client) -> Record:
        signed, url = self._signed(), self._settings.token_url
        if url is None:
            return {"access_token": signed, "expires_in": self._settings.lifetime}
        self._host.secrets.add(signed)
        body = query_text({"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": signed})
        return request_token(client, url, {}, body, f"Check the key and the claims at {self._where}.")

    def _signed(self) -> str:
        settings, now = self._settings, int(time.time())
        header = {"alg": settings.algorithm, **({"kid": settings.key_id} if settings.key_id else {})}
        audience = {"aud": settings.token_url} if settings.token_url else {}
        claims = {"iat": now, "exp": now + settings.lifetime, "jti": uuid.uuid4().hex, **audience, **settings.claims}
        try:
            text = revealed(settings.key, self._host) or (self._host.folder / str(settings.key_file)).read_text()
            key = jwk.import_key(text.strip(), _KEY_TYPES[settings.algorithm[:2]])
            return jwt.encode(header, claims, key, [settings.algorithm])
        except OSError as error:
            raise Abort(f"{self._where}: cannot read key_file {settings.key_file!r}: {error.strerror}") from None
        except (ValueError, TypeError, JoseError):
            remedy = "Give a private key in PEM form, without a passphrase, or set algorithm to fit the key."
            raise Abort(f"{self._where}: the key cannot sign with {settings.algorithm}", remedy) from None
