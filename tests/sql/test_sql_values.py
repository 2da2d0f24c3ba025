"""What is written comes back equal, in the field's Python type, on every database."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fieldwright.ports import ReadRequest
from fieldwright.records.errors import RecordError

SQLITE, POSTGRESQL, MARIADB = (
    pytest.mark.parametrize("database", [name], indirect=True) for name in ("sqlite", "postgresql", "mariadb")
)
NOON = datetime(2026, 7, 1, 10, 0, 0, 250000, UTC)
COMMON = [
    ("varchar(20)", "string", ["00420", "90071992547409931", "", "null", 'a"b\\c\n\t\r\\.\x01', "]\n[", "å😀%s"]),
    ("bigint", "integer", [0, -(2**63), 2**63 - 1]),
    ("double precision", "number", [0.1, -1e300, 5.0]),
    ("decimal(12,6)", "decimal", [Decimal(5), Decimal("0.004275")]),
    ("boolean", "boolean", [True, False]),
    ("date", "date", [date(2026, 5, 4)]),
    ("time(6)", "time", [time(0, 0), time(23, 59, 1, 5)]),
    ("json", "json", [{"a": [1, None, 'é"\n']}, [], "text", 7, False, {"n": Decimal("0.12345678901234567890123")}]),
]
OWN = {
    "sqlite": [
        ("datetime", "datetime", [NOON]),
        ("blob", "binary", [b"\0\xff"]),
        ("uuid", "string", ["12", "a-b"]),
        ("decimal text", "decimal", [Decimal("12345678901234567890.10"), Decimal(100)]),
    ],
    "postgresql": [
        ("timestamp", "datetime", [NOON]),
        ("timestamptz", "datetime", [NOON]),
        ("bytea", "binary", [b"\0\xff"]),
        ("real", "number", [0.1, 1234567.0, float("inf")]),
        ("char(5)", "string", ["ab"]),
        ("money", "decimal", [Decimal("1.50")]),
        ("uuid", "string", ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
        ("inet", "string", ["10.0.0.0/8"]),
        ("text[]", "json", [["a,b", None, 'q"\\', "NULL"], []]),
        ("int[]", "json", [[[1, 2], [3, 4]]]),
        ("jsonb", "json", [{"b": 1}]),
    ],
    "mariadb": [
        ("datetime(6)", "datetime", [NOON]),
        ("timestamp(6) null", "datetime", [NOON]),
        ("blob", "binary", [b"\0\xff"]),
        ("float", "number", [0.1, 1234567.0]),
        ("bit(1)", "boolean", [True, False]),
        ("enum('a','it''s')", "string", ["it's"]),
        ("uuid", "string", ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
        ("bigint unsigned", "integer", [2**64 - 1]),
    ],
}


def typed(values):
    return [(type(value), value) for value in values]


def test_every_type_survives_create_update_find_and_read(database, db):
    for n, (declared, kind, given_) in enumerate(COMMON + OWN[database.dialect]):
        database.sql(f"create table t{n} (id {database.serial}, v {declared})")
        table, values = db.table(f"t{n}"), [*given_, None]
        assert table.resource.fields["v"].type == kind
        ids = table.create(["v"], list(zip(values)))
        assert typed(v for v, _ in sorted(table.get(ids, ["v"]), key=lambda row: row[1])) == typed(values), declared
        values.reverse()
        table.update(["v"], ids, list(zip(values)))
        assert typed(row[1] for batch in db.read(ReadRequest(f"t{n}")) for row in batch.rows) == typed(values), declared
        if kind != "json":
            assert (values[-1], ids[-1]) in table.find(["v"], [(values[-1],)], ["v"]), declared


def test_any_text_survives(database, db):
    database.sql(f"create table t (id {database.serial}, a text, b text)")
    table = db.table("t")
    text = st.text(st.sampled_from("\\\"'\n\r\t\b,.{}[]%nulNé😀\x1f\u2028 "), max_size=8)

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.tuples(text, text | st.none()), min_size=1, max_size=5))
    def check(rows):
        ids = table.create(["a", "b"], rows)
        expected = {(*row, id_) for row, id_ in zip(rows, ids, strict=True)}
        assert expected <= set(table.find(["a"], [row[:1] for row in rows], ["a", "b"]))
        table.update(["b", "a"], ids, rows)
        assert set(table.get(ids, ["b", "a"])) == expected

    check()


def test_leading_zeros_make_another_key(database, db):
    database.sql(f"create table t (id {database.serial}, code varchar(20))")
    table = db.table("t")
    table.create(["code"], [("00420",), ("420",)])
    assert table.find(["code"], [("00420",)], ["code"]) == [("00420", 1)]


@SQLITE
def test_sqlite_dates_in_other_spellings_are_equal(database, db):
    database.sql("create table t (id integer primary key, day date, at timestamp, ok boolean)")
    database.sql("insert into t values (1, '2026-07-01 00:00:00', '2026-07-01T12:00:00.250+02:00', 'TRUE')")
    database.sql("insert into t values (2, 'soon', 17, 'maybe')")
    table, fields = db.table("t"), ["day", "at", "ok"]
    first = (date(2026, 7, 1), NOON, True)
    assert table.get([1, 2], fields) == [(*first, 1), ("soon", 17, "maybe", 2)]
    assert table.find(fields, [first], []) == [(1,)]


@SQLITE
@pytest.mark.parametrize(
    ("declared", "value"), [("decimal", Decimal("0.12345678901234567891")), ("string", "00420"), ("integer", 2**63)]
)
def test_sqlite_refuses_what_it_would_change(database, db, declared, value):
    database.sql(f"create table t (id integer primary key, v {declared})")
    with pytest.raises(RecordError, match="SQLite"):
        db.table("t").create(["v"], [(value,)])
    assert database.sql("select * from t") == []


@POSTGRESQL
def test_postgresql_ignores_the_servers_zone_and_reads_infinity(database, db):
    database.sql(f"alter database {database.name} set timezone = 'Europe/Berlin'")
    database.sql("create table t (id serial primary key, naive timestamp, day date)")
    table = db.table("t")
    table.create(["naive", "day"], [(NOON, "infinity")])
    assert database.sql("select naive from t") == [(NOON.replace(tzinfo=None),)]
    assert table.get([1], ["naive", "day"]) == [(NOON, "infinity", 1)]
    assert db.execute("select naive, day from t", [{}]) == [[{"naive": NOON, "day": "infinity"}]]


@POSTGRESQL
def test_postgresql_gives_every_digit_and_the_dates_that_python_lacks(database, db):
    database.sql(f"alter database {database.name} set extra_float_digits = 0")
    database.sql(f"alter database {database.name} set bytea_output = 'escape'")
    database.sql("create table t (id int primary key, n float8, day date, data bytea)")
    database.sql("insert into t values (1, 0.1::float8 + 0.2::float8, '20000-01-02', '\\x00ff5c')")
    expected = {"id": 1, "n": 0.1 + 0.2, "day": "20000-01-02", "data": b"\0\xff\\"}
    assert db.table("t").get([1], list(expected)) == [(*expected.values(), 1)]
    assert db.execute("select * from t", [{}]) == [[expected]]


@MARIADB
def test_mariadb_hands_over_what_does_not_parse(database, db):
    database.sql("create table t (id int primary key, day date, span time, flag boolean)")
    database.sql("insert into t values (1, '0000-00-00', :span, 2)", span="-30:15:00")
    assert db.table("t").get([1], ["day", "span", "flag"]) == [("0000-00-00", "-30:15:00", 2, 1)]
