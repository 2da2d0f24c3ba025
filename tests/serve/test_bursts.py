"""One run after another on a server: the next starts at once, on the last one's connections, and inherits nothing."""

from contextlib import closing

import pytest
from support.project import const, step
from support.serving import until

from fieldwright.engine.host import open_store
from fieldwright.records.errors import StoreDown
from fieldwright.records.spares import MOST, spares
from fieldwright.service.service import Service

SESSIONS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


def sql(statement):
    return step("sql", connector="db", statement=statement)


@pytest.fixture
def keeping(project, postgresql, monkeypatch):
    project.connectors["db"]["url"] = postgresql.url
    monkeypatch.setattr("fieldwright.records.spares.LIFE", 1000)
    spares.keeping = True
    yield
    spares.keeping = False
    spares.sweep()


def session_of(project):
    [found] = project.records(sql("SELECT pg_backend_pid() AS pid"))
    return found["pid"]


@pytest.mark.parametrize("shared", [False, True], ids=["sqlite", "postgresql"])
def test_waiting_runs_follow_each_other_without_a_poll(project, postgresql, monkeypatch, shared):
    monkeypatch.setattr("fieldwright.service.queues.POLL", 1000)
    project.file(".env", f"FIELDWRIGHT_STORE={postgresql.url}" * shared)
    project.pipeline(const({}), step("code", code="__import__('time').sleep(0.1); record"))
    with closing(Service(project.folder)) as service:
        service.open()
        runs = [service.start("pipeline.yaml") for _ in range(5)]
        until(lambda: all(service.status("pipeline.yaml", run)["status"] == "success" for run in runs))
    until(lambda: postgresql.sql(f"SELECT count(*) {SESSIONS}") == [(0,)])


def test_the_next_run_has_the_connection_but_nothing_that_was_set_on_it(project, keeping):
    changes = "SELECT pg_backend_pid() AS pid, set_config('search_path', 'elsewhere', false), pg_advisory_lock(7)"
    [first] = project.records(sql(changes))
    state = "current_schema::text AS schema, (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory') AS locks"
    expected = {"pid": first["pid"], "schema": "public", "locks": 0}
    assert project.records(sql(f"SELECT pg_backend_pid() AS pid, {state}")) == [expected]


def test_a_connection_that_has_died_or_is_old_is_replaced(project, postgresql, keeping, monkeypatch):
    first = session_of(project)
    monkeypatch.setattr("fieldwright.records.spares.LIFE", 0)
    postgresql.sql(f"SELECT pg_terminate_backend(pid, 5000) {SESSIONS}")
    assert len({first, session_of(project), session_of(project)}) == 3


def test_other_settings_get_a_connection_of_their_own(project, keeping):
    first = session_of(project)
    project.connectors["db"]["url"] += "?application_name=other"
    assert session_of(project) != first


def test_only_the_latest_few_connections_are_kept(project, postgresql, keeping):
    sessions = []
    for n in range(MOST + 3):
        project.connectors["db"]["url"] = f"{postgresql.url}?application_name=tenant{n}"
        sessions.append(session_of(project))
    until(lambda: {pid for (pid,) in postgresql.sql(f"SELECT pid {SESSIONS}")} == set(sessions[-MOST:]), 10)


def test_a_closed_store_has_left_its_locks_and_cannot_reach_its_connection(project, postgresql, keeping):
    project.file(".env", f"FIELDWRIGHT_STORE={postgresql.url}")
    definition = project.pipeline(const({})).load().definition
    with closing(open_store(definition)) as first:
        pid = first.database.one("SELECT pg_backend_pid(), pg_advisory_lock(7)")
    with closing(open_store(definition)) as second:
        assert second.database.one("SELECT pg_backend_pid()") == pid
        assert second.database.one("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == 0
        with pytest.raises(StoreDown, match="closed"):
            first.database.one("SELECT 1")
