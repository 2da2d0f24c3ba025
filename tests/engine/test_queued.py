"""Steps with `queue`: the same results as without, within the queue's limits, and with no race."""

import json
import random
import threading
import time

import pytest
from support.api import http
from support.project import const, counts, key, lookup, mapping, read, step, sync

both = pytest.mark.drivers("threads", "dbos")
ONE_BY_ONE = {"queue": True, "batch_size": 1}


def numbers(count):
    return const(*({"n": n} for n in range(count)))


@pytest.fixture
def contacts(project, postgresql):
    project.connectors["db"]["url"] = postgresql.url
    postgresql.sql("CREATE TABLE company (id serial PRIMARY KEY, name text)")
    postgresql.sql("CREATE TABLE contact (id serial PRIMARY KEY, ref text, company_id int REFERENCES company)")
    return postgresql


@both
@pytest.mark.parametrize(
    "company",
    [lookup("company", "company", "name", if_missing="create"), {"fields": {"name": key("company")}}],
    ids=["lookup", "nested"],
)
def test_jobs_that_run_side_by_side_create_a_shared_parent_once(project, contacts, company):
    rows = const(*({"ref": f"c{n}", "company": f"firm {n % 6}"} for n in range(24)))
    queued = sync("contact") | ONE_BY_ONE | {"abort_after": 0}
    project.pipeline(rows, mapping(ref=key("ref"), company_id=company), queued)
    assert counts(project.run()) == {"created": 24}
    per_company = "SELECT name, count(*) FROM company c JOIN contact ON company_id = c.id GROUP BY c.id ORDER BY 1"
    assert contacts.sql(per_company) == [(f"firm {n}", 4) for n in range(6)]
    assert counts(project.run()) == {"unchanged": 24}
    assert counts(project.undo()) == {"deleted": 24} and contacts.sql("SELECT * FROM company") == []


@both
def test_a_lookup_that_creates_by_a_related_field_creates_once(project, contacts):
    contacts.sql("CREATE TABLE country (id serial PRIMARY KEY, code text)")
    contacts.sql("INSERT INTO country (code) VALUES ('NO')")
    contacts.sql("ALTER TABLE company ADD country_id int REFERENCES country")
    match = {"name": "company", "country_id.code": "country"}
    company = {"lookup": {"connector": "db", "resource": "company", "match": match, "if_missing": "create"}}
    rows = const(*({"ref": f"c{n}", "company": "Birch", "country": "NO"} for n in range(8)))
    project.pipeline(
        rows, mapping(ref=key("ref"), company_id=company), sync("contact") | ONE_BY_ONE | {"abort_after": 0}
    )
    assert counts(project.run()) == {"created": 8} and contacts.sql("SELECT name FROM company") == [("Birch",)]


@both
def test_a_shared_idempotency_key_is_found_across_jobs(project, api):
    post = http(ONE_BY_ONE | {"abort_after": 0}, method="POST", idempotency_key={"code": "record.n % 7"})
    report = project.pipeline(numbers(8), post).run()
    assert "would drop this one" in report.failures[0]["message"] and len(api.requests) == 7


@both
def test_a_wrong_password_is_tried_once(project, api):
    project.connectors["api"]["auth"] = {"type": "basic", "username": "shop", "password": "forgotten"}
    api.answer = lambda request: (401, {})
    report = project.pipeline(numbers(50), http({"queue": True}, method="POST")).run()
    assert "the login was refused" in report.error and len(api.requests) == 1


@both
def test_half_a_character_fails_its_record_as_it_does_without_jobs(project):
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, name TEXT)")
    halve = step("code", {"queue": True}, code="{'n': record.n, 'name': 'a' + chr(0xd83d) * record.n}")
    assert counts(project.pipeline(numbers(2), halve, sync("t", key="n")).run()) == {"created": 1, "failed": 1}


@both
def test_a_repeated_key_is_found_across_jobs(project, contacts):
    rows = const(*({"ref": ref, "n": n} for n, ref in enumerate("abcda")))
    contacts.sql("ALTER TABLE contact ADD n int")
    report = project.pipeline(rows, sync("contact", key="ref") | ONE_BY_ONE).run()
    assert counts(report) == {"created": 4, "failed": 1} and "repeated" in report.failures[0]["message"]
    assert contacts.sql("SELECT n FROM contact WHERE ref = 'a'") == [(0,)]


@both
def test_a_parent_further_down_is_waited_for(project):
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, ref TEXT, parent INTEGER REFERENCES t)")
    rows = const({"ref": "c", "up": "b"}, {"ref": "b", "up": "a"}, {"ref": "a", "up": ""})
    project.pipeline(rows, mapping(ref=key("ref"), parent=lookup("up", "t", "ref")), sync("t") | ONE_BY_ONE)
    assert counts(project.run()) == {"created": 3}
    assert project.sql("SELECT t.ref, p.ref FROM t JOIN t p ON t.parent = p.id ORDER BY 1") == [("b", "a"), ("c", "b")]


@both
def test_prune_limits_and_a_new_table_go_by_the_whole_input(project):
    def load(refs, **more):
        rows = const(*({"ref": ref} for ref in refs))
        config = {"key": "ref", "create_table": True, "prune": "delete", "prune_limit": "50%"} | more
        return project.pipeline(rows, sync("t", **config) | ONE_BY_ONE).run()

    assert counts(load("abcdef")) == {"created": 6}
    assert counts(load("abcde")) == {"unchanged": 5, "deleted": 1}
    assert "limit" in load("abcdexyz", limits={"created": 2}).error
    assert project.sql("SELECT count(*) FROM t") == [(5,)]


@both
def test_records_keep_their_order_and_their_index(project, api):
    chance = random.Random(1)
    api.answer = lambda request: time.sleep(chance.random() / 50) or (200, {"got": request.query["n"]})
    fetch = http({"queue": True, "if": "record.n % 5"}, query={"n": "{record.n}"}, into="answer")
    twice = step("code", {"queue": True}, code="[{'n': record.n, 'at': index}] * 2")
    assert project.records(numbers(30), fetch, twice) == [{"n": n, "at": n} for n in range(30) for _ in range(2)]


@both
def test_data_is_the_batch_also_when_a_record_is_tried_again(project):
    code = """
        if record.n == 3 and not Path(vars.mark).exists():
            Path(vars.mark).touch()
            raise RetryableJobError("not yet", 0.1)
        {"n": record.n, "with": [other.n for other in data], "own": data[index] is record}
    """.replace("Path(", "__import__('pathlib').Path(")
    queued = step("code", {"queue": True, "batch_size": 2}, code=code.replace("\n        ", "\n"))
    records = project.records(numbers(5), queued, variables={"mark": str(project.folder / "mark")})
    assert records == [{"n": n, "with": [[0, 1], [2, 3], [4]][n // 2], "own": True} for n in range(5)]
    assert (project.folder / "mark").exists()


@both
def test_a_retry_is_a_later_job_and_holds_no_place_meanwhile(project, api):
    api.answer = lambda request: (503 if request.query["n"] == "0" and len(api.requests) < 4 else 200, {"ok": True})
    options = {"queue": {"concurrency": 1}, "batch_size": 1, "retry": [2], "abort_after": 0}
    records = project.records(numbers(4), http(options, query={"n": "{record.n}"}, into="answer"))
    assert [request.query["n"] for request in api.requests] == ["0", "1", "2", "3", "0"]
    assert [record["n"] for record in records] == [0, 1, 2, 3]


@both
def test_a_record_that_fails_every_attempt_is_set_aside_as_it_was_read(project, api):
    project.file("in.csv", "n\n1\n2\n")
    api.answer = lambda request: (503 if request.query["id"] == "2" else 200, {"ok": True})
    project.pipeline(read("in"), mapping(id="n"), http({"queue": True, "retry": [0, 0]}, query={"id": "{record.id}"}))
    assert [failure["position"] for failure in project.run().failures] == ["in.csv:3"] and len(api.requests) == 4
    api.answer = lambda request: (200, {"id": request.query["id"]})
    assert project.retry().records == [{"id": "2"}]


@both
def test_no_more_jobs_run_at_once_than_concurrency_says(project, api):
    at_once, most, lock = [0], [0], threading.Lock()

    def slow(request):
        with lock:
            at_once[0] += 1
            most[0] = max(most[0], at_once[0])
        time.sleep(0.25)
        with lock:
            at_once[0] -= 1
        return 200, {}

    api.answer = slow
    project.records(numbers(12), http({"queue": {"concurrency": 3}}, method="POST"))
    assert most == [3] and sorted(request.json["n"] for request in api.requests) == list(range(12))


@both
def test_a_step_that_only_fails_is_stopped_early(project, api):
    api.answer = lambda request: (400, {})
    report = project.pipeline(numbers(300), http(ONE_BY_ONE | {"abort_after": 5}, method="POST")).run()
    assert "failed on its first 5 records" in report.error
    assert len(api.requests) == report.counts["failed"] == 5


@both
def test_a_job_that_aborts_stops_the_others_and_the_report_has_what_they_did(project, api):
    api.answer = lambda request: (418 if request.json["n"] == 5 else 200, {})
    options = ONE_BY_ONE | {"on_error": {"then": "abort"}, "queue": {"concurrency": 2}}
    report = project.pipeline(numbers(500), http(options, method="POST")).run()
    assert report.status == "failed" and "418" in report.error
    assert report.irreversible["POST /"] == len(api.requests) - 1 < 499


@both
def test_a_job_has_the_login_of_the_steps_before_it_and_leaks_no_secret(project, api):
    project.connectors["api"]["auth"] = {"type": "bearer", "token": "hush-hush-hush"}

    def answer(request):
        if request.path == "/login":
            return 200, {"n": 7}, {"Set-Cookie": "sid=42"}
        return 400, {name: request.headers[name] for name in ("Cookie", "Authorization", "X-N")}

    api.answer = answer
    login = http(path="/login", post_process="instance_env['n'] = data['n']")
    report = project.pipeline(login, http({"queue": True}, headers={"X-N": {"code": "instance_env['n']"}})).run()
    assert (api.requests[1].headers["Cookie"], api.requests[1].headers["X-N"]) == ("sid=42", "7")
    assert report.counts["failed"] == 1 and "hush" not in json.dumps(report.as_dict())
    assert not any(b"hush" in file.read_bytes() for file in (project.folder / ".fieldwright").glob("store.db*"))


def test_a_plan_has_no_jobs_and_changes_are_exported_from_them(project):
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER)")
    project.pipeline(numbers(3), sync("t", key="n") | ONE_BY_ONE)
    assert counts(project.plan()) == {"created": 3}
    project.run(changes=project.folder / "changes.jsonl")
    assert len((project.folder / "changes.jsonl").read_text().splitlines()) == 3


def test_run_never_imports_dbos(project):
    project.pipeline(numbers(3), step("code", {"queue": True}, code="{'dbos': 'dbos' in __import__('sys').modules}"))
    assert project.cli("run", "pipeline.yaml").stdout.split() == ['{"dbos":false}'] * 3


@pytest.mark.parametrize(
    ("queued", "why"),
    [
        (step("write", connector="jsonl", resource="out"), "needs all of its records in one place"),
        (step("code", code="{'n': len(data)}"), "without a batch_size is the whole input"),
        (step("code", code="instance_env['n'] = 1\nrecord"), "it writes instance_env"),
        (step("code", code="{'n': len(errors)}"), "it reads errors"),
    ],
)
def test_check_refuses_what_cannot_be_split(project, queued, why):
    assert why in project.pipeline(numbers(1), queued | {"queue": True}).mistakes()
