"""OAuth 1.0a signatures."""

from __future__ import annotations

import base64
import hmac
from typing import Any
from urllib.parse import quote

import httpx2
from authlib.oauth1 import ClientAuth
from authlib.oauth1.rfc5849.signature import generate_signature_base_string

from fieldwright.connectors.http.auth import OAuth1
from fieldwright.connectors.http.client import Auth, Client
from fieldwright.connectors.http.credentials import revealed
from fieldwright.connectors.http.tokens import FORM
from fieldwright.ports import Host
from fieldwright.records.errors import Abort


def _hmac_sha256(signer: Any, request: Any) -> str:
    """Not in RFC 5849, but what NetSuite and Magento require."""
    key = "&".join(quote(secret or "", safe="") for secret in (signer.client_secret, signer.token_secret))
    digest = hmac.digest(key.encode(), generate_signature_base_string(request).encode(), "sha256")
    return base64.b64encode(digest).decode()


class _Signer(ClientAuth):
    SIGNATURE_METHODS = {**ClientAuth.SIGNATURE_METHODS, "HMAC-SHA256": _hmac_sha256}  # noqa: RUF012


class OAuth1Auth(Auth):
    def __init__(self, settings: OAuth1, host: Host) -> None:
        secret, token_secret = revealed(settings.client_secret, host), revealed(settings.token_secret, host)
        for text in (secret, token_secret):  # a PLAINTEXT signature holds them encoded twice
            host.secrets.add(quote(text, safe=""))
        self._signer = _Signer(
            settings.client_id,
            secret,
            revealed(settings.token, host),
            token_secret,
            rsa_key=secret,
            signature_method=settings.signature_method,
            realm=settings.realm,
        )

    def sign(self, request: httpx2.Request, client: Client) -> None:
        is_form = request.headers.get("content-type", "").startswith(FORM)  # no other body is signed
        headers, body = ({"Content-Type": FORM}, request.content.decode()) if is_form else ({}, "")
        try:
            signed = self._signer.sign(request.method, str(request.url), headers, body)[1]
        except ValueError as error:
            raise Abort(f"cannot sign with OAuth 1: {error}") from None
        request.headers["Authorization"] = signed["Authorization"]
