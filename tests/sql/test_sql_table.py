"""Finding, creating, updating and deleting flat records."""

import random
from datetime import date

import pytest

from fieldwright.records.errors import Abort, PartlyWritten, RecordError


@pytest.fixture
def table(database, db):
    database.sql(
        f"create table item (id {database.serial}, code varchar(30) unique, name varchar(30) not null default 'none',"
        " qty smallint check (qty >= 0))"
    )
    return db.table("item")


def test_ids_come_back_in_order_for_many_rows(database, table):
    codes = [(f"c{n}",) for n in range(17_000)]
    ids = table.create(["code"], codes)
    assert database.sql("select code, id from item order by id") == [(*c, i) for c, i in zip(codes, ids, strict=True)]
    assert sorted(table.find(["code"], codes + codes[:5], [])) == list(zip(ids))
    table.update(["qty"], ids[:300], [(n,) for n in range(300)])
    assert database.sql("select qty from item order by id limit 301") == [*zip(range(300)), (None,)]
    table.delete(ids)
    assert table.get(ids, ["code"]) == []


def test_a_record_of_defaults_and_empty_calls(table):
    assert table.create([], [(), ()]) == [1, 2]
    assert table.get([2], ["name"]) == [("none", 2)]
    assert table.create(["code"], []) == table.get([], ["code"]) == []
    table.update(["code"], [], [])
    table.delete([])


def test_given_ids_are_kept_and_never_drawn_again(table):
    assert table.create(["id", "code"], [(1, "a"), (None, "b"), (7, "c")]) == [1, 2, 7]
    table.delete([1])
    assert table.create(["code", "id"], [("a", 1)]) == [1]
    with pytest.raises(RecordError):
        table.create(["id", "qty"], [(2_000_000_000, -1)])
    assert table.create(["code"], [("d",)]) == [8]


@pytest.mark.parametrize(("field", "bad"), [("code", "a"), ("name", None), ("qty", -1)])
def test_a_refused_row_is_left_out_and_names_its_field(table, field, bad):
    one, other = {"code": "yz", "name": "yz", "qty": (1, 2)}[field]
    ids = table.create(["code"], [("a",), ("b",), ("c",)])
    before = table.get(ids[1:2], [field])
    made, refusal = outcomes(table.create, [field], [(one,), (bad,)])
    assert refusal.field == field and "\n" not in refusal.message
    refusal, _ = outcomes(table.update, [field], ids[1:], [(bad,), (other,)])
    assert refusal.field == field
    assert sorted(table.get([*ids[1:], made], [field]), key=lambda row: row[1]) == [*before, (other, 3), (one, made)]


def outcomes(write, *arguments):
    with pytest.raises(PartlyWritten) as partly:
        write(*arguments)
    return partly.value.outcomes


@pytest.mark.parametrize("seed", range(3))
def test_many_refused_rows_leave_the_others_their_own_ids(database, table, seed):
    chance = random.Random(seed)
    rows = [(f"c{n}", chance.choice(["a", "two\nlines"]), chance.choice([-1, 1, 2, 3, 4])) for n in range(80)]
    found = outcomes(table.create, ["code", "name", "qty"], rows)
    assert [isinstance(one, RecordError) for one in found] == [row[2] < 0 for row in rows]
    stored = [(id_, *row) for id_, row in zip(found, rows, strict=True) if row[2] > 0]
    assert database.sql("select id, code, name, qty from item order by id") == stored


@pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
def test_a_refusal_that_ends_the_transaction_stores_nothing(database, db):
    database.sql("create table t (id int primary key, up int references t deferrable initially deferred)")
    bad = [(2, 9)]
    if database.dialect == "sqlite":
        database.sql("create trigger g before insert on t begin select raise(rollback, 'no') where new.id = 3; end")
        bad.append((3, 1))
    for row in bad:
        with pytest.raises(RecordError):
            db.table("t").create(["id", "up"], [(1, None), row, (4, 1)])
    assert database.sql("select * from t") == []


@pytest.mark.parametrize("database", ["postgresql", "mariadb"], indirect=True)
@pytest.mark.parametrize(("field", "bad"), [("code", "x" * 31), ("qty", 70_000), ("code", "\ud83d")])
def test_nothing_is_cut_to_fit(table, field, bad):
    [id_] = table.create(["code"], [("a",)])
    with pytest.raises(RecordError):
        table.create([field], [(bad,)])
    with pytest.raises(RecordError):
        table.update([field], [id_], [(bad,)])


def test_a_value_that_the_column_cannot_hold_matches_nothing(table):
    table.create(["code", "qty"], [("a", 1)])
    assert table.find(["qty"], [(2**70,), (1,)], ["code"]) == [("a", 1)]
    assert table.find(["code"], [("a",), ("x\0",), ("\ud83d",)], ["code"]) == [("a", 1)]


def test_updating_a_deleted_record_fails(table):
    with pytest.raises(RecordError, match="gone"):
        table.update(["code"], [5], [("a",)])


def test_a_composite_key_is_a_tuple(database, db):
    database.sql("create table rate (code varchar(3), day date, rate int, primary key (code, day))")
    table, ids = db.table("rate"), [("EUR", date(2026, 1, 1)), ("EUR", date(2026, 1, 2))]
    assert table.create(["rate", "day", "code"], [(1, day, code) for code, day in ids]) == ids
    table.update(["rate"], ids, [(2,), (3,)])
    table.delete(ids[:1])
    assert table.get(ids, ["rate"]) == [(3, ids[1])]
    with pytest.raises(RecordError, match="day may not be null"):
        table.create(["code"], [("NOK",)])


def test_without_a_primary_key_the_key_is_the_id(database, db):
    database.sql("create table t (code varchar(9), n int)")
    table = db.table("t", ["CODE"])
    assert table.create(["code", "n"], [("a", 1), ("b", 1), ("b", 1)]) == ["a", "b", "b"]
    assert table.find(["code"], [("b",)], ["n"]) == [(1, "b"), (1, "b")]
    table.update(["n"], ["a"], [(2,)])
    twice, gone = outcomes(table.update, ["n"], ["b", "gone"], [(3,), (3,)])
    assert "several records" in twice.message and "is gone" in gone.message
    with pytest.raises(RecordError, match="several records"):
        table.delete(["b"])
    assert database.sql("select * from t order by code") == [("a", 2), ("b", 1), ("b", 1)]
    assert db.table("t").find(["n"], [(2,)], ["code"]) == [("a", None)]
    with pytest.raises(Abort, match="Give the step a key"):
        db.table("t").get(["a"], ["n"])


def test_like_is_literal_and_ilike_ignores_case(table):
    table.create(["name"], [("Ærø 50% off",), ("ærø 500",), ("a_b\\",), ("axb",), ("aero",)])

    def found(operator, *texts):
        return sorted(id_ for (id_,) in table.find(["name"], list(zip(texts)), [], operator))

    assert found("like", "0%", "_b\\") == [1, 3]
    assert found("like", "ærø") == [2]
    assert found("ilike", "ÆRØ", "AXB") == [1, 2, 4]
    assert found("ilike", "áxb") == []


def test_a_trigger_that_refuses_or_drops_a_row(database, db):
    database.sql(f"create table t (id {database.serial}, n int)")
    for statement in {
        "sqlite": [
            "create trigger g before insert on t begin select raise(abort, 'too many') where new.n > 9;"
            " select raise(ignore) where new.n = 0; end"
        ],
        "mariadb": [
            "create trigger g before insert on t for each row if new.n > 9 then"
            " signal sqlstate '45000' set message_text = 'too many', mysql_errno = 30001; end if"
        ],
        "postgresql": [
            "create function f() returns trigger language plpgsql as"
            " $$ begin if new.n > 9 then raise 'too many'; end if;"
            " if new.n = 0 then return null; end if; return new; end $$",
            "create trigger g before insert on t for each row execute function f()",
        ],
    }[database.dialect]:
        database.sql(statement)
    table = db.table("t")
    assert table.create(["n"], [(1,), (2,)]) == [1, 2]
    assert "too many" in outcomes(table.create, ["n"], [(3,), (10,)])[1].message
    if database.dialect != "mariadb":
        assert "dropped" in outcomes(table.create, ["n"], [(3,), (0,)])[1].message
    assert database.sql("select n from t order by n") == [(1,), (2,), (3,)] + [(3,)] * (database.dialect != "mariadb")


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_tables_own_on_conflict_deletes_nothing(database, db):
    database.sql("create table t (id integer primary key, code text unique on conflict replace)")
    db.table("t").create(["code"], [("a",)])
    with pytest.raises(RecordError):
        db.table("t").create(["code"], [("a",)])


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_an_unindexed_key_is_not_scanned_again_yet_sees_every_writer(database, db):
    database.sql("create table t (id integer primary key, code text collate nocase)")
    table = db.table("t")
    table.create(["code"], [(f"c{n}",) for n in range(5000)])

    def find(code):
        steps = []
        db._database.session.connection.set_progress_handler(lambda: steps.append(1), 100)
        return table.find(["code"], [(code,)], []), len(steps)

    efforts = [find("C7")[1] for _ in range(6)]
    assert efforts[-1] * 20 < efforts[0]
    table.create(["code"], [("own",)])
    table.update(["code"], [1], [("renamed",)])
    assert [find(code)[0] for code in ("own", "renamed", "c0")] == [[(5001,)], [(1,)], []]
    database.sql("insert into t (code) values ('theirs')")
    assert [find("theirs")[0] for _ in range(6)] == [[(5002,)]] * 6
    assert database.sql("select name from sqlite_master") == [("t",)]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_refused_write_brings_no_outdated_index_back(database, db):
    database.sql("create table t (code text, n int check (n > 0))")
    table = db.table("t", ["code"])
    table.create(["code", "n"], [("a", 1)])
    assert [table.find(["code"], [("a",)], []) for _ in range(6)] == [[("a",)]] * 6
    database.sql("insert into t values ('theirs', 1)")
    with pytest.raises(RecordError):
        table.update(["n"], ["a"], [(0,)])
    assert [table.find(["code"], [("theirs",)], []) for _ in range(6)] == [[("theirs",)]] * 6


@pytest.mark.parametrize("database", ["postgresql", "mariadb"], indirect=True)
def test_many_scans_of_a_server_suggest_an_index_once(db, table):
    for _ in range(60):
        table.find(["code"], [("a",)], [])
        table.find(["name"], [("a",)], [])
    assert db.host.logged == [("warning", "item is scanned for every batch. An index on name saves that.")]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("indexed", ["firm, n", "firm", "other"])
def test_a_key_whose_first_column_repeats_is_found_directly(database, db, indexed):
    database.sql("create table t (firm text collate nocase, n integer, other)")
    database.sql(f"create index i on t ({indexed})")
    table, steps = db.table("t", ["firm", "n"]), []
    table.create(["firm", "n"], [("a", n) for n in range(5000)])
    db._database.session.connection.set_progress_handler(lambda: steps.append(1), 1000)
    assert table.get([("a", -n) for n in range(1, 1000)], []) == []
    assert len(steps) < 200
    for _ in range(5):
        steps.clear()
        assert table.get([("a", 7), ("A", 7), ("a", 8), ("b", 9)], []) == [(("a", 7),), (("a", 8),)]
    assert len(steps) < 3
    table.update(["other"], [("a", 7), ("a", 8)], [(1,), (2,)])
    table.delete([("a", 7)])
    assert database.sql("select n, other from t where other") == [(8, 2)]
