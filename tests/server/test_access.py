"""The login, and the checks of host, CSRF token and size, around an application that only echoes."""

import re
import time

import httpx2
import pytest
from fastapi import FastAPI, Request
from support.workbench import TOKEN, listening

from fieldwright.server import access

BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def address():
    app = FastAPI()

    @app.api_route("/{path:path}", methods=["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"])
    async def echo(request: Request):
        return {"size": len(await request.body()), "csrf": getattr(request.state, "csrf", None)}

    access.protect(app, TOKEN, ["Sync.example:8443"])
    with listening(app) as found:
        yield found


@pytest.fixture
def visitor(address):
    with httpx2.Client(base_url=address) as client:
        yield client


def sign_in(client, **options):
    return client.post("/login", data={"token": TOKEN}, **options)


def test_an_empty_token_is_refused():
    with pytest.raises(ValueError, match="empty"):
        access.protect(FastAPI(), "", [])


@pytest.mark.parametrize("path", ["/healthz", "/hooks/orders", "/static/workbench.css"])
def test_what_needs_no_login(visitor, path):
    assert visitor.get(path).status_code == 200


@pytest.mark.parametrize("path", ["/healthz/more", "/hooks", "/static", "/login/more", "/history"])
def test_a_page_leads_to_the_login(visitor, path):
    answer = visitor.get(path)
    assert (answer.status_code, answer.next_request.url.path, answer.next_request.url.params["next"]) == (
        303,
        "/login",
        path,
    )


@pytest.mark.parametrize(
    ("method", "path", "headers"),
    [
        ("GET", "/api/pipelines", {}),
        ("GET", "/metrics", {}),
        ("GET", "/plan", {"Accept": "application/json"}),
        ("POST", "/plan", {}),
        ("GET", "/api/pipelines", {"Authorization": "Bearer"}),
        ("GET", "/api/pipelines", {"Authorization": f"Bearer {TOKEN[:-1]}"}),
        ("GET", "/api/pipelines", {"Authorization": f"Basic {TOKEN}"}),
        ("GET", "/api/pipelines", {"Authorization": "Bearer blåbær".encode()}),
        ("GET", f"/api/pipelines?token={TOKEN}", {}),
    ],
)
def test_a_script_without_the_token_is_told_what_it_needs(visitor, method, path, headers):
    answer = visitor.request(method, path, headers=headers)
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")
    assert "FIELDWRIGHT_TOKEN" in answer.json()["error"]


def test_the_bearer_token_needs_no_csrf_token(visitor):
    assert visitor.post("/plan", headers={"Authorization": f"bearer  {TOKEN}"}).status_code == 200


@pytest.mark.parametrize("body", [b"", b"token=", b"token=wrong", b"token=bl%C3%A5", b"\xff\xfe"])
def test_a_wrong_token_gives_no_cookie(visitor, body):
    answer = visitor.post("/login", content=body)
    assert (answer.status_code, list(visitor.cookies)) == (401, [])


def test_the_cookie_hides_from_scripts_and_does_not_hold_the_token(visitor):
    cookie = visitor.post("/login", data={"token": f" {TOKEN}\n"}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie and TOKEN not in cookie
    assert visitor.get("/api/pipelines").status_code == 200
    assert "Secure" in sign_in(visitor, headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]


@pytest.mark.parametrize(
    "onward",
    ["//other.example", "/\\other.example", "/\t/other.example", "https://other.example", "other.example", "/\r\nX: y"],
)
def test_the_login_leads_on_only_within_the_server(visitor, onward):
    assert re.fullmatch(r"/([^/\\\s]\S*)?", sign_in(visitor, params={"next": onward}).headers["location"])


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_a_write_needs_the_csrf_token_of_its_own_login(visitor, method):
    sign_in(visitor)
    earlier = visitor.get("/").json()["csrf"]
    sign_in(visitor)
    answers = [
        visitor.request(method, "/plan", headers=given and {"X-CSRF-Token": given})
        for given in (None, earlier, visitor.get("/").json()["csrf"])
    ]
    assert [answer.status_code for answer in answers] == [403, 403, 200]


def test_signing_out_ends_the_login_also_for_a_kept_cookie(visitor):
    cookie = sign_in(visitor).headers["set-cookie"].partition(";")[0]
    assert visitor.post("/logout").status_code == 403
    visitor.post("/logout", headers={"X-CSRF-Token": visitor.get("/").json()["csrf"]})
    assert visitor.get("/api/pipelines", headers={"Cookie": cookie}).status_code == 401


def test_a_login_holds_for_a_week_and_for_one_token(monkeypatch):
    sessions = access.Sessions(TOKEN)
    session = sessions.begin()
    assert access.Sessions(TOKEN).valid(session) and not access.Sessions("another").valid(session)
    assert not any(map(sessions.valid, ["", ".", "å.å", "9" + session, session[:-1], sessions.csrf(session)]))
    later = time.time() + access.SESSION_SECONDS + 1
    monkeypatch.setattr(access.time, "time", lambda: later)
    assert not sessions.valid(session)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:1", "[::1]", "[::1]:80", "sync.example", "SYNC.example:443")),
        *((host, 400) for host in ("other.example", "localhost.other.example", "www.sync.example", "")),
    ],
)
def test_only_known_host_names_are_served(visitor, host, status):
    assert [visitor.get(path, headers=BEARER | {"Host": host}).status_code for path in ("/", "/login")] == [status] * 2
    assert [visitor.get(path, headers={"Host": host}).status_code for path in ("/healthz", "/hooks/a")] == [200, 200]


@pytest.mark.parametrize("path", ["/upload", "/hooks/orders"])
def test_a_body_past_the_limit_is_refused_with_or_without_a_length(visitor, monkeypatch, path):
    monkeypatch.setattr(access, "LARGEST_BODY", 100)
    bodies = [b"x" * 100, b"x" * 101, iter([b"x" * 60] * 2)]
    assert [visitor.post(path, content=body, headers=BEARER).status_code for body in bodies] == [200, 413, 413]


def test_the_login_takes_only_a_small_body(visitor):
    assert visitor.post("/login", content=iter([b"x" * 20_000])).status_code == 413


@pytest.mark.parametrize("path", ["/", "/login", "/api/pipelines"])
def test_answers_are_neither_framed_nor_kept(visitor, path):
    for headers in (visitor.get(path).headers, visitor.get(path, headers=BEARER).headers):
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert (headers["cache-control"], headers["x-content-type-options"]) == ("no-store", "nosniff")
