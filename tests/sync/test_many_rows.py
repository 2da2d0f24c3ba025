"""The ways in which a long input is made quick give the results of the plain ways."""

import random

import pytest
from support.project import counts, key, lookup, mapping, read, step, sync

from fieldwright.connectors.sql.table import SqlTable
from fieldwright.records.errors import Cancelled
from fieldwright.records.substrings import containing

SERVERS = pytest.mark.parametrize("database", ["postgresql", "mariadb"], indirect=True)


@pytest.mark.parametrize("seed", range(10))
def test_substrings(seed):
    chance = random.Random(seed)

    def words(count, longest):
        return ["".join(chance.choices("abé", k=chance.randint(0, longest))) for _ in range(count)]

    parts, texts = set(words(chance.choice([3, 300]), 6)), words(50, 30)
    expected = {part: [n for n, text in enumerate(texts) if part in text] for part in parts}
    assert containing(parts, zip(texts, range(50), strict=True)) == {part: own for part, own in expected.items() if own}


@pytest.mark.parametrize("most", [1, 500])
@pytest.mark.parametrize(("operator", "found"), [("like", [None, 2, None, 4]), ("ilike", [1, 2, None, 4])])
def test_a_lookup_for_many_parts(project, database, monkeypatch, most, operator, found):
    monkeypatch.setattr("fieldwright.connectors.sql.rows.MOST_PATTERNS", most)
    project.connectors["db"]["url"] = database.url
    database.sql("create table t (id int primary key, name text)")
    database.sql("insert into t values (1, 'Ærø'), (2, '50% off'), (3, null), (4, 'Oslo')")
    project.file("in.csv", "part\nær\n0%\nnone\nsl\n")
    rule = lookup("part", "t", "name", operator=operator, if_missing="empty")
    assert [record["id"] for record in project.records(read("in"), mapping(id=rule))] == found


@pytest.fixture
def searches(project, database, monkeypatch):
    """The number of keys in each search of a table whose key has no index."""
    monkeypatch.setattr("fieldwright.connectors.files.text.FIRST_BLOCK", 40)
    monkeypatch.setattr("fieldwright.engine.wiring.IN_BULK", 5)
    monkeypatch.setattr("fieldwright.engine.growing.MOST_ROWS", 60)
    sizes, find = [], SqlTable.find
    monkeypatch.setattr(SqlTable, "find", lambda *given: sizes.append(len(given[2])) or find(*given))
    project.connectors["db"]["url"] = database.url
    database.sql(f"create table t (id {database.serial}, no varchar(9), n int check (n > 0))")
    project.file("in.csv", "no,n\n" + "".join(f"{n},{n % 100}\n" for n in range(1, 301)) + "7,8\n")
    return sizes


@SERVERS
def test_batches_grow_while_a_table_is_scanned(project, database, searches):
    report = project.pipeline(read("in"), mapping(no=key("no"), n="n"), sync("t")).run()
    assert counts(report) == {"created": 297, "failed": 4}
    assert sorted(one["position"] for one in report.failures) == [f"in.csv:{n}" for n in (101, 201, 301, 302)]
    assert len(searches) < 12 and 60 <= max(searches) < 80
    searches.clear()
    records = project.records(read("in"), mapping(n=lookup("no", "t", "no", if_missing="empty", **{"return": "n"})))
    assert [record["n"] for record in records] == [n % 100 or None for n in range(1, 301)] + [7]
    assert len(searches) < 12
    database.sql("create index quick on t (no)")
    searches.clear()
    project.pipeline(read("in"), mapping(no=key("no"), n="n"), sync("t")).run()
    assert max(searches) < 20


@SERVERS
def test_rows_that_were_waiting_are_synced_before_an_abort(project, database, searches):
    halt = step("code", code="if record.no == '90':\n  raise ZBSPipelineException('halt')")
    assert "halt" in project.pipeline(read("in"), halt, sync("t", key="no")).run().error
    [(grown,)] = database.sql("select count(*) from t")
    database.sql("delete from t")
    database.sql("create index quick on t (no)")
    assert "halt" in project.run().error
    assert database.sql("select count(*) from t") == [(grown,)] and grown > 80


@pytest.mark.parametrize(
    ("stop", "queue"),
    [(Cancelled("it was cancelled"), False), (Cancelled("in a job"), True), (KeyboardInterrupt(), False)],
)
@pytest.mark.parametrize("on_duplicate", ["fail", "last"])
def test_a_run_that_stops_within_a_batch_counts_what_it_stored(project, monkeypatch, stop, queue, on_duplicate):
    def update(*_):
        raise stop

    monkeypatch.setattr(SqlTable, "update", update)
    project.sql("create table t (no text primary key, n int check (n > 0))")
    project.sql("insert into t values ('old', 1)")
    project.file("in.csv", "no,n\na,1\nb,0\nc,3\nold,2\n")
    report = project.pipeline(read("in"), sync("t", key="no", on_duplicate=on_duplicate) | {"queue": queue}).run()
    assert report.error and (report.counts["created"], report.counts["updated"]) == (2, 0)
    assert project.sql("select count(*) from t") == [(3,)]
