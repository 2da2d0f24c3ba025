"""The shared client: what it sends again, what it says of a failure, and where credentials go."""

import gzip
import itertools
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from support.api import HANG_UP
from support.host import Host

from fieldwright.connectors.http import throttle
from fieldwright.connectors.http.client import Client, HeaderAuth
from fieldwright.connectors.http.settings import ClientSettings
from fieldwright.records.errors import Abort, InDoubt, RecordError, Unreachable


@pytest.fixture
def connect(tmp_path):
    clients = []

    def connect(url, auth=None, **settings):
        clients.append(Client(ClientSettings(url=url, **settings), Host(tmp_path), auth))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


def get(client, path="/", **options):
    return client.send("GET", path, repeatable=True, **options)


def post(client, path="/", **options):
    return client.send("POST", path, content=b"{}", repeatable=False, **options)


def test_paths_go_below_the_root_and_keep_its_query(api, connect):
    get(connect(f"{api.url}/v1/?version=2"), "/a%2Fb?x=1", params={"$filter": "a b&c", "n": [1, 2], "no": None})
    assert api.requests[0].target == "/v1/a%2Fb?x=1&version=2&$filter=a%20b%26c&n=1&n=2"


def test_json_keeps_every_digit_and_follows_the_stated_charset(api, connect):
    body = '{"n": 0.12345678901234567890, "city": "Tromsø"}'
    wanted = {"n": Decimal("0.12345678901234567890"), "city": "Tromsø"}
    api.answer = lambda r: (200, body.encode("latin-1"), {"Content-Type": "application/json; charset=iso-8859-1"})
    assert get(connect(api.url)).json() == wanted
    api.answer = lambda r: (200, body.encode("utf-8-sig"))
    assert get(connect(api.url)).json() == wanted


def test_a_refused_connection_is_not_in_doubt(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable, match="could not connect") as caught:
            post(connect(f"http://127.0.0.1:{unused.getsockname()[1]}"))
    assert not isinstance(caught.value, InDoubt)


def test_a_dropped_write_is_in_doubt_and_sent_once(api, connect):
    client = connect(api.url)
    get(client)
    api.answer = lambda r: HANG_UP
    with pytest.raises(InDoubt):
        post(client)
    with pytest.raises(Unreachable) as caught:
        get(client)
    assert not isinstance(caught.value, InDoubt)
    assert [r.method for r in api.requests] == ["GET", "POST", "GET"]


def test_a_read_survives_a_kept_connection_that_the_server_gave_up(api, connect):
    api.answer = lambda r: HANG_UP if len(api.requests) == 2 else (200, {})
    client = connect(api.url)
    assert [get(client).status, get(client).status] == [200, 200]


def test_silence_and_a_trickle_both_time_out(api, connect):
    done = threading.Event()
    api.answer = lambda r: done.wait(5) and HANG_UP
    with pytest.raises(InDoubt, match="timed out"):
        post(connect(api.url), timeout=0.05)
    api.answer = lambda r: (200, iter(lambda: b"" if done.wait(0.01) else b" ", b""))
    with pytest.raises(Unreachable, match="timed out"):
        get(connect(api.url), timeout=0.1)
    done.set()


def test_429_is_waited_out_a_bounded_number_of_times(api, connect):
    api.answer = lambda r: (429, {}, {"Retry-After": "0"})
    assert post(connect(api.url)).status == 429 and len(api.requests) == 6
    api.answer = lambda r: (429, {}, {"Retry-After": "86400"})
    assert post(connect(api.url)).status == 429 and len(api.requests) == 7


def test_throttling_does_not_outlast_a_request_while_others_get_through(api, connect):
    turn = itertools.count()
    api.answer = lambda r: (200, {}) if next(turn) % 4 == 0 else (429, {}, {"Retry-After": "0.01"})
    client = connect(api.url)
    with ThreadPoolExecutor(4) as pool:
        assert {reply.status for reply in pool.map(lambda n: post(client), range(12))} == {200}


def test_a_pause_and_a_rate_hold_for_every_caller(monkeypatch):
    clock = [100.0]
    monkeypatch.setattr(throttle.time, "monotonic", lambda: clock[0])
    pace = throttle.Throttle(ClientSettings(url="x.example", rate_limit="120/minute").rate_limit)
    monkeypatch.setattr(pace._closed, "wait", lambda seconds: clock.__setitem__(0, clock[0] + seconds))
    sent = []
    for pause in (0, 0, 3, 0):
        pace.pause(pause)
        pace.wait()
        sent.append(clock[0])
    assert sent == [100, 100.5, 103.5, 104]


def test_retry_after_may_be_a_date(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 50)
    assert throttle.retry_after("Thu, 01 Jan 1970 00:01:00 GMT") == 10
    assert throttle.retry_after("soon") is None


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"X-RateLimit-Reset": "1800000040", "X-RateLimit-Remaining": "0"}, 40),
        ({"X-Rate-Limit-Reset": "1800000040000"}, 40),
        ({"RateLimit-Reset": "40"}, 40),
        ({"RateLimit-Reset": "40", "Retry-After": "3"}, 3),
        ({"X-RateLimit-Reset": "1800003000", "X-RateLimit-Remaining": "70"}, 0.5),
        ({"X-RateLimit-Reset": "1799999990"}, 0.5),
    ],
)
def test_a_429_is_waited_out_until_the_limit_is_reset(api, connect, monkeypatch, headers, seconds):
    pauses = []
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    monkeypatch.setattr(throttle.Throttle, "pause", lambda _, seconds: pauses.append(seconds))
    api.answer = lambda r: (200, {}) if pauses else (429, {}, headers)
    assert get(connect(api.url)).status == 200 and pauses == [seconds]


def test_credentials_stay_with_their_origin(api, start_api, connect):
    other = start_api()
    api.answer = lambda r: (302, {}, {"Location": other.url + r.target, "Set-Cookie": "sid=session-1234"})
    client = connect(f"{api.url}?api_key=key-1234", HeaderAuth("Authorization", "Bearer t0k3n"), headers={"X-A": "1"})
    assert get(client, params={"page": 2}, headers={"X-B": "2"}, cookies={"c": "3"}).status == 200
    [seen] = other.requests
    assert seen.query == {"page": "2"}
    assert set(seen.headers) == {"Host", "User-Agent", "Accept", "Accept-Encoding"}


@pytest.mark.parametrize(("status", "methods"), [(301, ["POST"]), (303, ["POST", "GET"]), (307, ["POST", "POST"])])
def test_a_redirected_write_never_silently_becomes_a_read(api, connect, status, methods):
    api.answer = lambda r: (status, {}, {"Location": "/new"}) if r.path == "/" else (200, {})
    assert post(connect(api.url)).status == (301 if status == 301 else 200)
    assert [r.method for r in api.requests] == methods


def test_a_body_does_not_follow_to_another_origin(api, start_api, connect):
    other = start_api()
    api.answer = lambda r: (307, {}, {"Location": other.url})
    assert post(connect(api.url)).status == 307 and other.requests == []


def test_a_write_whose_result_cannot_be_fetched_is_not_called_refused(api, connect):
    api.answer = lambda r: (303, {}, {"Location": "/new"}) if r.path == "/" else (404, {})
    with pytest.raises(InDoubt, match="was taken"):
        post(connect(api.url))


def test_a_value_cannot_add_a_header_or_a_cookie(api, connect):
    with pytest.raises(RecordError, match="line break"):
        get(connect(api.url), headers={"X-Note": "a\r\nX-Role: admin"})
    get(connect(api.url), cookies={"note": "a; role=admin"})
    assert [r.headers["Cookie"] for r in api.requests] == ["note=a%3B%20role=admin"]


@pytest.mark.parametrize(
    "answer",
    [
        (200, b"x" * 2_000_000),
        (200, itertools.repeat(b"x" * 65536)),
        (200, gzip.compress(b"x" * 20_000_000), {"Content-Encoding": "gzip"}),
    ],
    ids=["stated", "endless", "compressed"],
)
def test_a_response_past_the_limit_is_refused(api, connect, answer):
    api.answer = lambda r: answer
    with pytest.raises(RecordError, match=r"larger than 1 MB.*max_response_mb"):
        get(connect(api.url, max_response_mb=1))


def test_an_excerpt_is_masked_before_it_is_cut(api, connect):
    api.answer = lambda r: (400, (" x" * 495 + r.headers["X-Api-Key"] + " y" * 50).encode())
    excerpt = get(connect(api.url, headers={"X-Api-Key": "abcdefghijklmnopqrstuvwxyz"})).excerpt()
    assert "***" in excerpt and "abcd" not in excerpt


def test_a_login_in_the_url_is_basic_auth_and_never_shown(api, connect):
    api.answer = lambda r: (400, r.headers["Authorization"])
    reply = get(connect(api.url.replace("//", "//ida:p%40ssword@")))
    assert api.requests[0].headers["Authorization"] == "Basic aWRhOnBAc3N3b3Jk"
    assert (reply.excerpt(), reply.url) == ('"Basic ***"', f"{api.url}/")


def test_requests_go_through_the_proxy(api, start_api, connect):
    proxy = start_api()
    get(connect(api.url, proxy=proxy.url.replace("//", "//ida:secret@")), "/a")
    assert api.requests == [] and proxy.requests[0].target == f"{api.url}/a"
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic aWRhOnNlY3JldA=="


def test_tls_is_verified(start_api, connect, tls, tmp_path):
    server = start_api(tls)
    with pytest.raises(Abort, match=r"not trusted.*ca_file") as caught:
        get(connect(server.url))
    assert not isinstance(caught.value, Unreachable) and server.requests == []
    assert get(connect(server.url, ca_file="own.pem")).status == 200
    with pytest.raises(Abort, match=r"cannot read ca_file 'gone\.pem'"):
        get(connect(server.url, ca_file="gone.pem"))
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(tmp_path / "own.pem")
    assert get(connect(server.url, ca_file="own.pem", client_certificate="own.pem")).status == 200
