"""Appending to a table and replacing its rows."""

import pytest

from fieldwright.records.bulk import refused
from fieldwright.records.errors import Abort, RecordError


@pytest.fixture
def rows(database):
    database.sql(f"create table t (id {database.serial}, code varchar(9) unique, qty int default 1)")
    database.sql("insert into t (code) values ('old')")
    return lambda: database.sql("select code, qty from t order by id")


def finish(*sinks):
    for stage in ("prepare", "commit", "close"):
        for sink in sinks:
            getattr(sink, stage)()


def test_append_fits_values_and_commits_each_write(db, rows):
    db.sink("t", "append").write([{"CODE ": 7310.0, "qty": "0"}, {"code": ""}, {"id": None, "qty": None}])
    assert rows() == [("old", 1), ("7310", 0), ("", 1), (None, None)]


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_refused_row_is_left_out_and_no_other_is_written_twice(db, rows, mode):
    sink = db.sink("t", mode)
    sink.write([{"code": "a"}])
    for bad, field in (({"cod": "x"}, "cod"), ({"qty": "many"}, "qty"), ({"code": "a", "qty": 2}, "code")):
        found = refused(sink.write, [{"code": field}, bad])
        assert [(n, error.field) for n, error in found] == [(1, field)]
    sink.write([{"code": "c"}])
    finish(sink)
    assert rows() == [("old", 1)] * (mode == "append") + [(code, 1) for code in ("a", "cod", "qty", "code", "c")]


def test_replace_shows_nothing_before_its_commit(db, rows):
    sink = db.sink("t", "replace")
    sink.write([{"code": "old", "qty": 5}])
    sink.prepare()
    assert rows() == [("old", 1)]
    sink.close()
    assert rows() == [("old", 1)]
    finish(db.sink("t", "replace"))
    assert rows() == []


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_trigger_that_rolls_back_costs_a_replacement_only_that_row(database, db, rows):
    database.sql("create trigger g before insert on t begin select raise(rollback, 'no') where new.code = 'b'; end")
    sink = db.sink("t", "replace")
    sink.write([{"code": "a"}])
    with pytest.raises(RecordError, match="no"):
        sink.write([{"code": "b"}])
    sink.write([{"code": "c"}])
    assert rows() == [("old", 1)]
    finish(sink)
    assert rows() == [("a", 1), ("c", 1)]


def test_two_replaces_and_a_sync_share_a_database(database, db, rows):
    database.sql("create table u (n int)")
    database.sql(f"create table v (id {database.serial}, n int)")
    first, second = db.sink("t", "replace"), db.sink("u", "replace")
    for n in range(2):
        first.write([{"code": f"c{n}"}])
        second.write([{"n": n}])
        db.table("v").create(["n"], [(n,)])
    assert database.sql("select n from v") == [(0,), (1,)]
    finish(first, second)
    assert (rows(), database.sql("select n from u")) == ([("c0", 1), ("c1", 1)], [(0,), (1,)])


def test_replace_never_cascades_into_another_table(database, db, rows):
    database.sql("create table line (t_id int references t (id) on delete cascade)")
    database.sql("insert into line values (1)")
    with pytest.raises(Abort, match="rows of line refer to it"):
        db.sink("t", "replace").write([{"code": "a"}])
    assert database.sql("select * from line") == [(1,)]


def test_a_rehearsal_refuses_what_the_columns_would_and_writes_nothing(db, database):
    database.sql(f"create table t (id {database.serial}, code varchar(2) not null, qty int not null default 1)")
    rehearse = db.rehearsal("t", "replace")
    rehearse([{"code": "a"}])
    for bad, field in (({"code": "long"}, "code"), ({"qty": 1}, "code"), ({"code": "a", "x": 1}, "x")):
        with pytest.raises(RecordError) as refusal:
            rehearse([bad])
        assert refusal.value.field == field
    assert database.sql("select * from t") == []
    with pytest.raises(Abort, match="no table"):
        db.rehearsal("missing", "append")


def test_money_is_not_rounded(open_sql, postgresql):
    postgresql.sql("create table t (price money)")
    sink = open_sql(postgresql.url).sink("t", "append")
    sink.write([{"price": "1.5"}])
    with pytest.raises(RecordError, match="would be rounded"):
        sink.write([{"price": "1.005"}])
    assert postgresql.sql("select price::numeric::text from t") == [("1.50",)]
