"""Cases for the steps that the other workloads leave out, and for the ways in which any step can be set."""

from benchmarks import invented
from benchmarks.workloads.w4.api import Api
from benchmarks.workloads.wide.material import MAP, OUT, RULES, TABLE
from tests.support.project import lookup, read, step

CUSTOMERS = read("customers")


def reshaping(case):
    count = case.customers(100_000)
    for label, middle in {
        "`code`": step("code", code="record.Email = record.Email.upper()"),
        "`code` for the whole batch": step("code", code="sorted(data, key=lambda one: one.City)", per="batch"),
        "`transform`": step("transform", expression='$merge([$, {"name": FirstName & " " & $uppercase(LastName)}])'),
        "`map` with `if`": step("map", {"if": "record.Status == 'A'"}, fields=RULES),
        "`map` in batches of 10": step("map", {"batch_size": 10}, fields=RULES),
        "`map` with `on_error: continue` for every record": step(
            "map", {"on_error": {"then": "continue"}}, fields={"n": {"from": "City", "type": "integer"}}
        ),
    }.items():
        case.pipeline(CUSTOMERS, middle, OUT)
        case.run(label, count, written=count)
    case.pipeline(CUSTOMERS, step("group", by="Country", into="customers"), OUT)
    case.run("`group` into 12 huge groups", count, read=count)
    case.pipeline(CUSTOMERS, MAP)
    case.expect(case.command("print the records", count, "run", "pipeline.yaml").count(b"\n"), count)


def lookups(case):
    count = case.customers(100_000)
    case.give("known.csv", invented.customers_csv(count, 0))
    found = lookup("CustomerNo", "known", "CustomerNo", "csv", **{"return": "Email"})
    case.pipeline(CUSTOMERS, step("map", fields={"email": found}), OUT)
    case.run("look up distinct values in a file", count, written=count)
    for kind in ("SQLite", "PostgreSQL"):
        case.database(kind, TABLE, "create table notes (id {serial}, ref text unique, customer integer)")
        made = step(
            "map",
            fields={"ref": "CustomerNo", "customer": lookup("CustomerNo", "customers", "ref", if_missing="create")},
        )
        case.pipeline(CUSTOMERS, made, step("sync_record", connector="db", resource="notes", key="ref"))
        case.run(f"{kind}: create a record for each lookup", count, created=count)
        case.pipeline(CUSTOMERS, step("map", fields={"id": lookup("CustomerNo", "customers", "ref")}), OUT)
        case.run(f"{kind}: look up distinct values", count, written=count)


def containing(case):
    count = case.customers(10_000)
    for kind in ("SQLite", "PostgreSQL"):
        case.database(kind, TABLE)
        case.pipeline(CUSTOMERS, MAP, step("write", connector="db", resource="customers"))
        case.prepare("run")
        case.pipeline(
            CUSTOMERS, step("map", fields={"id": lookup("CustomerNo", "customers", "ref", operator="ilike")}), OUT
        )
        case.run(f"{kind}: look up distinct values with `ilike`", count, written=count)


def transform_map(case):
    count = case.customers(50_000)
    case.database("SQLite", TABLE)
    pairs = {"CustomerNo": "ref", "LastName": "name", "Email": "email", "City": "city"}
    rows = [{"source_path": path, "target_field": name, "coalesce": name == "ref"} for path, name in pairs.items()]
    config = {"connector": "db", "target": "customers", "allow_insert": True, "allow_update": True, "field_map": rows}
    case.pipeline(CUSTOMERS, step("transform_map", **config))
    case.run("`transform_map`", count, created=count)
    count = case.customers(10_000)
    case.database("SQLite", TABLE)
    case.pipeline(CUSTOMERS, step("transform_map", **config, on_before="x = 1", on_after="x = 2"))
    case.run("`transform_map` with scripts", count, created=count)


def statements(case):
    count = case.customers(20_000)
    for kind in ("SQLite", "PostgreSQL"):
        case.database(kind, TABLE)
        insert = "insert into customers (ref, name) values (:CustomerNo, :LastName)"
        case.pipeline(CUSTOMERS, step("sql", connector="db", statement=insert), OUT)
        case.run(f"{kind}: an `sql` insert for each record", count, written=count)
        select = "select name from customers where ref = :CustomerNo"
        case.pipeline(CUSTOMERS, step("sql", connector="db", statement=select), OUT)
        case.run(f"{kind}: an `sql` query for each record", count, written=count)


def requests(case):
    count, api = case.customers(5000), case.enter_context(Api())
    api.stock([{"found": True}])
    case.connectors["api"] = {"type": "http", "url": api.url}
    case.pipeline(CUSTOMERS, step("http", connector="api", path="/customers/{record.CustomerNo}", into="answer"), OUT)
    case.run("an `http` GET for each record", count, written=count)
