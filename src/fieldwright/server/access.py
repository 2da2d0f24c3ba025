"""Who may use the server: the token, the login, and the checks that keep other sites out."""

from __future__ import annotations

import hmac
import secrets
import time
from collections.abc import Sequence
from urllib.parse import parse_qs, urlencode

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fieldwright.server.workbench.pages import render, wants_page

LARGEST_BODY = 100 * 2**20
LARGEST_LOGIN = 2**14
SESSION_SECONDS = 7 * 24 * 3600
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def protect(app: FastAPI, token: str, hosts: Sequence[str]) -> None:
    """Puts all of `app` behind `token`, except `/healthz`, `/hooks/...`, the login and static files."""
    if not token:
        raise ValueError("the token is empty")
    app.add_middleware(Gate, token=token, hosts=hosts)


class Sessions:
    """Signed login cookies. A browser sends a cookie to every port of its host, so it never holds the token."""

    def __init__(self, token: str) -> None:
        self._key = token.encode()
        self._ended: set[str] = set()
        self.cookie = f"fieldwright_{self._sign('cookie')[:6]}"  # two servers on one host keep a login each

    def begin(self) -> str:
        claim = f"{int(time.time()) + SESSION_SECONDS}.{secrets.token_hex(16)}"
        return f"{claim}.{self._sign(claim)}"

    def end(self, session: str) -> None:
        self._ended.add(session)

    def valid(self, session: str) -> bool:
        claim, _, signature = session.rpartition(".")
        signed = _same(signature, self._sign(claim)) and claim[:1].isdigit()
        return signed and int(claim.partition(".")[0]) > time.time() and session not in self._ended

    def csrf(self, session: str) -> str:
        return self._sign(f"csrf {session}")

    def _sign(self, text: str) -> str:
        return hmac.new(self._key, text.encode(), "sha256").hexdigest()


class Gate:
    def __init__(self, app: ASGIApp, token: str, hosts: Sequence[str]) -> None:
        self.app, self.token, self.sessions = app, token, Sessions(token)
        self.hosts = {_without_port(host) for host in (*LOOPBACK, *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if scope["type"] == "lifespan" or path == "/healthz":
            await self.app(scope, receive, send)
        elif scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif path.startswith("/hooks/"):
            await self.app(scope, _limited(receive, LARGEST_BODY), send)
        else:
            limit = LARGEST_LOGIN if path == "/login" else LARGEST_BODY
            request = Request(scope, _limited(receive, limit))
            try:
                if int(request.headers.get("content-length", 0)) > limit:
                    raise _too_large(limit)
                answer = await self._answer(request)
            except HTTPException as refusal:
                answer = JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)
            await answer(scope, request.receive, _with_headers(send, path))

    async def _answer(self, request: Request) -> ASGIApp:
        path, host = request.scope["path"], _without_port(request.headers.get("host", ""))
        if host not in self.hosts:
            return PlainTextResponse(f"This server does not answer to the name {host}. Allow it when starting it.", 400)
        if path.startswith("/static/"):
            return self.app
        if path == "/login":
            return await self._login(request)
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(given.strip(), self.token):
            return self.app
        session = request.cookies.get(self.sessions.cookie, "")
        if not self.sessions.valid(session):
            return _turned_away(request)
        request.state.csrf = csrf = self.sessions.csrf(session)
        if request.method not in ("GET", "HEAD") and not _same(request.headers.get("x-csrf-token", ""), csrf):
            raise HTTPException(403, "this page belongs to an earlier login, or to another site. Load it again")
        if (request.method, path) == ("POST", "/logout"):
            self.sessions.end(session)
            response = JSONResponse({"location": "/login"})
            response.delete_cookie(self.sessions.cookie)
            return response
        return self.app

    async def _login(self, request: Request) -> Response:
        if request.method != "POST":
            return render(request, "login.html")
        given = parse_qs((await request.body()).decode("latin-1")).get("token", [""])[0]
        if not _same(given.strip(), self.token):
            return render(request, "login.html", status=401, refused=True)
        onward = request.query_params.get("next", "")
        response = RedirectResponse("/" + onward.lstrip("/") if onward.startswith("/") else "/", 303)
        secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
        response.set_cookie(self.sessions.cookie, self.sessions.begin(), SESSION_SECONDS, secure=secure, httponly=True)
        return response


def _turned_away(request: Request) -> Response:
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    if path == "/metrics" or path.startswith("/api/") or not wants_page(request):
        message = "this needs FIELDWRIGHT_TOKEN: sign in, or send it as `Authorization: Bearer`"
        raise HTTPException(401, message, {"www-authenticate": "Bearer"})
    onward = f"{path}?{query}" if query else path
    return RedirectResponse("/login" if onward == "/" else f"/login?{urlencode({'next': onward})}", 303)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _without_port(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return name if colon and port.isdigit() else host.lower()


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"the request is larger than the limit of {limit:,} bytes")


def _limited(receive: Receive, limit: int) -> Receive:
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise _too_large(limit)
        return message

    return counting


def _with_headers(send: Send, path: str) -> Send:
    async def adding(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.update(HEADERS)
            headers["cache-control"] = "no-cache" if path.startswith("/static/") else "no-store"
        await send(message)

    return adding
