"""Schedules, reloading, cancelling, draining, notices, and what a server tells about itself."""

import email
import json
import re
import socket
import threading

import pytest
from aiosmtpd.controller import Controller
from prometheus_client.parser import text_string_to_metric_families
from support.api import http
from support.project import const, step, sync
from support.serving import hook, until

EVERY_SECOND = {"type": "cron", "schedule": "* * * * * *"}


def numbers(count):
    return const(*({"n": n} for n in range(count)))


@pytest.fixture
def gate(api):
    """The API answers nothing until this is set."""
    opened = threading.Event()
    api.answer = lambda request: (opened.wait(60), (200, {}))[1]
    yield opened
    opened.set()


def test_a_schedule_leaves_out_the_runs_that_would_overlap(project, fleet, api, gate):
    project.pipeline(http(method="POST", timeout=60), triggers=[EVERY_SECOND])
    server = fleet.serve()
    until(lambda: server.output.count("a scheduled run is left out") >= 2)
    [only] = fleet.runs()
    assert (only["status"], len(api.requests)) == ("running", 1)
    gate.set()
    assert fleet.ended(only["run"])["trigger"] == "cron * * * * * *"
    until(lambda: len(api.requests) > 1)


def test_a_schedule_goes_by_its_time_zone(project, fleet):
    from datetime import datetime, timedelta
    from zoneinfo import ZoneInfo

    now = datetime.now(ZoneInfo("Asia/Kathmandu"))
    hours = f"{now.hour},{(now + timedelta(minutes=5)).hour}"
    triggers = [
        {"type": "cron", "schedule": f"* * {hours} * * *", "arguments": {"zone": z}, "timezone": z}
        for z in ("UTC", "Asia/Kathmandu")
    ]
    project.pipeline(step("code", code="logger.info(arguments['zone'])\nrecord"), triggers=triggers)
    server = fleet.serve()
    until(lambda: server.output.count("the run has ended") >= 3)
    assert {line["message"] for line in server.log if "step" in line} == {"Asia/Kathmandu"}


def test_a_schedule_replays_failures_a_set_number_of_times_but_none_that_may_have_arrived(project, fleet, api):
    def answer(request):
        name = request.json["name"]
        mended = name == "late" and sum(b"late" in earlier.body for earlier in api.requests) > 2
        return (200 if mended else 500 if name == "doubt" else 409), {}

    api.answer = answer
    project.pipeline(
        http(method="POST"), triggers=[hook(wait=True), EVERY_SECOND | {"run": False, "retry_failures": 3}]
    )
    fleet.serve()
    for name in ("doubt", "never", "late"):
        assert fleet.http.post("/hooks/in", json={"name": name}).json()["status"] == "partial"
    until(lambda: len(api.requests) == 8)
    threading.Event().wait(2.5)
    assert sorted(request.json["name"] for request in api.requests) == ["doubt", *["late"] * 3, *["never"] * 4]


def test_the_payload_of_an_aborted_run_is_set_aside(project, fleet):
    project.pipeline(sync("t", key="ref"), triggers=[hook()])
    fleet.serve()
    run = fleet.http.post("/hooks/in", json=[{"ref": "a"}, {"ref": "b"}]).json()["run"]
    assert fleet.ended(run)["status"] == "failed"
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, ref TEXT)")
    assert fleet.ended(fleet.start(kind="retry"))["counts"]["created"] == 2
    assert fleet.ended(fleet.start(kind="undo"))["counts"]["deleted"] == 2


def test_an_edited_file_is_reloaded_and_a_broken_one_goes_on_as_it_was(project, fleet):
    def version():
        reply = fleet.http.post("/hooks/in")
        return reply.status_code == 200 and reply.json()["records"][0]["version"]

    def findings():
        return fleet.api("GET", "/api/pipelines")[0]["findings"]

    project.file("mapping.yaml", "mapping: {n: {field: version, transform: '1'}}")
    project.pipeline(numbers(1), step("map_fields", mapping_file="mapping.yaml"), triggers=[hook(wait=True)])
    server = fleet.serve()
    assert version() == 1
    project.file("mapping.yaml", "mapping: {n: {field: version, transform: '22'}}")
    until(lambda: version() == 22)
    project.file("pipeline.yaml", project.path.read_text().replace("map_fields", "map_feilds"))
    assert "Did you mean 'map_fields'" in until(findings)[0] and version() == 22
    assert fleet.api("POST", "/api/runs", {"file": "pipeline.yaml"}, status=422)["findings"]
    server.stop()
    assert "pipeline.yaml has mistakes" in fleet.serve().output and version() == 22
    project.path.unlink()
    until(lambda: fleet.http.post("/hooks/in").status_code == 404)


def test_a_copy_of_a_file_takes_no_webhook_away(project, fleet):
    project.pipeline(const({"from": "original"}), triggers=[hook(wait=True)])
    fleet.serve()
    project.file("a copy.yaml", project.path.read_text().replace("original", "copy"))
    until(lambda: any("has the path 'in' already" in str(one) for one in fleet.api("GET", "/api/pipelines")))
    assert fleet.http.post("/hooks/in").json()["records"] == [{"from": "original"}]


@pytest.mark.parametrize("queue", [False, True])
def test_a_run_is_cancelled_under_way_or_while_it_waits(project, fleet, api, queue):
    api.answer = lambda request: (threading.Event().wait(0.05), (200, {}))[1]
    project.pipeline(numbers(2000), http({"queue": queue}, method="POST"))
    fleet.serve()
    first, second = fleet.start(), fleet.start()
    until(lambda: len(api.requests) > 5)
    assert [run["status"] for run in fleet.runs()] == ["queued", "running"]
    assert fleet.api("POST", f"/api/runs/{second}/cancel")["status"] == "cancelled"
    assert first in project.cli("cancel", "pipeline.yaml").stderr
    report = fleet.ended(first)
    assert report["status"] == "cancelled" and report["irreversible"][0]["count"] == len(api.requests) < 2000
    assert "has ended already" in fleet.api("POST", f"/api/runs/{first}/cancel", status=400)["error"]
    until(lambda: "fieldwright_queue{" not in fleet.api("GET", "/metrics"))
    assert report["irreversible"][0]["count"] == len(api.requests)


def test_sigterm_lets_the_run_end_and_keeps_those_that_wait(project, fleet, api, gate):
    project.pipeline(http(method="POST", timeout=60), triggers=[hook()])
    server = fleet.serve()
    runs = [fleet.http.post("/hooks/in", json={"n": n}).json()["run"] for n in range(3)]
    until(lambda: api.requests)
    threading.Timer(2, gate.set).start()
    server.stop()
    assert [run["status"] for run in project.load().runs()] == ["success"]
    fleet.serve()
    assert [fleet.ended(run)["status"] for run in runs] == ["success"] * 3
    assert [request.json["n"] for request in api.requests] == [0, 1, 2]


def test_a_run_that_outlasts_the_drain_goes_on_after_the_restart_as_its_file_was(project, fleet, api):
    api.answer = lambda request: (threading.Event().wait(0.03), (200, {}))[1]
    project.pipeline(numbers(100), http(method="POST", path="old"))
    server = fleet.serve("--drain", "0")
    run = fleet.start()
    until(lambda: api.requests)
    server.stop()
    assert len(api.requests) < 100
    project.pipeline(numbers(100), http(method="POST", path="new"))
    fleet.serve()
    assert fleet.ended(run)["status"] == "success"
    assert [(request.path, request.json["n"]) for request in api.requests] == [("/old", n) for n in range(100)]


def test_a_failed_run_is_told_by_mail_and_by_webhook(project, fleet, api):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    smtp = Controller(inbox := Inbox(), hostname="127.0.0.1", port=port)
    project.pipeline(
        step("code", code="{'n': 1 / record.n}"),
        triggers=[hook(wait=True)],
        mail={"host": "127.0.0.1", "port": port, "sender": "sync@example.com"},
        notify=[{"type": "mail", "to": "ops@example.com"}, {"type": "webhook", "url": f"{api.url}/chat"}],
    )
    smtp.start()
    try:
        fleet.serve()
        _, bad = (fleet.http.post("/hooks/in", json={"n": n}).json() for n in (1, 0))
        [posted] = until(lambda: api.requests)
    finally:
        smtp.stop()
    [mail] = inbox
    assert (
        " ".join(mail["Subject"].split())
        == posted.json["text"]
        == f"case (default): run {bad['run']} set 1 record aside"
    )
    assert "division by zero" in posted.json["failures"][0]["message"] and b"input:1" in mail.get_payload(decode=True)


def test_health_metrics_and_the_api_describe_the_server(project, fleet):
    project.pipeline(step("code", code="record"), triggers=[hook(wait=True)])
    del fleet.environ["FIELDWRIGHT_TOKEN"]
    printed = re.search(r"sign in with this one: (\S+)", fleet.serve().output)[1]
    assert fleet.http.get("/healthz").json() == {"status": "ok"}
    assert {fleet.http.get(path).status_code for path in ("/metrics", "/api/pipelines", "/api/openapi.json")} == {401}
    fleet.http.post("/hooks/in")
    fleet.http.headers["authorization"] = f"Bearer {printed}"
    families = text_string_to_metric_families(fleet.http.get("/metrics").text)
    samples = {
        (sample.name, *sorted(sample.labels.values())): sample.value for one in families for sample in one.samples
    }
    assert samples["fieldwright_runs", "case", "default", "success"] == 1
    assert samples["fieldwright_webhook_requests_total", "200", "in"] == samples["fieldwright_workers",] == 1
    paths = fleet.http.get("/api/openapi.json").json()["paths"]
    assert set(paths) == {"/api/pipelines", "/api/runs", "/api/runs/{run}", "/api/runs/{run}/cancel"}
    assert fleet.http.get("/api/runs/none?file=pipeline.yaml").status_code == 404
    assert fleet.http.post("/api/runs", json={"file": "../pipeline.yaml"}).status_code == 404
    assert all({"at", "level", "message"} <= line.keys() for line in fleet.members[0].log)


def test_a_port_in_use_or_a_missing_folder_is_named(project, fleet):
    with socket.create_server(("127.0.0.1", fleet.port)):
        assert "Choose another --port" in project.cli("serve", ".", "--port", str(fleet.port), status=1).stderr
    assert "nowhere is no folder" in project.cli("worker", "nowhere", status=1).stderr


def test_the_server_runs_the_environment_that_it_is_given(project, fleet):
    environments = {name: {"variables": {"where": name}} for name in ("test", "live")}
    project.pipeline(step("code", code="{'where': vars.where}"), environments=environments, triggers=[hook(wait=True)])
    project.file("plain.yaml", json.dumps({"name": "plain", "steps": [numbers(1)]}))
    fleet.serve("--env", "live")
    assert fleet.http.post("/hooks/in").json()["records"] == [{"where": "live"}]
    assert fleet.ended(fleet.start(env="test"), env="test")["status"] == "success"
    assert [one["running"] for one in fleet.api("GET", "/api/pipelines")] == [True, True]
