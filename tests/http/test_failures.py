"""What fails a record, what aborts a run, and what is never sent twice."""

import socket

import pytest
from support.api import HANG_UP, http
from support.project import const, counts

QUICKLY = {"retry": [0, 0]}


@pytest.mark.parametrize("answer", [HANG_UP, (500, {}), (504, {})])
@pytest.mark.parametrize("method", ["POST", "PATCH"])
def test_a_write_that_may_have_arrived_is_not_sent_again(project, api, answer, method):
    api.answer = lambda r: answer
    project.pipeline(const({"n": 1}), http(QUICKLY, method=method))
    assert "idempotency_key" in project.run().failures[0]["remedy"]
    assert len(api.requests) == 1


@pytest.mark.parametrize("key", ["{record.n}", "record.n", {"code": "record.n"}])
def test_an_idempotency_key_makes_it_safe(project, api, key):
    api.answer = lambda r: HANG_UP if len(api.requests) == 1 else (200, {"ok": 1})
    assert project.records(const({"n": 7}), http(QUICKLY, method="POST", idempotency_key=key)) == [{"ok": 1}]
    assert [r.headers["Idempotency-Key"] for r in api.requests] == ["7", "7"]


def test_one_idempotency_key_for_two_records_aborts(project, api):
    project.pipeline(const({"n": 1}, {"n": 2}), http(method="POST", idempotency_key="order"))
    assert "same for every record" in project.run().error and len(api.requests) == 1


def test_retry_sends_only_the_failed_record(project, api):
    api.answer = lambda r: (422, {"why": "locked"}) if r.json["n"] == 2 else (200, {})
    project.pipeline(const({"n": 1}, {"n": 2}, {"n": 3}), http(method="POST"))
    assert "422" in project.run().failures[0]["message"]
    api.answer = lambda r: (200, {})
    project.retry()
    assert [r.json["n"] for r in api.requests] == [1, 2, 3, 2]


def test_retry_rereads_the_answer_of_a_write_that_went_through(project, api):
    api.answer = lambda r: (201, {"order": {"id": 9, "city": "Tromsø"}})
    project.pipeline(const({"n": 1}), http(QUICKLY, method="POST", data_field="data.ordr"))
    assert counts(project.run()) == {"failed": 1}
    project.pipeline(const({"n": 1}), http(QUICKLY, method="POST", data_field="data.order"))
    assert project.retry().records == [{"id": 9, "city": "Tromsø"}] and len(api.requests) == 1


def test_non_failing_comes_before_rules_and_retries(project, api):
    api.answer = lambda r: (503, {"why": "closed"})
    options = {**QUICKLY, "on_error": [{"when": "True", "then": "abort"}]}
    [record] = project.records(const({"sku": "A"}), http(options, non_failing=[503]))
    assert record["sku"] == "A" and record["___zbs_error"]["error_details"] == '{"why": "closed"}'
    assert len(api.requests) == 1


def test_error_rules_see_the_status_before_the_retry_pattern(project, api):
    api.answer = lambda r: (404, {})
    options = {**QUICKLY, "on_error": [{"when": "error.error_code == 404", "then": "continue"}]}
    [record] = project.records(const({}), http(options))
    assert record["___zbs_error"]["error_source"] == "http" and len(api.requests) == 1


def test_the_opening_request_is_retried_and_then_aborts(project, api):
    api.answer = lambda r: (500, {})
    project.pipeline(http(QUICKLY))
    assert "answered 500" in project.run().error and len(api.requests) == 3


def test_a_refused_login_aborts_at_once(project, api):
    project.connectors["api"]["auth"] = {"type": "basic", "username": "ida", "password": "wrong-one"}
    api.answer = lambda r: (401, {"got": r.headers["Authorization"]})
    project.pipeline(const(*({"n": n} for n in range(50))), http(QUICKLY, method="POST"))
    assert project.run().error.count("Basic ***") == 1 and len(api.requests) == 1


def test_a_server_that_is_down_aborts(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        project.connectors["api"] = {"type": "http", "url": f"http://127.0.0.1:{unused.getsockname()[1]}"}
        project.pipeline(const({"n": 1}, {"n": 2}), http(QUICKLY, method="POST"))
        assert "could not connect" in project.run().error


def test_tokens_from_a_login_step_are_masked(project, api):
    def answer(request):
        if request.path == "/login":
            return 200, {"token": "tok-abcdef"}, {"Set-Cookie": "sid=cookie-abcdef"}
        return 400, dict(request.headers)

    api.answer = answer
    project.pipeline(
        http(path="/login", method="POST", post_process="instance_env.token = data.token"),
        http(headers={"X-Odd-Name": "{instance_env.token}"}),
    )
    text = str(project.run().as_dict())
    assert "X-Odd-Name" in text and "abcdef" not in text
    assert not any(b"abcdef" in file.read_bytes() for file in project.folder.rglob("*") if file.is_file())


def test_a_plan_lists_writes_and_shows_which_would_fail(project, api):
    project.pipeline(
        const({"id": 1}, {"id": ""}),
        http(path="/orders/{record.id}", method="PUT"),
        http(path="/invoices/{record.invoice}", method="POST"),
    )
    plan = project.plan()
    assert plan.withheld == {"PUT /orders/{record.id}": 1, "POST /invoices/{record.invoice}": 1}
    assert counts(plan) == {"failed": 1} and api.requests == []


def test_a_first_step_works_through_the_runs_input(project, api):
    api.answer = lambda r: (404, {}) if r.path == "/2" else (200, [{"path": r.path}])
    for config in ({}, {"method": "POST"}, {"paginate": {"type": "link"}}):
        report = project.pipeline(http(path="/{record.id}", **config)).run(input=[{"id": 1}, {"id": 2}, {"id": 3}])
        assert report.records == [{"path": "/1"}, {"path": "/3"}] and report.failures[0]["position"] == "input:2"


def test_on_error_is_asked_about_the_opening_request(project, api):
    api.answer = lambda r: (404, {})
    [record] = project.records(http({**QUICKLY, "on_error": [{"when": "error.error_code == 404", "then": "continue"}]}))
    assert record["___zbs_error"]["error_code"] == 404 and len(api.requests) == 1


def test_a_retry_that_was_aborted_has_its_writes_sent_once(project, api):
    project.connectors["api"]["auth"] = {"type": "bearer", "token": "t0ken"}
    project.pipeline(const({"n": 1}, {"n": 2}, {"n": 3}), http(method="POST"))
    for refused in ({1: 422, 2: 422, 3: 422}, {2: 401}, {3: 401}, {}):
        api.answer = lambda r, refused=refused: (refused.get(r.json["n"], 201), r.json)
        report = project.run() if 1 in refused else project.retry()
    assert [r.json["n"] for r in api.requests[3:]] == [1, 2, 2, 3, 3]
    assert report.records == [{"n": 1}, {"n": 2}, {"n": 3}]
    api.answer = lambda r: (422, {})
    project.run()
    assert counts(project.retry()) == {"failed": 3}


def test_an_idempotency_key_that_is_new_each_time_is_refused(project, api):
    project.pipeline(const({}), http(method="POST", idempotency_key={"code": "import uuid\nuuid.uuid4().hex"}))
    assert "new at each attempt" in project.run().error and not api.requests


def test_two_records_cannot_share_an_idempotency_key(project, api):
    rows = const({"order": 1, "line": 1}, {"order": 1, "line": 2})
    report = project.pipeline(rows, http(method="POST", idempotency_key="{record.order}")).run()
    assert "would drop this one" in report.failures[0]["message"] and len(api.requests) == 1


def test_a_password_in_a_logins_body_is_masked_when_echoed(project, api):
    api.answer = lambda r: (400, r.json)
    project.pipeline(http(method="POST", body="{'user': {'password': vars.pw}}"), variables={"pw": "abcdef"})
    assert '"password": "***"' in project.run().error


def test_an_answer_that_is_kept_for_a_retry_is_encrypted(project, api):
    api.answer = lambda request: (200, {"session": "not-known-as-a-secret"})
    assert project.pipeline(const({"n": 1}), http(method="POST", post_process="1 / 0")).run().counts["failed"] == 1
    assert not any(b"not-known" in file.read_bytes() for file in (project.folder / ".fieldwright").glob("store.db*"))
