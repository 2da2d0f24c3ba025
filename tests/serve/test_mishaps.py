"""No acknowledged payload is lost, and no order holds up those behind it for ever."""

import json
import os
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest
from support.api import http
from support.project import const, key, mapping, read, step, sync
from support.serving import hook, until

from fieldwright.service.catalog import Catalog
from fieldwright.service.home import Home
from fieldwright.service.service import Service


def state(project, statement, file="store.db"):
    with closing(sqlite3.connect(project.folder / ".fieldwright" / file, timeout=20)) as db, db:
        return db.execute(statement).fetchall()


def deliver(fleet, body=None, **more):
    return fleet.ended(fleet.http.post("/hooks/in", json=body, **more).json()["run"], 20)


def await_empty_queue(fleet):
    until(lambda: "fieldwright_queue{" not in fleet.api("GET", "/metrics"), 20)


def test_a_value_that_postgresql_cannot_keep_holds_nothing_up(project, fleet, postgresql):
    fleet.share(postgresql)
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, ref TEXT, parent_id INTEGER)")
    parent = {"from": "parent", "optional": True, "lookup": {"connector": "db", "resource": "t", "synced": True}}
    project.pipeline(mapping(ref="ref", parent_id=parent), sync("t", source_id="record.ref"), triggers=[hook()])
    fleet.serve()
    report = deliver(fleet, [{"ref": "a\0b"}, {"ref": os.urandom(3000).hex()}, {"ref": "c"}])
    assert (report["counts"]["created"], report["counts"]["failed"]) == (1, 2)
    assert all("as a source id" in failure["message"] for failure in report["failures"])
    assert deliver(fleet, {"ref": "d", "parent": "a\0b"})["status"] == "partial"
    assert "cannot keep a value" in fleet.ended(fleet.start(kind="undo", run="a\0b"), 20)["error"]


def test_each_delivery_is_set_aside_although_another_had_the_same_body(project, fleet, api):
    api.answer = lambda request: (409, {})
    replays = {"type": "cron", "schedule": "* * * * * *", "run": False, "retry_failures": 1}
    steps = [http(method="POST")]
    project.pipeline(*steps, triggers=[hook(), replays])
    fleet.serve()
    assert [deliver(fleet, {"add": 1})["status"] for _ in range(2)] == ["partial"] * 2
    until(lambda: len(api.requests) == 4, 20)
    api.answer = lambda request: (200, {})
    assert fleet.ended(fleet.start(kind="retry"))["status"] == "success" and len(api.requests) == 6


def test_an_aborted_run_keeps_a_payload_that_is_no_record(project, fleet):
    seen = step("code", code="{'ref': str(initial_data or arguments['id'])}")
    project.pipeline(read("in"), seen, sync("t", key="ref"), triggers=[hook(arguments="id")])
    project.file("in.csv", "n\n1\n")
    fleet.serve()
    ended = [deliver(fleet, [1]), deliver(fleet, [2]), deliver(fleet, params={"id": 3})]
    assert [report["status"] for report in ended] == ["failed"] * 3
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, ref TEXT)")
    assert fleet.ended(fleet.start(kind="retry"))["status"] == "success"
    assert sorted(project.sql("SELECT ref FROM t")) == [("3",), ("[1]",), ("[2]",)]


def test_a_payload_that_has_killed_five_workers_is_set_aside(project, fleet):
    project.pipeline(step("code", code="__import__('os')._exit(9)\nrecord"), triggers=[hook()])
    server = fleet.serve()
    fleet.http.post("/hooks/in", json={"n": 1})
    server.process.wait(30)
    state(project, "UPDATE fw_run SET deaths = 4")
    fleet.serve()
    assert "5 workers have died" in fleet.ended(fleet.runs()[0]["run"])["error"]
    assert project.pipeline(step("code", code="record")).retry().records == [{"n": 1}]


def test_a_run_that_cannot_get_into_the_history_waits(project, fleet):
    project.pipeline(step("code", code="record"), triggers=[hook()])
    server = fleet.serve()
    state(project, "INSERT INTO fw_format VALUES (999)")
    run = fleet.http.post("/hooks/in", json={"n": 1}).json()["run"]
    until(lambda: "written by a newer fieldwright" in server.output)
    state(project, "DELETE FROM fw_format WHERE version = 999")
    assert fleet.ended(run, 20)["status"] == "success"


def test_a_late_repeat_gets_the_first_answer_and_nobody_is_told_twice(project, fleet, api):
    triggers = [hook(wait=True, timeout=10, reply="{'status': 422, 'body': report['counts']['failed']}")]
    notify = [{"type": "webhook", "url": api.url + "/chat"}]
    project.pipeline(step("code", code="{'n': 1 / 0}"), triggers=triggers, notify=notify)
    server = fleet.serve()

    def answer():
        reply = fleet.http.post("/hooks/in", headers={"Idempotency-Key": "k"})
        await_empty_queue(fleet)
        state(project, "DELETE FROM workflow_status", "queue.db")  # as happens after an hour
        return reply.status_code, reply.text

    assert answer() == answer() == (422, "1")
    project.file("pipeline.yaml", project.path.read_text().replace('"case"', '"renamed"'))
    until(lambda: "is reloaded" in server.output)
    assert answer() == (422, "1") and len(api.requests) == 1


def test_a_key_from_a_rehearsal_is_no_repeat_in_another_environment(project, fleet):
    project.pipeline(step("code", code="record"), environments={"test": {}, "live": {}}, triggers=[hook()])
    for env in ("test", "live"):
        server = fleet.serve("--env", env)
        assert deliver(fleet, {}, headers={"Idempotency-Key": "k"})["status"] == "success"
        server.stop()


def test_a_second_server_may_not_switch_the_schedules_to_another_environment(project, fleet):
    project.pipeline(const({}), environments={"test": {}, "live": {}})
    first = fleet.serve("--env", "live")
    second = fleet.launch("serve", ".", "--port", "0", "--env", "test")
    assert second.process.wait(30) == 1 and "with --env live" in second.output
    first.kill()
    fleet.serve("--env", "test")


def test_the_jobs_of_a_cancelled_run_leave_the_queue(project, fleet, api):
    project.pipeline(const(*[{}] * 30), http({"queue": {"rate_limit": "1/minute"}}, method="POST"))
    fleet.serve()
    run = fleet.start()
    until(lambda: api.requests)
    fleet.api("POST", f"/api/runs/{run}/cancel")
    assert fleet.ended(run)["status"] == "cancelled"
    await_empty_queue(fleet)


def test_webhooks_are_kept_while_a_variable_is_missing(project, fleet):
    project.file(".env", "WHERE=here\n")
    project.pipeline(step("code", code="record"), variables={"where": "${WHERE}"}, triggers=[hook()])
    server = fleet.serve()
    project.file(".env", "WHER=here\n")
    until(lambda: "WHERE is not set" in server.output)
    kept, unwanted = (fleet.http.post("/hooks/in").json()["run"] for _ in range(2))
    server.stop()
    server = fleet.serve()
    assert fleet.http.post("/hooks/in").status_code == 503
    assert fleet.api("POST", f"/api/runs/{unwanted}/cancel")["status"] == "cancelled"
    for n in range(2):
        project.file(f"{n}.csv", "")
        time.sleep(1.1)
    assert server.output.count("pipeline.yaml has mistakes") == 1
    project.file(".env", "WHERE=there\n")
    assert [fleet.ended(run)["status"] for run in (kept, unwanted)] == ["success", "cancelled"]


def test_a_run_whose_environment_has_left_the_file_can_be_cancelled(project, fleet, api):
    environments = {"live": {"default": True}, "test": {}}
    project.pipeline(step("code", code="while True:\n  __import__('time').sleep(1)"), environments=environments)
    server = fleet.serve()
    begun, waiting = fleet.start(env="test"), fleet.start(env="test")
    until(lambda: fleet.status(begun, env="test")["status"] == "running")
    server.kill()
    project.pipeline(const({}), environments={"live": {}})
    server = fleet.serve()
    until(lambda: "does not load here" in server.output)
    for run in (waiting, begun):
        fleet.api("POST", f"/api/runs/{run}/cancel", env="test")
    await_empty_queue(fleet)
    assert state(project, "SELECT status FROM fw_run") == [("cancelled",)] * 2


def test_a_copy_takes_neither_webhook_nor_schedule_also_after_a_restart(project, fleet, api):
    triggers = [hook(wait=True), {"type": "cron", "schedule": "* * * * * *"}]
    api.answer = lambda request: (200, request.json)
    project.pipeline(const({"from": "original"}), http(method="POST"), triggers=triggers)
    fleet.serve().stop()
    project.file("pipeline - Copy.yaml", project.path.read_text().replace("original", "copy"))
    fleet.serve()
    assert fleet.http.post("/hooks/in").json()["records"] == [{"from": "original"}]
    until(lambda: len(api.requests) > 4)
    assert {request.json["from"] for request in api.requests} == {"original"}
    assert "and a schedule already" in fleet.api("GET", "/api/pipelines")[0]["findings"][1]


def test_a_rehearsal_of_an_edit_leaves_the_served_version_alone(project, fleet):
    def write(version, live):
        environments = {"live": {"default": True, "variables": live}, "test": {}}
        said = step("code", code=f"logger.info('{version}')\nrecord")
        project.pipeline(said, environments=environments, triggers=[hook()])

    write("old", {})
    server = fleet.serve()
    write("new", {"url": "${NOT_SET_YET}"})
    until(lambda: "has mistakes" in server.output)
    assert fleet.ended(fleet.start(env="test"), env="test")["log"][0]["message"] == "new"
    assert deliver(fleet)["log"][0]["message"] == "old"


@pytest.mark.parametrize(("schedule", "runs"), [("30 2 * * *", 1), ("0 30 2 * * *", 1), ("30 * * * *", 2)])
def test_a_time_of_day_comes_once_in_the_night_when_clocks_go_back(project, monkeypatch, schedule, runs):
    project.pipeline(const({}), triggers=[{"type": "cron", "schedule": schedule, "timezone": "Europe/Oslo"}])
    service, schedules, sent = Service(project.folder), {}, []
    monkeypatch.setattr(service.queues, "schedule", schedules.update)
    monkeypatch.setattr(service.queues, "send_run", lambda order, **_: sent.append(order))
    with closing(service.home):
        service.catalog.refresh()
    for when in ("2027-10-31T02:30+02:00", "2027-10-31T02:30+01:00"):
        service._handle(datetime.fromisoformat(when), schedules["pipeline.yaml 0"].tick)
    assert len(sent) == runs


def test_the_tokens_of_earlier_runs_do_not_pile_up(project):
    project.pipeline(const({}), variables={"token": "from-the-file"})
    with closing(Home(project.folder, "me")) as home:
        home.publish("pipeline.yaml", project.load().definition.texts)
        home.load("pipeline.yaml", None).secrets.add("a-session-cookie")
        assert home.load("pipeline.yaml", None).secrets.known() == ["from-the-file"]


def test_a_notice_that_cannot_be_sent_holds_nothing_up(project, fleet, api):
    notify = [{"type": "webhook", "url": api.url + "/chat"}]
    fleet.environ["SSL_CERT_FILE"] = "missing.pem"
    project.pipeline(step("code", code="{'n': 1 / 0}"), triggers=[hook()], notify=notify)
    server = fleet.serve()
    deliver(fleet)
    until(lambda: "the notice by webhook was not sent" in server.output, 20)
    await_empty_queue(fleet)


def test_a_payload_leaves_the_store_with_its_run_but_not_before_its_rows_are_dealt_with(project):
    def kept():
        return [data for (data,) in state(project, "SELECT data FROM fw_value") if b"Kari" in data]

    history = {"days": 0, "keep": 1}
    project.pipeline(step("code", code="{'n': 1 / 0}"), history=history).run(input={"name": "Kari"})
    assert project.retry().status == "partial" and kept()
    project.pipeline(step("code", code="initial_data"), history=history)
    assert project.retry().records == [{"name": "Kari"}] and not kept()


def test_no_odd_file_keeps_the_server_from_starting(project, fleet, postgresql):
    fleet.share(postgresql)
    limitless = {"queue": {"concurrency": 99_999_999_999, "rate_limit": 1e12}}
    project.pipeline(step("code", limitless, code="record"), triggers=[hook()])
    project.file(os.fsdecode(b"caf\xe9.yaml"), project.path.read_text())
    assert "caf?.yaml is not served" in fleet.serve().output
    assert deliver(fleet)["status"] == "success"


def test_a_file_that_cannot_even_be_checked_is_one_with_mistakes(project, monkeypatch):
    project.pipeline(const({}))
    monkeypatch.setattr("fieldwright.service.catalog.read_definition", lambda *_: 1 / 0)
    with closing(Home(project.folder, "me")) as home:
        catalog = Catalog(home, None, lambda _: None)
        catalog.refresh()
    assert "ZeroDivisionError" in catalog.entries()[0].findings[0].message


def test_a_pipeline_in_a_subfolder_must_share_the_store_of_the_workers(project, fleet, postgresql):
    fleet.share(postgresql)
    (project.folder / "sub").mkdir()
    project.file("sub/a.yaml", json.dumps({"name": "a", "steps": [const({})]}))
    fleet.serve()
    [entry] = fleet.api("GET", "/api/pipelines")
    assert not entry["running"] and "FIELDWRIGHT_STORE is set for the served folder" in entry["findings"][0]
    fleet.api("POST", "/api/runs", {"file": "sub/a.yaml"}, status=422)
    project.file("sub/.env", (project.folder / ".env").read_text())
    assert fleet.ended(fleet.start(file="sub/a.yaml"), file="sub/a.yaml")["status"] == "success"


def test_an_unticked_checkbox_from_odoo_is_false_and_an_empty_text_null_also_in_a_retry(project, fleet):
    project.sql("CREATE TABLE t (ref INTEGER PRIMARY KEY, email TEXT, active BOOLEAN, typed, state, CHECK (ref < 9))")
    rules = {"ref": key("_id"), "email": "email", "active": "active", "typed": {"from": "vip", "type": "boolean"}}
    rules["state"] = {"from": "blocked", "values": {"true": "blocked", "false": "free"}}
    project.pipeline(mapping(**rules), sync("t"), triggers=[hook(wait=True)])
    fleet.serve()
    body = {"_model": "res.partner", **dict.fromkeys(("email", "active", "vip", "blocked"), False)}
    for id_ in (1, 9):
        fleet.http.post("/hooks/in", json=body | {"_id": id_})
    assert project.sql("SELECT * FROM t") == [(1, None, 0, 0, "free")]
    project.sql("DROP TABLE t")
    project.sql("CREATE TABLE t (ref INTEGER PRIMARY KEY, email TEXT, active BOOLEAN, typed, state)")
    project.retry()
    assert project.sql("SELECT * FROM t") == [(9, None, 0, 0, "free")]
