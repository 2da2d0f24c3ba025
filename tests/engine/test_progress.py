"""Progress moves within a batch, never goes back, and ends at the number of records."""

import time
from dataclasses import replace

import pytest
from support.api import http
from support.project import const, key, mapping, step, sync

from fieldwright.connectors.sql import table

ROWS = const(*({"n": n} for n in range(45)))
NO_TRIAL = {"abort_after": 0}


@pytest.fixture
def followed(project, monkeypatch):
    monkeypatch.setattr("fieldwright.engine.gauge.EVERY", 0)
    describe = table.describe
    monkeypatch.setattr(table, "describe", lambda *given: replace(describe(*given), write_size=20))
    project.sql("CREATE TABLE t (n INTEGER PRIMARY KEY)")

    def followed(command, name, **options):
        told = []
        report = command(on_progress=lambda path, rows: told.append((path, rows)), **options)
        assert report.error is None
        figures = [rows for path, rows in told if path == name]
        assert figures == sorted(figures)
        return sorted(set(figures) - {0})

    return followed


def test_each_request_counts_as_it_ends(project, api, followed):
    project.pipeline(ROWS, http(NO_TRIAL, method="POST"))
    assert followed(project.run, "http") == list(range(1, 46))


def test_rows_that_are_tried_again_never_count_past_the_end(project, followed):
    project.pipeline(ROWS, step("code", NO_TRIAL | {"retry": [0, 0]}, code="1 / 0"))
    assert followed(project.run, "code") == [20, 40, 45]


@pytest.mark.parametrize("config", [{}, {"limits": {"created": 100}}, {"on_duplicate": "last"}], ids=str)
def test_a_sync_counts_each_write_and_not_the_rows_that_it_only_holds(project, followed, config):
    project.pipeline(ROWS, mapping(n=key("n")), sync("t", **config) | NO_TRIAL)
    assert followed(project.run, "sync_record") == [20, 40, 45]
    assert followed(project.run, "sync_record") == [45]


def test_a_saved_plan_and_an_undo_count_their_writes(project, followed):
    project.pipeline(ROWS, mapping(n=key("n")), sync("t") | NO_TRIAL)
    project.plan(out=(saved := project.folder / "saved.plan"))
    assert followed(project.run, "sync_record", plan=saved) == [20, 40, 45]
    assert followed(project.undo, "sync_record") == [5, 25, 45]


def stop_at(name, error):
    def on_progress(path, rows):
        if path == name and rows:
            raise error

    return on_progress


def test_a_callback_that_raises_leaves_no_request_to_be_repeated(project, api, followed):
    api.answer = lambda _: time.sleep(0.02) or (200, {})
    project.pipeline(ROWS, http(NO_TRIAL, method="POST", concurrency=4, send_if_changed={"key": "n"}))
    with pytest.raises(LookupError, match="enough"):
        project.run(on_progress=stop_at("http", LookupError("enough")))
    assert len(api.requests) < 45
    assert project.run().status == "success"
    assert sorted(request.json["n"] for request in api.requests) == list(range(45))


def test_a_callback_that_raises_leaves_what_is_stored_counted(project, followed):
    project.pipeline(ROWS, mapping(n=key("n")), sync("t") | NO_TRIAL)
    report = project.run(on_progress=stop_at("sync_record", BrokenPipeError("nobody listens")))
    assert (report.error, report.counts["created"]) == ("nobody listens", 20)
    assert project.sql("SELECT count(*) FROM t") == [(20,)]
