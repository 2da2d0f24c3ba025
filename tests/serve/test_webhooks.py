"""Webhooks, on one server whose file the tests edit."""

import base64
import hmac
import json
import socket
import time
from decimal import Decimal

import pytest
from joserfc import jwk, jwt
from support.project import Project, key, mapping, step, sync
from support.serving import Fleet, hook, until

RSA = jwk.RSAKey.generate_key(2048)
SECRET = "a secret that is long enough for HS256"
ECHO = {"wait": True, "reply": "{'body': {'given': initial_data, 'arguments': arguments}}"}
HOOKS = [
    hook("bearer", auth={"type": "bearer", "token": "${HOOK_TOKEN}", "query": "token"}),
    hook("basic", auth={"type": "basic", "username": "shop", "password": "pässword"}),
    hook("hmac", auth={"type": "hmac", "secret": SECRET, "header": "X-Hub-Signature-256"}),
    hook(
        "jwt", auth={"type": "jwt", "key": RSA.as_pem(private=False).decode(), "algorithm": "RS256", "audience": "us"}
    ),
    hook("echo", methods=["get", "post"], arguments="page", max_body_mb=0.01, **ECHO),
    hook("once", idempotency_field="event.id", wait=True),
    hook("shaped", wait=True, reply="initial_data['reply']"),
    hook("bytes", wait=True, reply="{'body': b'\\xff' + initial_data.encode()}"),
    hook("slow", wait=True, timeout=0.2),
]
CODE = """
if record.get('sleep'):
    __import__('time').sleep(1)
if record.get('abort'):
    raise ZBSPipelineException('no thanks')
record
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("served"))
    project.file(".env", "HOOK_TOKEN=let-me-in-please\n")
    project.pipeline(step("code", code=CODE), triggers=HOOKS)
    fleet = Fleet(project.folder, tmp_path_factory.mktemp("logs"))
    fleet.project = project
    fleet.serve()
    yield fleet
    fleet.close()


def post(served, path, body=b"{}", **more):
    return served.http.post(f"/hooks/{path}", content=body, **more)


def signed(body):
    return hmac.digest(SECRET.encode(), body, "sha256")


def token(key=RSA, algorithm="RS256", **claims):
    claims = {name: value for name, value in ({"aud": "us", "exp": time.time() + 60} | claims).items() if value}
    return {"Authorization": "Bearer " + jwt.encode({"alg": algorithm}, claims, key)}


@pytest.mark.parametrize(
    ("path", "given", "status"),
    [
        ("bearer", {"headers": {"Authorization": "bearer let-me-in-please"}}, 202),
        ("bearer", {"params": {"token": "let-me-in-please"}}, 202),
        ("bearer", {"headers": {"Authorization": "Bearer let-me-in"}}, 401),
        ("bearer", {}, 401),
        ("basic", {"auth": ("shop", "pässword")}, 202),
        ("basic", {"auth": ("shop", "password")}, 401),
        ("hmac", {"headers": {"X-Hub-Signature-256": "sha256=" + signed(b"{}").hex()}}, 202),
        ("hmac", {"headers": {"X-Hub-Signature-256": base64.b64encode(signed(b"{}"))}}, 202),
        ("hmac", {"headers": {"X-Hub-Signature-256": signed(b"[]").hex()}}, 401),
        ("hmac", {}, 401),
        ("nowhere", {}, 404),
    ],
)
def test_only_a_caller_with_the_credentials_starts_a_run(served, path, given, status):
    before = len(served.runs())
    assert post(served, path, **given).status_code == status
    assert len(served.runs()) == before + (status == 202)


@pytest.mark.parametrize(
    ("claims", "status"),
    [
        ({}, 202),
        ({"exp": 1000}, 401),
        ({"exp": None}, 401),
        ({"aud": "them"}, 401),
        ({"key": jwk.RSAKey.generate_key(2048)}, 401),
        ({"key": jwk.OctKey.import_key(SECRET), "algorithm": "HS256"}, 401),
    ],
)
def test_a_jwt_must_be_signed_current_and_meant_for_us(served, claims, status):
    assert post(served, "jwt", headers=token(**claims)).status_code == status


@pytest.mark.parametrize(
    ("kind", "body", "given"),
    [
        ("application/json", b'{"n": 0.12345678901234567890}', {"n": Decimal("0.12345678901234567890")}),
        ("application/json", b'\xef\xbb\xbf[{"a": "\xc3\xa9", "___keys": ["a"]}]', [{"a": "é"}]),
        ("application/x-www-form-urlencoded", b'{"a": 1}', {"a": 1}),
        ("application/x-www-form-urlencoded", b"a=1&b=x+y&b=", {"a": "1", "b": ["x y", ""]}),
        ("text/xml; charset=utf-8", b"<order id='7'><n>2</n></order>", {"order": {"@id": "7", "n": "2"}}),
        ("text/plain", b"", None),
        ("application/x-www-form-urlencoded", b"<n>2</n>", {"n": "2"}),
        ("application/x-www-form-urlencoded", b'\xef\xbb\xbf{"a": 1}', {"a": 1}),
        ("application/x-www-form-urlencoded; charset=windows-1252", b"a=%E9", {"a": "é"}),
        ('text/xml; charset="ISO-8859-1"', b"<n>\xe9</n>", {"n": "é"}),
        ("text/xml; charset=utf-8", b"\xef\xbb\xbf<?xml version='1.0' encoding='utf-8'?><n>\xc3\xa9</n>", {"n": "é"}),
    ],
)
def test_the_body_is_initial_data(served, kind, body, given):
    reply = post(served, "echo", body, headers={"Content-Type": kind})
    assert json.loads(reply.text, parse_float=Decimal)["given"] == given


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        (b'{"a": 1,\n}', 400, "body:2: this is not valid JSON"),
        (b"\xff\xfe{\0}\0", 400, "UTF-8"),
        (b"[" * 200 + b"]" * 200, 400, "nested more than 100"),
        (b" " * 10_001, 413, "max_body_mb of 0.01"),
        (iter([b" " * 6000] * 2), 413, "max_body_mb of 0.01"),
    ],
    ids=["comma", "utf-16", "deep", "large", "chunked"],
)
def test_a_bad_body_is_refused_with_its_cause(served, body, status, said):
    reply = post(served, "echo", body)
    assert reply.status_code == status and said in reply.json()["error"]


def test_a_form_may_come_in_parts(served):
    content = bytes(range(256)) + b"\r\n\n\r"
    form = {"data": {"größe": ["é\r\n", "2"], "___keys": "a"}, "files": {"scan": ("ø.pdf", content)}}
    given = served.http.post("/hooks/echo", **form).json()["given"]
    scan = {"filename": "ø.pdf", "content_type": "application/pdf", "content": base64.b64encode(content).decode()}
    assert given == {"größe": ["é\r\n", "2"], "scan": scan}
    cut = b'--x\r\nContent-Disposition: form-data; name="a"\r\n\r\n12'
    assert post(served, "echo", cut, headers={"Content-Type": "multipart/form-data; boundary=x"}).status_code == 400


def test_a_compressed_or_broken_off_body_is_refused(served):
    assert "compressed with gzip" in post(served, "echo", headers={"Content-Encoding": "gzip"}).json()["error"]
    with socket.create_connection(("127.0.0.1", served.port)) as caller:
        caller.sendall(b"POST /hooks/slow HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
    until(lambda: 'code="400",path="slow"' in served.api("GET", "/metrics"), 10)


def test_only_the_declared_methods_and_arguments_are_taken(served):
    assert served.http.get("/hooks/echo?page=2&other=3").json()["arguments"] == {"page": "2"}
    refused = served.http.put("/hooks/echo")
    assert (refused.status_code, refused.headers["allow"]) == (405, "GET, POST")


def test_a_repeated_request_gets_the_first_ones_answer(served):
    first, again, other = (post(served, "once", json.dumps({"event": {"id": id_}})).json() for id_ in (1, 1, 2))
    assert first == again and other["run"] != first["run"] and first["records"] == [{"event": {"id": 1}}]
    assert "lacks event.id" in post(served, "once").json()["error"]
    headers = {"Idempotency-Key": "k", "Authorization": "Bearer let-me-in-please"}
    first, again = (post(served, "bearer", headers=headers).json() for _ in range(2))
    assert (first["run"], first["repeated"], again["repeated"]) == (again["run"], False, True)


def test_the_pipeline_shapes_the_reply(served):
    def shaped(reply, **more):
        return post(served, "shaped", json.dumps({"reply": reply, **more}))

    made = shaped({"status": 201, "headers": {"Location": "/orders/7"}, "body": "<b>let-me-in-please"})
    assert (made.status_code, made.headers["location"], made.text) == (201, "/orders/7", "<b>***")
    assert made.headers["content-type"].startswith("text/plain")
    assert post(served, "bytes", b'"let-me-in-please"').content == b"\xff***"
    assert shaped(None).json()["status"] == "success"
    assert shaped({"body": "sorry"}, abort=True).status_code == 500
    for wrong, said in (({"headers": {"A": "b\r\nC: d"}}, "cannot be sent"), ({"id": 1}, "Give a record with body")):
        refused = shaped(wrong)
        assert refused.status_code == 500 and said in refused.json()["error"] and "c" not in refused.headers


def test_a_run_that_outlasts_the_wait_goes_on(served):
    reply = post(served, "slow", b'{"sleep": true}')
    assert reply.status_code == 202 and served.ended(reply.json()["run"])["trigger"] == "webhook slow"


def test_changed_fields_reach_only_if_triggered(served):
    project = served.project
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, ref TEXT, name TEXT, city TEXT)")
    rules = {name: {"from": name, "only_if_triggered": True} for name in ("name", "city")}
    steps, triggers = (
        [mapping(ref=key("ref"), **rules), sync("t")],
        [hook("delta", changed_fields="changed", wait=True)],
    )
    triggers[0]["reply"] = "{'body': {'id': records[0]['___id']}}"
    project.file(
        "delta.yaml", json.dumps({"name": "d", "connectors": project.connectors, "steps": steps, "triggers": triggers})
    )
    created = until(lambda: post(served, "delta", b'{"ref": "a", "name": "A", "city": "Oslo"}').json().get("id"))
    post(served, "delta", b'{"ref": "a", "name": "B", "city": "Rome", "changed": ["city"]}')
    assert project.sql("SELECT * FROM t") == [(created, "a", "A", "Rome")]


def test_no_credential_is_logged(served):
    post(served, "bearer", params={"token": "let-me-in-please"})
    assert "let-me-in" not in served.members[0].output and served.members[0].log


@pytest.mark.parametrize(
    ("trigger", "said"),
    [
        ({"type": "webhook", "path": "a"}, "the webhook needs 'auth'"),
        (hook(auth={"type": "bearer", "token": "${UNSET:-}"}), "would let anybody in"),
        (hook(reply="{}"), "Add wait: true"),
        (hook("a b"), "letters, digits"),
        ({"type": "cron", "schedule": "61 * * * *"}, "no cron schedule"),
        ({"type": "cron", "schedule": "* * * * *", "timezone": "Europe/Olso"}, "Did you mean 'Europe/Oslo'"),
        ({"type": "corn"}, "Did you mean 'cron'"),
    ],
)
def test_a_mistake_in_a_trigger_is_named_with_its_line(project, trigger, said):
    mistakes = project.pipeline(step("code", code="record"), triggers=[trigger]).mistakes()
    assert said in mistakes and mistakes.startswith("pipeline.yaml:")
