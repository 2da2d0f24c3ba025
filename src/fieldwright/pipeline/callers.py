"""Whether a request comes from somebody whom a webhook's `auth` admits."""

from __future__ import annotations

import base64
import hmac
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from fieldwright.pipeline.triggers import BasicCheck, BearerCheck, Check, HmacCheck, JwtCheck, NoCheck

_LEEWAY = 60  # seconds by which a caller's clock may differ


def may_call(check: Check, headers: Mapping[str, str], query: Mapping[str, str]) -> bool:
    """As far as that shows before the body is read. `headers` must take names in any case."""
    scheme, _, given = headers.get("authorization", "").partition(" ")
    presented = {scheme.lower(): given.strip()}
    if isinstance(check, BearerCheck):
        tokens = presented.get("bearer", ""), query.get(check.query, "") if check.query else ""
        return any(_equal(token, check.token.get_secret_value()) for token in tokens)
    if isinstance(check, BasicCheck):
        login = base64.b64encode(f"{check.username}:{check.password.get_secret_value()}".encode())
        return _equal(presented.get("basic", ""), login.decode())
    if isinstance(check, JwtCheck):
        return _is_valid(check, presented.get("bearer", ""))
    return isinstance(check, NoCheck) or check.header in headers


def is_signed(check: Check, headers: Mapping[str, str], body: bytes) -> bool:
    if not isinstance(check, HmacCheck):
        return True
    given = headers[check.header].strip().removeprefix(f"{check.algorithm}=")
    signature = hmac.digest(check.secret.get_secret_value().encode(), body, check.algorithm)
    return _equal(given.lower(), signature.hex()) or _equal(given, base64.b64encode(signature).decode())


def _equal(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


def jwt_key(check: JwtCheck) -> Any:
    """Raises `ValueError` for a key that does not suit the algorithm."""
    return _key(check.key.get_secret_value(), check.algorithm)


@lru_cache(64)
def _key(text: str, algorithm: str) -> Any:
    from joserfc import jwk
    from joserfc.errors import JoseError

    if algorithm.startswith("HS"):
        if "-----BEGIN" in text:  # anybody who knows a public key could sign with it
            raise ValueError(f"{algorithm} takes a shared secret, and this is a PEM key. Set algorithm, such as RS256.")
        return jwk.OctKey.import_key(text)
    try:
        return (jwk.ECKey if algorithm.startswith("ES") else jwk.RSAKey).import_key(text)
    except (ValueError, TypeError, JoseError):
        raise ValueError(f"this is no PEM key for {algorithm}. Give the issuer's public key.") from None


def _is_valid(check: JwtCheck, token: str) -> bool:
    from joserfc import jwt
    from joserfc.errors import JoseError

    wanted: dict[str, Any] = {"exp": {"essential": True}}
    for claim, value in (("iss", check.issuer), ("aud", check.audience)):
        if value is not None:
            wanted[claim] = {"essential": True, "value": value}
    try:
        claims = jwt.decode(token, jwt_key(check), [check.algorithm]).claims
        jwt.JWTClaimsRegistry(leeway=_LEEWAY, **wanted).validate(claims)
    except (JoseError, ValueError, TypeError, AttributeError):
        return False
    return True
