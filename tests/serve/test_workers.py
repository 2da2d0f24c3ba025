"""Several processes on one PostgreSQL, of which some die."""

import itertools
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from support.api import http
from support.project import const, key, lookup, mapping, read, sync
from support.serving import hook, until


@pytest.fixture
def fleet(fleet, project, postgresql):
    fleet.share(postgresql)
    project.connectors["db"]["url"] = postgresql.url
    return fleet


def numbers(count):
    return const(*({"n": n} for n in range(count)))


def busy(postgresql, members, table="fw_job WHERE state = 'open'"):
    owners = {owner for (owner,) in postgresql.sql(f"SELECT owner FROM {table}")}
    return [member for member in members if member.process.poll() is None and member.id in owners]


def coordinator(postgresql, members):
    return until(lambda: busy(postgresql, members, "fw_run WHERE status = 'running'"))[0]


def test_three_workers_sync_100_000_records_while_one_is_killed_and_one_restarted(project, fleet, postgresql):
    postgresql.sql("CREATE TABLE t (id serial PRIMARY KEY, ref text, n int)")
    postgresql.sql("CREATE INDEX ON t (ref)")
    project.file("in.csv", "ref,n\n" + "".join(f"r{n},{'x' if n % 10_000 == 5000 else n}\n" for n in range(100_000)))
    project.pipeline(read("in"), mapping(ref=key("ref"), n="n"), sync("t") | {"queue": {"per_worker": 2}})
    server = fleet.serve()
    members = [server, *fleet.workers(3, "--drain", "0")]
    run = fleet.start()

    def written():
        return postgresql.sql("SELECT count(*) FROM t")[0][0]

    until(lambda: written() > 10_000)
    until(lambda: busy(postgresql, members[1:]))[0].kill()
    restarted = until(lambda: busy(postgresql, members[1:]))[0]
    assert written() < 99_990
    restarted.stop()
    fleet.workers(1)
    report = fleet.ended(run, 240)
    assert {name: n for name, n in report["counts"].items() if n} == {"read": 100_000, "created": 99_990, "failed": 10}
    assert postgresql.sql("SELECT count(*), count(DISTINCT ref) FROM t") == [(99_990, 99_990)]
    assert len(report["failures"]) == 10 and postgresql.sql("SELECT count(*) FROM fw_job") == [(0,)]
    assert project.undo().counts["deleted"] == 99_990


def test_a_run_whose_own_worker_is_killed_goes_on_and_repeats_no_request(project, fleet, postgresql, api):
    api.answer = lambda request: (time.sleep(0.05), (400 if request.json["n"] == 3 else 200, request.json))[1]
    project.pipeline(numbers(300), http({"queue": {"per_worker": 2}}, method="POST"))
    members = [fleet.serve(), *fleet.workers(1)]
    run = fleet.start()
    until(lambda: len(api.requests) > 40)
    victim, killed = coordinator(postgresql, members), time.monotonic()
    victim.kill()
    until(lambda: busy(postgresql, members, "fw_run"), 30)
    assert time.monotonic() < killed + 30
    if victim is members[0]:
        fleet.serve()
    report = fleet.ended(run)
    sent = Counter(request.json["n"] for request in api.requests)
    doubted = [failure for failure in report["failures"] if "when its worker stopped" in failure["message"]]
    assert max(sent.values()) == 1 and 300 - len(sent) <= len(doubted) <= 2
    assert (report["counts"]["read"], report["counts"]["failed"]) == (300, len(doubted) + 1)
    assert len(report["failures"]) == len(doubted) + 1


def test_a_frozen_worker_loses_its_jobs_and_writes_nothing_when_it_wakes(project, fleet, postgresql, api):
    api.answer = lambda request: (time.sleep(0.1), (200, {}))[1]
    project.pipeline(
        numbers(120), http({"queue": {"per_worker": 1}, "batch_size": 20, "abort_after": 0}, method="POST")
    )
    members = [fleet.serve(), *fleet.workers(1)]
    run = fleet.start()
    [frozen] = until(lambda: busy(postgresql, members[1:]))
    frozen.process.send_signal(signal.SIGSTOP)
    until(lambda: not busy(postgresql, [frozen], "fw_job WHERE state = 'open' UNION SELECT owner FROM fw_run"), 30)
    frozen.process.send_signal(signal.SIGCONT)
    report = fleet.ended(run)
    assert max(Counter(request.json["n"] for request in api.requests).values()) == 1
    assert len(api.requests) + report["counts"]["failed"] >= 120 and report["counts"]["failed"] <= 1
    until(lambda: frozen.output.count("the worker is ready") == 2)


def test_two_workers_create_one_company_for_two_contacts(project, fleet, postgresql):
    postgresql.sql("CREATE TABLE company (id serial PRIMARY KEY, name text)")
    postgresql.sql("CREATE TABLE contact (id serial PRIMARY KEY, ref text, company_id int REFERENCES company)")
    rules = mapping(ref=key("ref"), company_id=lookup("company", "company", "name", if_missing="create"))
    rows = const(*({"ref": f"c{n}", "company": f"firm {n // 2}"} for n in range(60)))
    project.pipeline(rows, rules, sync("contact") | {"queue": True, "batch_size": 1, "abort_after": 0})
    fleet.serve()
    fleet.workers(1)
    assert fleet.ended(fleet.start())["counts"]["created"] == 60
    assert (
        postgresql.sql("SELECT count(*) FROM company c JOIN contact ON c.id = company_id GROUP BY c.id") == [(2,)] * 30
    )


def test_all_workers_pause_when_one_is_told_to_and_share_a_rate_limit(project, fleet, api):
    times, taken, refusals, lock = [], [], [], threading.Lock()

    def answer(request):
        with lock:
            times.append(time.monotonic())
            if len(times) in (3, 6):
                refusals.append(times[-1])
                return 429, {}, {"Retry-After": "2"}
            taken.append(request.json["n"])
        return 200, {}

    api.answer = answer
    project.connectors["api"]["rate_limit"] = 2
    project.pipeline(numbers(8), http({"queue": {"per_worker": 2}, "batch_size": 1}, method="POST"))
    fleet.serve()
    fleet.workers(1)
    assert fleet.ended(fleet.start())["status"] == "success" and sorted(taken) == list(range(8))
    assert not [moment for moment in times for refused in refusals if refused < moment < refused + 1.9]
    assert times[-1] - times[0] > 7 * 0.5 + 2 * 1.9 - 0.5


def test_concurrency_and_the_rate_of_jobs_hold_across_workers(project, fleet, api):
    spans = []

    def answer(request):
        began = time.monotonic()
        time.sleep(0.3)
        spans.append((began, time.monotonic()))
        return 200, {}

    api.answer = answer
    project.pipeline(numbers(12), http({"queue": {"concurrency": 3}}, method="POST"))
    fleet.serve()
    fleet.workers(1)
    fleet.ended(fleet.start())
    assert len(spans) == 12 and 1 < max(sum(a <= began < b for a, b in spans) for began, _ in spans) <= 3
    spans.clear()
    project.pipeline(numbers(8), http({"queue": {"rate_limit": 2}, "name": "limited"}, method="POST"))
    fleet.ended(fleet.start())
    assert len(spans) == 8 and max(spans)[0] - min(spans)[0] > 2.5


def test_a_delayed_job_outlasts_every_process(project, fleet, postgresql, api):
    times = []
    api.answer = lambda request: (times.append(time.monotonic()), (503 if len(times) == 1 else 200, {"ok": 1}))[1]
    project.pipeline(numbers(1), http({"queue": True, "retry": [8]}))
    server = fleet.serve()
    run = fleet.start()
    until(lambda: postgresql.sql("SELECT 1 FROM fw_queue.workflow_status WHERE status = 'DELAYED'"))
    server.kill()
    fleet.serve()
    assert fleet.ended(run)["status"] == "success" and len(times) == 2 and times[1] - times[0] > 7.9


@pytest.mark.parametrize("store", ["postgresql", "sqlite"])
def test_every_acknowledged_webhook_is_processed_although_the_server_is_killed(project, fleet, postgresql, store):
    if store == "sqlite":
        (project.folder / ".env").unlink()
    postgresql.sql("CREATE TABLE t (id serial PRIMARY KEY, n int)")
    project.pipeline(sync("t", key="n"), triggers=[hook()])
    server, acknowledged, counter = fleet.serve(), {}, itertools.count()

    def client(_):
        while len(acknowledged) < 200:
            n = next(counter)
            try:
                acknowledged[n] = fleet.http.post("/hooks/in", json={"n": n}).json()["run"]
            except httpx2.TransportError:
                time.sleep(0.5)

    with ThreadPoolExecutor(32) as clients:
        done = clients.map(client, range(32))
        until(lambda: len(acknowledged) > 100)
        server.kill()
        fleet.serve()
        list(done)
    until(lambda: "fieldwright_queue{" not in fleet.api("GET", "/metrics"), 180)
    stored = Counter(n for (n,) in postgresql.sql("SELECT n FROM t"))
    assert stored.keys() >= acknowledged.keys() and max(stored.values()) == 1
    ended = {run["run"]: (run["status"], run["counts"]["created"]) for run in fleet.runs()}
    assert {ended[run] for run in acknowledged.values()} == {("success", 1)}


def test_runs_go_on_after_the_store_has_dropped_every_connection(project, fleet, postgresql, api):
    api.answer = lambda request: (time.sleep(0.05), (200, {}))[1]
    project.pipeline(numbers(150), http({"queue": True}, method="PUT", path="{record.n}"), triggers=[hook()])
    fleet.serve()
    run = fleet.start()
    until(lambda: len(api.requests) > 10)
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    postgresql.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
    assert fleet.ended(run)["status"] == "success" and len({request.path for request in api.requests}) == 150


def test_a_worker_with_another_key_or_other_pipelines_is_turned_away(project, fleet, tmp_path_factory):
    project.pipeline(numbers(1))
    fleet.serve()
    other = tmp_path_factory.mktemp("other")
    for name in (".env", "pipeline.yaml"):
        (other / name).write_text((project.folder / name).read_text())
    assert "Set FIELDWRIGHT_KEY" in project.cli("worker", str(other), status=1).stderr
    (other / "pipeline.yaml").rename(other / "else.yaml")
    assert "a database of its own" in project.cli("worker", str(other), status=1).stderr
