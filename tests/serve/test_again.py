"""A run that is begun again sends no POST twice, whatever its source and its earlier steps give the second time."""

import itertools
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from support.api import http
from support.project import const, mapping, step, sync

from fieldwright.connectors.http.call import Call
from fieldwright.connectors.http.wire import NotSent
from fieldwright.engine import commands
from fieldwright.engine.duty import Duty
from fieldwright.engine.execution import Execution
from fieldwright.engine.local import LocalDriver
from fieldwright.engine.options import Options
from fieldwright.records.errors import Relinquished

ROWS = range(12)


def perform(project, name, stops, work=commands.run, kind="run"):
    """As a worker does, which leaves its work once `stops` says so."""

    def check():
        if stops():
            raise Relinquished("the worker is stopping")

    definition = project.load().definition
    with closing(LocalDriver(definition)) as driver:
        driver.id, driver.check = name, check
        duty = Duty("20270101-000000-again", "request", SimpleNamespace(id=name, check=check), driver)
        execution = Execution(definition, kind, Options(), duty=duty)
        return execution.perform(lambda: work(execution))


@pytest.fixture(params=[False, {"per_worker": 1}], ids=["plain", "queued"])
def twice(request, project, api):
    """Gives the report of a run that was stopped after five POSTs, and what all its POSTs were for."""
    clock, is_again = itertools.count(), threading.Event()

    def posts():
        return [one.json["n"] for one in api.requests if one.method == "POST"]

    def run(*steps, source=None):
        def answer(one):
            if one.method == "GET":
                return 200, [row | {"fetched": next(clock)} for row in source(is_again.is_set())]
            return 200, one.json | {"updated": next(clock)}

        api.answer = answer
        project.pipeline(*steps, http({"queue": request.param, "abort_after": 0}, method="POST"))
        with pytest.raises(Relinquished):
            perform(project, "first", lambda: len(posts()) >= 5)
        is_again.set()
        return perform(project, "second", lambda: False), sorted(posts())

    return run


@pytest.mark.parametrize("between", [[], [step("code", code="[record, {**record, 'n': record.n + 100}]")]])
def test_an_earlier_step_answers_otherwise(twice, between):
    report, posts = twice(const(*({"n": n} for n in ROWS)), http(method="PUT", path="{record.n}"), *between)
    assert posts == [*ROWS, *(n + 100 for n in ROWS if between)]
    assert (report.status, report.counts["read"], len(report.records)) == ("success", len(ROWS), len(posts))


@pytest.mark.parametrize("has_id", [False, True])
def test_the_source_has_changed_in_what_is_not_sent(twice, has_id):
    def source(again):
        return [{"id": n + 1, "n": n} for n in ROWS[:: -1 if again else 1]] if has_id else [{"n": n} for n in ROWS]

    report, posts = twice(http(), mapping(n="n"), source=source)
    assert (posts, report.status, report.counts["read"]) == (list(ROWS), "success", len(ROWS))


def test_a_row_that_would_now_be_sent_otherwise_is_set_aside(twice):
    report, posts = twice(http(), source=lambda again: [{"n": n} for n in ROWS])
    assert posts == list(ROWS) and report.counts["failed"] >= 5
    assert all("has changed, or moved" in failure["message"] for failure in report.failures)


def test_rows_that_have_left_the_source_put_no_others_in_doubt(twice):
    report, posts = twice(
        http(), mapping(n="n"), source=lambda again: [{"id": n + 1, "n": n} for n in ROWS[3 * again :]]
    )
    assert (posts, report.status) == (list(ROWS), "success")


def test_an_answer_that_is_kept_for_the_next_worker_is_not_readable(project, api):
    api.answer = lambda one: (200, {"access_token": "t0ken-of-the-login"})
    login = http(method="POST", path="login", post_process="instance_env['token'] = data.access_token")
    project.pipeline(const({}), login, step("code", code="[{'n': 1}, {'n': 2}]"), http(method="POST"))
    with pytest.raises(Relinquished):
        perform(project, "first", lambda: len(api.requests) >= 2)
    stored = b"".join(file.read_bytes() for file in project.folder.glob(".fieldwright/*") if file.is_file())
    assert b"t0ken-of" not in stored
    assert perform(project, "second", lambda: False).status == "success"
    assert [one.path for one in api.requests] == ["/login", "/", "/"]


def test_equal_rows_keep_their_own_notes_after_a_refusal_was_waited_out(project, api, monkeypatch):
    def send(*arguments):
        monkeypatch.undo()
        raise NotSent("the server is starting")

    monkeypatch.setattr(Call, "send", send)
    project.pipeline(const({"n": 1}, {"n": 1}, {"n": 2}), http({"retry": [0]}, method="POST"))
    with pytest.raises(Relinquished):
        perform(project, "first", lambda: len(api.requests) >= 2)
    assert perform(project, "second", lambda: False).status == "success"
    assert [one.json["n"] for one in api.requests] == [1, 1, 2]


def test_an_undo_that_is_begun_again_takes_no_second_run_back(project):
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER)")
    for n in (1, 2):
        project.pipeline(const({"n": n}), sync("t", key="n")).run()

    def undo(execution):
        commands.undo(execution, None)
        if not execution.again:
            raise Relinquished("the worker is stopping")

    with pytest.raises(Relinquished):
        perform(project, "first", lambda: False, undo, "undo")
    assert perform(project, "second", lambda: False, undo, "undo").status == "success"
    assert project.sql("SELECT n FROM t") == [(1,)]


def test_an_append_is_not_repeated_for_rows_that_differ_in_what_is_not_written(project, api):
    project.sql("CREATE TABLE t (n INTEGER)")
    api.answer = lambda request: (200, [{"n": n, "fetched": len(api.requests)} for n in ROWS])
    project.pipeline(http(), mapping(n="n"), step("write", {"batch_size": 5}, connector="db", resource="t"))
    with pytest.raises(Relinquished):
        perform(project, "first", lambda: project.sql("SELECT n FROM t"))
    assert perform(project, "second", lambda: False).counts["written"] == len(ROWS)
    assert project.sql("SELECT n FROM t") == [(n,) for n in ROWS]
