"""Cases for syncs into each database."""

from benchmarks.workloads.group.workload import lines_csv
from benchmarks.workloads.wide import material
from benchmarks.workloads.wide.case import DATABASES
from benchmarks.workloads.wide.material import COLUMNS, MAP, OUT, TABLE, WIDTH
from tests.support.project import key, lookup, mapping, read, step, sync

CUSTOMERS, SYNC = read("customers"), sync("customers")
ORDERS = (
    "create table orders (id {serial}, order_no text unique, customer text)",
    "create table lines (id {serial}, order_id integer references orders, line integer, sku text, price numeric)",
    "create index of_order on lines (order_id)",  # or the server would scan the lines for each order that is deleted
)
LINES = {"from": "lines", "items": {"line": key("line"), "sku": "sku", "price": "price"}, "unlink": True}
SYNC_ORDERS = (
    read("lines"),
    step("group", by="order_no", into="lines", header="customer"),
    mapping(order_no=key("order_no"), customer="customer", lines=LINES),
    sync("orders"),
)


def databases(case):
    for kind in DATABASES:
        count = case.customers(100_000)
        case.database(kind, TABLE)
        case.pipeline(CUSTOMERS, MAP, SYNC)
        case.run(f"{kind}: create", count, created=count)
        case.customers(100_000, edit_every=1)
        case.run(f"{kind}: update every record", count, updated=count)
        case.pipeline(read("customers", "db"), OUT)
        case.run(f"{kind}: `read`", count, written=count)
        case.pipeline(CUSTOMERS, MAP, step("write", connector="db", resource="customers", mode="replace"))
        case.run(f"{kind}: `write`", count, written=count)


def no_index(case):
    for kind in DATABASES:
        count = case.customers(200_000)
        case.database(kind, TABLE.replace(" unique", ""))
        case.pipeline(CUSTOMERS, MAP, SYNC)
        case.run(f"{kind}: create by a key with no index", count, created=count)
        case.customers(200_000, edit_every=100)
        case.run(f"{kind}: update 1% by it", count, updated=-(-count // 100))


def failing(case):
    case.give("customers.csv", material.flawed_csv(count := case.scaled(50_000) // 20 * 20))
    for kind in DATABASES:
        check = "constraint plus check (credit_limit >= 0)"
        database = case.database(kind, f"create table customers (ref varchar(20) primary key, {COLUMNS}, {check})")
        case.pipeline(CUSTOMERS, MAP, SYNC, name=kind)
        case.run(f"{kind}: 5% fail in the mapping, 5% are refused", count, failed=count // 10)
    database.sql("alter table customers drop constraint plus")
    case.run("`retry` them", count // 10, "retry", created=count // 20, failed=count // 20)


def wide_table(case):
    case.give("wide.csv", material.wide_csv(count := case.scaled(10_000)))
    kinds = ("text", "integer", "numeric(8, 2)", "text")
    columns = ", ".join(f"c{c} {kinds[c % 4]}" for c in range(1, WIDTH))
    for kind in ("SQLite", "PostgreSQL"):
        case.database(kind, f"create table wide (ref text primary key, {columns})")
        case.pipeline(read("wide"), sync("wide", key="ref"))
        case.run(f"{kind}: create {WIDTH} columns", count, created=count)
        case.run(f"{kind}: find them unchanged", count, unchanged=count)


def children(case):
    case.give("lines.csv", lines_csv(count := case.scaled(50_000) // 5 * 5))
    case.database("PostgreSQL", *ORDERS)
    case.pipeline(*SYNC_ORDERS)
    case.run("`plan` orders with their lines", count, "plan", created=count // 5)
    case.run("create those", count, created=count // 5)
    case.run("find those unchanged", count, unchanged=count // 5)
    case.run("`undo` them", count, "undo", "--yes", deleted=count // 5)


def sync_options(case):
    count = case.customers(50_000)
    for label, settings in {
        "`limits`": {"limits": {"failed": 0}},
        "`on_duplicate: last`": {"on_duplicate": "last"},
        "`source_id`": {"source_id": "record.ref"},
        "alternative keys": {"key": [["ref"], ["email", "name"]]},
        "`create_table`": {"create_table": True},
        "`prune`": {"prune": "delete"},
    }.items():
        case.database("SQLite", *[] if "create_table" in settings else [TABLE])
        case.pipeline(CUSTOMERS, MAP, sync("customers", **settings))
        case.run(f"sync with {label}", count, created=count)
    left = case.customers(40_000)
    case.run("prune a fifth", count, deleted=count - left)


def huge_record(case):
    count = case.scaled(20_000)
    case.database("SQLite", *ORDERS)
    for label, price, verdict in (("create", 1, "created"), ("update", 2, "updated")):
        lines = "".join(f"SO1,Birch,{n},P{n},{price}\n" for n in range(count))
        (case.folder / "lines.csv").write_text(f"order_no,customer,line,sku,price\n{lines}")
        case.pipeline(*SYNC_ORDERS)
        case.run(f"`plan` to {label} one order with as many lines", count, "plan", **{verdict: 1})
        case.run(f"{label} it", count, **{verdict: 1})
    case.run("`undo` the update", count, "undo", "--yes", updated=1)


def hierarchy(case):
    """Each row's parent stands further down the file."""
    for label, count, parent in (("a tree", 20_000, lambda n: n // 5), ("a chain", 1000, lambda n: n - 1)):
        count = case.scaled(count)
        case.database("SQLite", "create table parts (id {serial}, no text unique, parent_id integer references parts)")
        rows = "".join(f"{n},{parent(n) if n else ''}\n" for n in reversed(range(count)))
        (case.folder / "parts.csv").write_text(f"no,parent\n{rows}")
        case.pipeline(read("parts"), mapping(no=key("no"), parent_id=lookup("parent", "parts", "no")), sync("parts"))
        case.run(f"`plan` {label} whose parents come last", count, "plan", created=count)
        case.run(f"create {label} so", count, created=count)


def repeats(case):
    count = case.customers(100_000)
    case.database("SQLite", TABLE)
    case.pipeline(CUSTOMERS, mapping(ref=key("Country"), name="LastName"), sync("customers", on_duplicate="first"))
    case.run("12 keys, repeated throughout", count, read=count)
