"""The store, on SQLite and PostgreSQL."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.project import const, counts, step, sync

import fieldwright
from fieldwright.steps import marks
from fieldwright.store import codec, database
from fieldwright.store.migrations import MIGRATIONS


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, project, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("FIELDWRIGHT_STORE", request.getfixturevalue("postgresql").url)
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT, n INTEGER)")


def load(project, *rows, **config):
    history = config.pop("history", {})
    records = const(*({"code": code, "n": n} for code, n in rows))
    return project.pipeline(records, sync("t", source_id="record.code", **config), history=history)


def test_history_retry_prune_and_undo(project, store):
    assert counts(load(project, ("a", 1), ("b", 1), ("c", "x"), prune="delete").run()) == {"created": 2, "failed": 1}
    assert counts(project.retry()) == {"failed": 1}
    assert counts(load(project, ("a", 2), prune="delete").run()) == {"updated": 1, "deleted": 1}
    assert counts(project.undo()) == {"created": 1, "updated": 1}
    assert [run["kind"] for run in project.load().runs()] == ["undo", "run", "retry", "run"]
    assert counts(load(project, ("a", 1), ("b", 1)).run()) == {"unchanged": 2}


def test_old_runs_are_dropped_but_not_their_open_failures_or_the_id_map(project, store):
    load(project, ("a", 1), ("c", "x")).run()
    for n in range(3):
        assert counts(load(project, ("a", n + 2), history={"days": 0, "keep": 1}).run()) == {"updated": 1}
    assert [run["status"] for run in project.load().runs()] == ["success", "partial"]


def test_folding_the_keys_seen_forgets_none(project, store, monkeypatch):
    monkeypatch.setattr("fieldwright.store.seen._CHUNK", 2)
    for n in range(12):
        load(project, ("a", 1), (f"c{n}", 1), prune="delete", prune_limit="0%").run()
    assert counts(load(project, ("a", 1), prune="delete").run(force_prune=True)) == {"unchanged": 1, "deleted": 12}


def test_a_reused_id_does_not_keep_its_old_source(project, store):
    load(project, ("a", 1)).run()
    project.sql("DELETE FROM t")
    load(project, ("b", 2)).run()
    assert counts(load(project, ("a", 1)).run()) == {"created": 1}


def test_state_follows_a_moved_folder_and_by_command_a_moved_system(project, tmp_path_factory):
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT, n INTEGER)")
    load(project, ("a", 1)).run()
    copy = shutil.copytree(project.folder, tmp_path_factory.mktemp("elsewhere") / "copy")
    assert counts(fieldwright.load(copy / "pipeline.yaml").run()) == {"unchanged": 1}
    with project.load().connect("db") as connector:
        old = connector.identity
    (project.folder / "target.db").rename(project.folder / "new.db")
    project.connectors["db"]["url"] = "sqlite:///new.db"
    assert counts(load(project, ("a", 1)).plan()) == {"created": 1} and "moved" in project.undo().error
    project.cli("moved", "pipeline.yaml", "db", "--from", old)
    assert counts(project.run()) == {"unchanged": 1}


def test_the_state_folder_is_private_and_ignored(project):
    project.pipeline(const({})).run()
    folder = project.folder / ".fieldwright"
    assert (folder / ".gitignore").read_text() == "*\n"
    assert not folder.stat().st_mode & 0o077 and not (folder / "store.db").stat().st_mode & 0o077


def test_a_migration_keeps_what_was_stored_and_an_older_program_refuses_the_result(project, monkeypatch):
    project.pipeline(const({}), step("code", code="1 / 0")).run()
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", (*MIGRATIONS, ("ALTER TABLE fw_run ADD COLUMN note TEXT",)))
        assert counts(project.retry()) == {"failed": 1}
    with closing(sqlite3.connect(project.folder / ".fieldwright" / "store.db")) as db:
        assert db.execute("SELECT count(note) FROM fw_run").fetchall() == [(0,)]
    assert "newer fieldwright" in project.run().error


SCALARS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary(), st.just("$fw")),
    *(st.decimals(allow_nan=False), st.dates(), st.datetimes(), st.times(), st.timedeltas()),
)


@given(
    st.recursive(
        SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.just("$fw") | st.integers(), inner)
    )
)
def test_any_value_comes_back_with_its_type(value):
    assert repr(codec.decode(codec.encode(value))) == repr(value).replace(", fold=1", "")


@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(), inner)))
def test_a_row_is_known_again_after_it_has_been_stored(value):
    assert marks.digest(codec.decode(codec.encode(value))) == marks.digest(value)
