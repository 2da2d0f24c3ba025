"""Cases for the commands and the Python API."""

import contextlib
import sqlite3

from benchmarks.workloads.wide.material import MAP, OUT, TABLE
from tests.support.project import read, step, sync

CUSTOMERS, SYNC = read("customers"), sync("customers")


def million(case):
    count = case.customers(1_000_000)
    database = case.database("PostgreSQL", TABLE)
    case.pipeline(CUSTOMERS, MAP, SYNC)
    case.run("`plan --out`", count, "plan", "--out", "saved.plan", created=count)
    case.run("`run --plan`", count, "run", "--plan", "saved.plan", created=count)
    case.run("`undo`", count, "undo", "--yes", deleted=count)
    case.expect(database.sql("select count(*) from customers"), [(0,)])


def reports(case):
    count = case.customers(20_000)
    case.database("SQLite", TABLE)
    case.pipeline(CUSTOMERS, MAP, SYNC)
    case.run("`plan --report`", count, "plan", "--report", "plan.xlsx", created=count)
    count = case.customers(100_000)
    batch = case.run("`extract`", count, "extract", read=count)["batch"]
    run = case.run("`run --batch`", count, "run", "--batch", batch, created=count)["run"]
    case.command("`runs --run --changes`", count, "runs", "pipeline.yaml", "--run", run, "--changes", "changes.jsonl")
    case.expect((case.folder / "changes.jsonl").read_bytes().count(b"\n"), count)
    case.customers(100_000, edit_every=1)
    case.prepare("run")
    case.run("`undo` of updates", count, "undo", "--yes", updated=count)


def history(case):
    """One real run that changed nothing is copied in the store: making them all would take minutes."""
    runs, count = case.scaled(10_000), case.customers(0)
    case.database("SQLite", TABLE)
    case.pipeline(CUSTOMERS, MAP, SYNC)
    case.prepare("run")
    case.prepare("run")
    (store,) = (case.folder / ".fieldwright").glob("*.db")
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        same = "scope, kind, status, started, finished, report"
        copy = f"insert into fw_run (id, {same}) select id || ?, {same} from fw_run where number = 2"
        database.executemany(copy, zip(range(runs)))
    case.run("`run` after as many runs", runs, unchanged=count)
    listed = case.command("`runs` lists them all", runs, "runs", "pipeline.yaml", "--limit", str(runs), "--json")
    case.expect(listed.count(b'"kind"'), runs)
    case.run("`undo` finds the first", runs, "undo", "--yes", deleted=count)


def authoring(case):
    count = case.customers(100_000)
    printed = case.command("`infer`", count, "infer", "customers.csv", "--limit", str(count))
    case.expect(b"CreditLimit" in printed, True)
    count = case.scaled(1000)
    rules = {f"f{n}": {"code": f"record.City[:{n}]"} if n % 2 else "Email" for n in range(count)}
    case.pipeline(CUSTOMERS, step("map", fields=rules), OUT)
    case.command("`check` as many rules", count, "check", "pipeline.yaml")
    tests = [{"name": f"case {n}", "input": [{"City": f"c{n}"}], "expect": [{"city": f"c{n}"}]} for n in range(count)]
    case.pipeline(CUSTOMERS, step("map", fields={"city": "City"}), OUT, tests=tests)
    case.command("`test` as many cases", count, "test", "pipeline.yaml")


def python_api(case):
    count = case.customers(100_000)
    case.database("SQLite", TABLE)
    case.pipeline(CUSTOMERS, MAP, SYNC)
    case.api("Python: `run()`", count, "run", count)
    case.pipeline(MAP)
    case.api("Python: `run(input=records)`", count, "run_on_input", count)
    case.api("Python: `Mapper.map` for each record", count, "map_each", count)
    count = case.customers(200)
    case.database("SQLite", TABLE)
    case.pipeline(MAP, SYNC)
    case.api("Python: a `run()` for each record", count, "run_for_each", count)
