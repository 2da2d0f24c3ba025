"""URLs, logins, plans, and servers that go away."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from fieldwright.connectors.sql.address import Address
from fieldwright.ports import ReadRequest
from fieldwright.records.errors import Abort, InDoubt, NoSuchResource, RecordError, SetupError, Unreachable

servers = pytest.mark.parametrize("database", ["postgresql", "mariadb"], indirect=True)


@pytest.fixture
def table(database, db):
    database.sql(f"create table t (id {database.serial}, n int)")
    return db.table("t")


def test_identity_has_no_credentials_driver_or_folder(open_sql, tmp_path, monkeypatch):
    monkeypatch.delenv("PGPORT", raising=False)
    for url, identity in {
        "postgres://me:p%40ss#1@DB.example/erp?sslmode=require": "postgresql://db.example:5432/erp",
        "postgresql+psycopg2://you@db.example:5432/erp": "postgresql://db.example:5432/erp",
        "mysql+pymysql://me:x@db.example/erp": "mariadb://db.example:3306/erp",
        "postgresql://db.example:5432/erp?user=me@corp": "postgresql://db.example:5432/erp",
        "sqlite:///./data/a.db": "sqlite:///data/a.db",
        f"sqlite:///{tmp_path}/data/a.db": "sqlite:///data/a.db",
    }.items():
        assert open_sql(url).identity == identity


@pytest.mark.parametrize("password", ["p@ss/w#r?d:1", "p%40ss"])
def test_the_password_is_a_secret(open_sql, password):
    url = f"postgresql://me:{password}@db.example/erp"
    assert open_sql(url).host.secrets.mask(url) == "postgresql://me:***@db.example/erp"
    assert Address.parse(url).password == password.replace("%40", "@")


def test_an_unknown_url_is_not_repeated(open_sql):
    with pytest.raises(SetupError, match="sqlite:///") as error:
        open_sql("oracle://me:hunter2@db.example/erp")
    assert "hunter2" not in str(error.value)


def test_no_driver_is_imported_before_it_is_needed():
    code = (
        "import sys, fieldwright.connectors.sql.connector; print({'psycopg', 'pymysql', 'sqlalchemy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_missing_driver_names_the_extra(open_sql, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    monkeypatch.delitem(sys.modules, "fieldwright.connectors.sql.mariadb.session", raising=False)
    with pytest.raises(Abort, match=r"pip install .*\[mariadb\]"):
        open_sql("mysql://db.example/erp").table("t")


def test_only_a_write_creates_the_sqlite_file(open_sql, tmp_path):
    plan = open_sql("sqlite:///new.db", planning=True)
    with pytest.raises(NoSuchResource, match=r"new\.db"):
        plan.table("t")
    design = plan.design_table("t", [{"a": 1}], ["a"])
    assert list(tmp_path.iterdir()) == []
    open_sql("sqlite:///new.db").create_table(design, ["a"])
    assert plan.table("t").find(["a"], [(1,)], []) == []
    with pytest.raises(Abort, match="a plan does not write"):
        plan.table("t").create(["a"], [(1,)])


@servers
def test_a_refused_login_aborts(database, open_sql):
    for url in (database.url.replace(database.server.password, "wrong"), f"{database.url}_nope"):
        with pytest.raises(Abort, match="refused the login") as error:
            open_sql(url).table("t")
        assert not isinstance(error.value, Unreachable)


@servers
def test_a_server_that_goes_down_is_unreachable_until_it_is_back(database, db, table):
    table.create(["n"], [(1,)] * 5000)
    sink = db.sink("t", "replace")
    sink.write([{"n": 7}])
    database.server.stop()
    for call in (
        lambda: table.create(["n"], [(2,)]),
        lambda: table.get([1], []),
        lambda: sink.write([{"n": 0}]),
        lambda: list(db.read(ReadRequest("t"))),
    ):
        with pytest.raises(Unreachable) as error:
            call()
        assert not isinstance(error.value, InDoubt)
    database.server.start()
    assert table.get([1], ["n"]) == [(1, 1)]
    sink.write([{"n": 8}])
    sink.commit()
    assert database.sql("select n from t order by n") == [(7,), (8,)]


@servers
def test_a_connection_lost_at_the_commit_is_in_doubt(database, db, table, monkeypatch):
    session = db._database.session
    commit = session.commit

    def stop_then_commit(writing):
        database.server.stop()
        commit(writing)

    monkeypatch.setattr(session, "commit", stop_then_commit)
    with pytest.raises(InDoubt):
        table.create(["n"], [(1,)])


def test_a_locked_or_full_sqlite_file(sqlite, open_sql, monkeypatch):
    monkeypatch.setattr("fieldwright.connectors.sql.sqlite.session.LOCK_WAIT", 0)
    sqlite.sql("create table t (id integer primary key, a text)")
    db = open_sql(sqlite.url)
    with closing(sqlite3.connect(sqlite.url.removeprefix("sqlite:///"))) as other:
        other.execute("begin immediate")
        with pytest.raises(Unreachable, match="locked"):
            db.table("t").create(["a"], [("x",)])
    db.execute("pragma max_page_count = 3", [{}])
    with pytest.raises(Abort, match="full") as error:
        db.table("t").create(["a"], [("x" * 20_000,)])
    assert not isinstance(error.value, Unreachable)
    assert db.table("t").create(["a"], [("x",)]) == [1]


def test_a_table_without_transactions_is_not_written(mariadb, open_sql):
    mariadb.sql("create table t (n int) engine = MyISAM")
    with pytest.raises(Abort, match="InnoDB"):
        open_sql(mariadb.url).sink("t", "append").write([{"n": 1}])


def test_a_user_with_few_rights(postgresql, open_sql):
    role, server = f"{postgresql.name}_clerk", postgresql.server
    postgresql.sql(f"create role {role} login password '{server.password}'")
    postgresql.sql("create table t (id int generated by default as identity primary key, n int)")
    postgresql.sql(f"grant select, insert on t to {role}")
    table = open_sql(postgresql.url.replace(server.user, role)).table("t")
    assert table.create(["n"], [(5,), (6,)]) == [1, 2]
    with pytest.raises(Abort, match="permission denied"):
        table.delete([1])
    postgresql.sql("alter table t enable row level security; create policy small on t using (n < 10)")
    table = open_sql(postgresql.url.replace(server.user, role)).table("t")
    with pytest.raises(RecordError, match="row-level security"):
        table.create(["n"], [(70,)])
