"""Bearer tokens that expire: obtained once for all threads, and asked for at a token endpoint."""

from __future__ import annotations

import math
import threading
import time
from contextlib import suppress
from typing import Any

import httpx2

from fieldwright.connectors.http.client import Auth, Client
from fieldwright.connectors.http.wire import NotSent
from fieldwright.records.errors import Abort, RecordError, Unreachable
from fieldwright.records.values import Record

FORM = "application/x-www-form-urlencoded"
_EARLY = 60  # seconds before its end at which a long-lived token is replaced


class TokenAuth(Auth):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._current: tuple[str, float] | None = None  # the token, and when to stop using it
        self._refusal: Abort | None = None

    def obtain(self, client: Client) -> Record:
        """A new `access_token`, with its `expires_in` where that is known."""
        raise NotImplementedError

    def sign(self, request: httpx2.Request, client: Client) -> object:
        with self._lock:
            if self._current is None or time.time() >= self._current[1]:
                self._current = self._fresh(client)
            current = self._current
        request.headers["Authorization"] = f"Bearer {current[0]}"
        return current

    def renew(self, refused: object, client: Client) -> bool:
        with self._lock:
            if self._current is refused:  # else another thread has seen to it
                self._current = None
        return True

    def _fresh(self, client: Client) -> tuple[str, float]:
        if self._refusal:  # a wrong password, tried by every thread, can lock an account
            raise self._refusal
        started = time.time()
        try:
            token = self.obtain(client)
        except Abort as error:
            self._refusal = None if isinstance(error, Unreachable) else error
            raise
        client.host.secrets.add(token["access_token"])
        life = math.inf  # then a 401 tells
        with suppress(TypeError, ValueError):
            life = float(token.get("expires_in") or life)
        return token["access_token"], started + life - min(_EARLY, life / 10)


def log_in(client: Client, method: str, url: str, headers: dict[str, str], content: bytes | None, remedy: str) -> Any:
    """The JSON answer of a login. No error is `InDoubt`, since the request that waits for it has not gone out."""
    try:
        reply = client.elsewhere(url).send(
            method, "", headers={"Accept": "application/json", **headers}, content=content, timeout=30, repeatable=False
        )
    except (Unreachable, RecordError) as error:
        raise NotSent(f"no token: {error.message}", error.remedy) from None
    answer = reply.json_or_none()
    client.spotter.look_into(answer, shown=True)
    if reply.status < 300 and answer is not None:
        return answer
    problem = f"{client.label(method, url)} answered {reply.status}"
    if reply.status >= 500 or reply.status in (408, 429):
        raise NotSent(f"no token: {problem}: {reply.excerpt()}")
    if reply.status < 300:  # the body is not shown, as it may hold a token in a form that is not known here
        raise Abort(f"no token: {problem}, but not with JSON", "Check the address.")
    raise Abort(f"the login was refused: {problem}: {reply.excerpt()}", remedy)


def request_token(client: Client, url: str, headers: dict[str, str], body: str, remedy: str) -> Record:
    token = log_in(client, "POST", url, {"Content-Type": FORM, **headers}, body.encode(), remedy)
    if not isinstance(token, dict) or not isinstance(token.get("access_token") or None, str):
        said = token.get("error_description") or token.get("error") if isinstance(token, dict) else None
        raise Abort(f"the login was refused: {client.label('POST', url)} gave {said or 'no access_token'}", remedy)
    return token
