"""Each kind of auth, and tokens that expire, rotate or are refused."""

import base64
import hashlib
import hmac
import itertools
import socket
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwk, jwt
from support.api import HANG_UP
from support.api import http as http_step
from support.host import connect
from support.project import const, mapping, step

from fieldwright.connectors.http import tokens
from fieldwright.connectors.http.connector import HttpConnector
from fieldwright.connectors.http.consent import log_in
from fieldwright.records.errors import Abort, InDoubt, SetupError, Unreachable


@pytest.fixture
def http(tmp_path):
    made = []

    def http(url, store=None, **auth):
        made.append(connect(HttpConnector, tmp_path, url=url, auth=auth))
        if store is not None:
            made[-1].host.tokens = store
        return made[-1]

    yield http
    for connector in made:
        connector.close()


def get(connector, path="/", **options):
    return connector.client.send("GET", path, repeatable=True, **options)


def bearer(request):
    return request.headers["Authorization"].removeprefix("Bearer ")


def oauth2(server, **more):
    return {"type": "oauth2", "token_url": f"{server}/token", "client_id": "app", "client_secret": "s3cret", **more}


class Provider:
    """Takes only its newest access token and its newest refresh token."""

    def __init__(self, api, **extra):
        self.issued, self.extra, self.valid = 0, extra, None
        api.answer = self.answer

    def answer(self, request):
        if request.path != "/token":
            return (200 if bearer(request) == self.valid else 401), {}
        if request.form.get("refresh_token", f"refresh-{self.issued}") != f"refresh-{self.issued}":
            return 400, {"error": "invalid_grant", "given": request.form["refresh_token"]}
        self.issued += 1
        self.valid = f"access-{self.issued}"
        return 200, {"access_token": self.valid, "refresh_token": f"refresh-{self.issued}", **self.extra}


def test_bearer_basic_and_api_key_against_httpbin(httpbin, http):
    assert get(http(httpbin, type="bearer", token="t0ken\n"), "/bearer").json()["token"] == "t0ken"
    assert get(http(httpbin, type="basic", username="ida", password="pä:ss"), "/basic-auth/ida/pä:ss").status == 200
    assert get(http(httpbin, type="basic", username="ida", password="wrong"), "/basic-auth/ida/right").status == 401
    assert get(http(httpbin, type="api_key", key="k-123"), "/headers").json()["headers"]["X-Api-Key"] == "k-123"
    reply = get(http(httpbin, type="api_key", key="k/1&23", name="key", **{"in": "query"}), "/get", params={"a": 1})
    assert reply.json()["args"] == {"a": "1", "key": "k/1&23"}
    assert "key" not in reply.url and "1&23" not in reply.excerpt()


def test_client_credentials_against_an_independent_server(oauth_server, api, http):
    connector = http(api.url, **oauth2(oauth_server, scope=["read", "write"]))
    get(connector), get(connector)
    [token] = {bearer(request) for request in api.requests}
    keys = jwk.KeySet.import_key_set(get(connector, f"{oauth_server}/jwks").json())
    assert jwt.decode(token, keys).claims["scope"] == "read write"
    assert connector.host.secrets.mask(token) == "***"


@pytest.mark.parametrize("paste", [False, True])
def test_login_with_pkce_against_an_independent_server(oauth_server, api, http, paste):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        redirect = f"{api.url}/back" if paste else f"http://127.0.0.1:{probe.getsockname()[1]}/back"
    auth = oauth2(oauth_server, grant="authorization_code", authorize_url=f"{oauth_server}/authorize")
    connector, said, ended_at = http(api.url, **auth, redirect_uri=redirect), [], []
    with pytest.raises(Abort, match=r"nobody has logged in.*fieldwright login"):
        get(connector)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    browser = threading.Thread(target=lambda: ended_at.append(opener.open(said[0].split()[-1]).url))

    def say(text):
        said.append(text)
        if len(said) == 1:
            browser.start()

    log_in(connector, say, lambda: browser.join() or ended_at[0], paste=paste)
    assert "code_challenge_method=S256" in said[0] and said[1] == "Logged in to it."
    get(http(api.url, connector.host.tokens, **auth))
    assert bearer(api.requests[-1]).count(".") == 2


def test_an_address_from_another_login_is_refused(api, http):
    connector = http(api.url, **oauth2(api.url, grant="authorization_code", authorize_url=api.url))
    with pytest.raises(Abort, match="not the answer to this login"):
        log_in(connector, print, lambda: f"{api.url}/back?code=c0de&state=other", paste=True)
    assert api.requests == []


def test_a_refused_token_is_renewed_once_for_all_threads(api, http):
    provider = Provider(api)
    connector = http(api.url, **oauth2(api.url))
    get(connector)
    provider.valid = None
    with ThreadPoolExecutor(8) as pool:
        assert {reply.status for reply in pool.map(lambda _: get(connector), range(40))} == {200}
    assert provider.issued == 2


def test_a_token_that_expires_during_a_wait_is_replaced_before_the_page_is_asked_again(api, http, monkeypatch):
    provider, clock = Provider(api, expires_in="2"), [time.time()]
    monkeypatch.setattr(tokens, "time", type("Clock", (), {"time": lambda: clock[0]}))

    def answer(request):
        if len(api.requests) != 2:
            return provider.answer(request)
        clock[0] += 3
        return 429, {}, {"Retry-After": "0"}

    api.answer = answer
    assert get(http(api.url, **oauth2(api.url)), "/r?page=2").status == 200
    assert [r.target for r in api.requests] == ["/token", "/r?page=2", "/token", "/r?page=2"]


def test_a_rotated_refresh_token_is_stored_before_its_access_token_is_used(api, http):
    provider, auth = Provider(api), oauth2(api.url, refresh_token="refresh-0")
    first, stored = http(api.url, **auth), []
    api.answer = lambda r: stored.append(list(first.host.tokens.values())) or provider.answer(r)
    get(first)
    assert stored == [[], [{"refresh_token": "refresh-1"}]]
    assert get(http(api.url, first.host.tokens, **auth)).status == 200
    provider.issued = 7  # the user got a new token by hand
    assert get(http(api.url, first.host.tokens, **auth | {"refresh_token": "refresh-7"})).status == 200


def test_a_rotated_refresh_token_outlives_the_process_and_is_never_readable(project, api):
    provider = Provider(api)
    project.file(".env", "FIRST=refresh-0")
    project.connectors["api"]["auth"] = oauth2(api.url, refresh_token="${FIRST}")
    project.pipeline(const({}), http_step())
    shown = [project.cli(command, "pipeline.yaml") for command in ("plan", "run", "run")]
    assert provider.issued == 3 and "refresh-" not in str(shown)
    assert not any(b"refresh-" in file.read_bytes() for file in project.folder.glob(".fieldwright/*") if file.is_file())


def test_check_renews_a_rotating_token_and_keeps_the_next(project, api):
    provider = Provider(api)
    project.connectors["service"] = {
        "type": "odata",
        "url": api.url,
        "auth": oauth2(api.url, refresh_token="refresh-0"),
    }
    project.pipeline(step("read", connector="service", resource="items"), mapping(name="name"))
    for _ in range(2):
        [finding] = project.load().check()
        assert "gave no OData 4 metadata" in finding.message
    assert provider.issued == 2


def test_the_login_command(oauth_server, project, api):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        pages = {
            "authorize_url": f"{oauth_server}/authorize",
            "redirect_uri": f"http://127.0.0.1:{probe.getsockname()[1]}",
        }
    project.connectors["api"]["auth"] = oauth2(oauth_server, grant="authorization_code", **pages)
    assert "pipeline.yaml api" in project.pipeline(http_step()).run().error
    with project.start("login", "pipeline.yaml", "api") as login:
        try:
            address = next(line for line in login.stderr if line.startswith("http"))
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address.strip()).close()
            assert login.wait(30) == 0
        finally:
            login.kill()
    assert project.run().status == "success" and bearer(api.requests[0]).count(".") == 2


def test_a_refused_login_is_tried_once_and_shows_no_secret(api, http):
    Provider(api)
    connector = http(api.url, **oauth2(api.url, refresh_token="refresh-9"))
    for _ in range(2):
        with pytest.raises(Abort, match=r"login was refused.*invalid_grant.*Put a new one") as caught:
            get(connector)
    assert len(api.requests) == 1 and "refresh-9" not in str(caught.value)


@pytest.mark.parametrize("answer", [HANG_UP, (503, {})])
def test_a_token_endpoint_that_is_down_puts_no_write_in_doubt(api, http, answer):
    api.answer = lambda r: answer
    with pytest.raises(Unreachable, match="no token") as caught:
        http(api.url, **oauth2(api.url)).client.send("POST", "/orders", repeatable=False)
    assert not isinstance(caught.value, InDoubt)


def test_the_client_secret_may_go_in_the_body(api, http):
    Provider(api)
    get(http(api.url, **oauth2(api.url, client_auth="body", token_params={"audience": "erp"})))
    wanted = {"grant_type": "client_credentials", "audience": "erp", "client_id": "app", "client_secret": "s3cret"}
    assert api.requests[0].form == wanted and "Authorization" not in api.requests[0].headers


def test_ebay_application_token(api, http):
    Provider(api, token_type="Application Access Token")
    assert get(http(api.url, **oauth2(api.url) | {"type": "ebay"})).status == 200
    assert api.requests[0].form == {"grant_type": "client_credentials", "scope": "https://api.ebay.com/oauth/api_scope"}
    assert api.requests[0].headers["Authorization"] == "Basic YXBwOnMzY3JldA=="


def test_runs_share_an_ebay_application_token_until_it_is_refused_or_lapses(api, project):
    provider = Provider(api, expires_in=7200)
    project.connectors["api"] = {"type": "http", "url": api.url, "auth": oauth2(api.url) | {"type": "ebay"}}
    project.pipeline(http_step(path="/items"))

    def issued():
        assert project.run().status == "success"
        return provider.issued

    assert [issued(), issued()] == [1, 1]
    assert not any(b"access-1" in file.read_bytes() for file in project.folder.rglob("*") if file.is_file())
    provider.valid, provider.extra = None, {"expires_in": 200}
    assert [issued(), issued()] == [2, 3]


def test_a_refresh_goes_without_the_scope_where_the_provider_refuses_it(api, http):
    provider = Provider(api)
    objection = 400, {"error": "invalid_request", "error_description": "scope parameter not supported"}
    api.answer = lambda request: objection if "scope" in request.form else provider.answer(request)
    connector = http(api.url, **oauth2(api.url, refresh_token="refresh-0", scope=["api", "refresh_token"]))
    assert get(connector).status == 200
    provider.valid = None
    assert get(connector).status == 200
    assert ["scope" in request.form for request in api.requests if request.path == "/token"] == [True, False, False]


@pytest.mark.parametrize(
    ("secret", "taken", "sent"),
    [
        ("a+b/c=", "a%2Bb%2Fc%3D", ["a%2Bb%2Fc%3D"]),
        ("a+b/c=", "a+b/c=", ["a%2Bb%2Fc%3D", "a+b/c="]),
        ("a+b/c=", "other", ["a%2Bb%2Fc%3D", "a+b/c="]),
        ("s3cret", "other", ["s3cret"]),
    ],
)
def test_a_secret_reaches_providers_that_decode_it_and_those_that_do_not(api, http, secret, taken, sent):
    provider, seen = Provider(api), []

    def answer(request):
        if request.path == "/token":
            login = request.headers["Authorization"].removeprefix("Basic ")
            seen.append(base64.b64decode(login).decode().removeprefix("app:"))
            if seen[-1] != taken:
                return 400, {"error": "invalid_client", "error_description": login}
        return provider.answer(request)

    api.answer = answer
    connector = http(api.url, **oauth2(api.url, client_secret=secret))
    if taken in sent:
        assert get(connector).status == 200
    else:
        with pytest.raises(Abort, match=r'"error_description": "\*\*\*"'):
            get(connector)
    assert seen == sent


def test_ebay_seller_token(api, http):
    Provider(api, token_type="User Access Token")
    auth = oauth2(api.url, grant="authorization_code", ru_name="Shop-App", sandbox=True) | {"type": "ebay"}
    connector, said = http(api.url, **auth), []

    def paste():
        state = dict(parse_qsl(urlsplit(said[0].split()[-1]).query))["state"]
        return f"https://shop.example/accepted?state={state}&code=v%5E1.1%23i"

    log_in(connector, said.append, paste, paste=False)
    assert "https://auth.sandbox.ebay.com/oauth2/authorize?" in said[0] and "redirect_uri=Shop-App" in said[0]
    assert api.requests[0].form == {"grant_type": "authorization_code", "redirect_uri": "Shop-App", "code": "v^1.1#i"}
    assert get(connector).status == 200 and api.requests[1].form["refresh_token"] == "refresh-1"


@pytest.mark.parametrize("method", ["HMAC-SHA1", "HMAC-SHA256", "RSA-SHA1", "PLAINTEXT"])
@pytest.mark.parametrize("media", ["application/x-www-form-urlencoded", "application/json"])
def test_oauthlib_accepts_the_oauth1_signature(api, http, method, media):
    from oauthlib.common import Request
    from oauthlib.oauth1.rfc5849 import signature

    key = jwk.RSAKey.generate_key(2048) if method == "RSA-SHA1" else None
    secret = key.as_pem(private=True).decode() if key else "c&secret"
    auth = {"client_id": "app", "client_secret": secret, "token": "t0ken", "token_secret": "t secret"}
    client = http(api.url, type="oauth1", signature_method=method, realm="123", **auth).client
    body = b"a=1+2&b=%C3%A5" if "form" in media else b'{"a":1}'
    options = {"params": {"q": "a b,ø"}, "content": body, "headers": {"Content-Type": media}}
    client.send("POST", "/a%2Fb", repeatable=False, **options)
    [seen] = api.requests
    sent = signature.collect_parameters(
        urlsplit(seen.target).query, body.decode() if "form" in media else "", dict(seen.headers), False
    )
    request = Request(api.url + seen.target, "POST")
    request.params, request.signature = [p for p in sent if p[0] != "oauth_signature"], dict(sent)["oauth_signature"]
    verify = getattr(signature, f"verify_{method.lower().replace('-', '_')}")
    assert verify(request, key.as_pem(private=False).decode()) if key else verify(request, secret, "t secret")


def test_a_signed_jwt_is_sent_or_exchanged(api, http, tmp_path):
    key = jwk.RSAKey.generate_key(2048)
    (tmp_path / "key.pem").write_bytes(key.as_pem(private=True))
    auth = {"type": "jwt", "key_file": "key.pem", "key_id": "k1", "claims": {"iss": "shop"}}
    get(http(api.url, **auth))
    token = jwt.decode(bearer(api.requests[0]), key)
    assert (token.header["kid"], token.claims["iss"], token.claims["exp"] - token.claims["iat"]) == ("k1", "shop", 300)
    Provider(api)
    assert get(http(api.url, **auth, token_url=f"{api.url}/token")).status == 200
    assert jwt.decode(api.requests[1].form["assertion"], key).claims["aud"] == f"{api.url}/token"
    with pytest.raises(Abort, match="cannot sign with RS256"):
        get(http(api.url, type="jwt", key="not a key"))


def test_custom_code_signs_each_request(api, http):
    code = """
import hmac
request.query["v"] = 2
{"X-Signature": hmac.new(b"key", request.method.encode() + request.body, "sha256").hexdigest()}
"""
    http(api.url, type="custom", code=code).client.send("POST", "/", content=b"{}", repeatable=False)
    assert api.requests[0].headers["X-Signature"] == hmac.new(b"key", b"POST{}", hashlib.sha256).hexdigest()
    assert api.requests[0].query == {"v": "2"}


def test_custom_code_logs_in_again_after_a_401(api, http):
    logins = itertools.count(1)
    api.answer = lambda r: (
        (200, {"ticket": f"ticket-{next(logins)}"})
        if r.path == "/login"
        else (200 if r.headers["X-Ticket"] == "ticket-2" else 401, {})
    )
    code = """
if not memory:
    memory.ticket = fetch("POST", "/login", json={"user": "ida"}).ticket
{"X-Ticket": memory.ticket}
"""
    connector = http(api.url, type="custom", code=code)
    assert [get(connector).status, get(connector).status] == [200, 200]
    assert [r.path for r in api.requests] == ["/login", "/", "/login", "/", "/"]
    assert connector.host.secrets.mask("ticket-2") == "***"


@pytest.mark.parametrize(
    ("auth", "message"),
    [
        ({"type": "bearer", "tokn": "x"}, "Did you mean 'token'"),
        ({"type": "oauth2", "token_url": "x.example", "client_id": "a"}, "needs client_secret"),
        ({"type": "custom", "code": "{'a': nme}"}, "'nme', which is not defined"),
    ],
)
def test_mistakes_show_before_a_run(http, auth, message):
    with pytest.raises(SetupError, match=message):
        http("x.example", **auth)


def test_two_pipelines_take_turns_with_a_rotating_token(project, api):
    Provider(api)
    provider, spent = api.answer, []

    def answer(request):
        if request.method == "POST":
            spent.append(request.form["refresh_token"])
            time.sleep(0.3)
        return provider(request)

    project.connectors["api"]["auth"] = oauth2(api.url, refresh_token="refresh-0")
    project.pipeline(http_step()).run()
    api.answer = answer
    pipelines = [project.pipeline(http_step(), name=name).load() for name in ("one", "two")]
    with ThreadPoolExecutor() as pool:
        errors = list(pool.map(lambda pipeline: pipeline.run().error, pipelines))
    assert errors == [None, None] and len(set(spent)) == len(spent) > 1


def test_a_lifetime_that_is_no_number_is_unknown(api, http):
    api.answer = lambda r: (200, {"access_token": "abcdef", "expires_in": "soon"})
    assert get(http(api.url, **oauth2(api.url))).status == 200


def test_a_token_may_be_pasted_with_its_scheme(api, http):
    get(http(api.url, type="bearer", token="Bearer abcdef"))
    assert api.requests[0].headers["Authorization"] == "Bearer abcdef"
