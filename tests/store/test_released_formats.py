"""What earlier releases stored opens whole.

`format_1/` is what 0.1.0 left after an extract and a run of its pipeline, and a plan with one more row.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from support.project import counts

from fieldwright.engine.host import Host
from fieldwright.store import database
from fieldwright.store.migrations import MIGRATIONS

RELEASED = Path(__file__).parent / "format_1"
NUMBERED = ("fw_run", "fw_failure", "fw_journal", "fw_space")


@pytest.fixture(params=["sqlite", "postgresql"])
def upgraded(request, project, monkeypatch):
    for name in ("pipeline.yaml", "in.csv"):
        shutil.copy(RELEASED / name, project.folder)
    store = request.getfixturevalue("postgresql").url if request.param == "postgresql" else ""
    project.file(".env", f"FIELDWRIGHT_KEY=the key of the tests\nFIELDWRIGHT_STORE={store}\n")
    project.sql("CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, credit NUMERIC, kind TEXT)")
    project.sql("INSERT INTO customer VALUES (1, 'Birch', 10.5, 'active'), (2, 'Elm', 20, 'active')")
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", MIGRATIONS[:1])
        with Host(project.load().definition) as host:
            for table, rows in json.loads((RELEASED / "store.json").read_text()).items():
                for row in rows:  # they are numbered from 1 without a gap, as the database numbers them
                    values = [value["bytes"].encode() if isinstance(value, dict) else value for value in row]
                    marks = ["?"] * len(values)
                    if store and table in NUMBERED:
                        marks[0], values = "DEFAULT", values[1:]
                    host.store.database.run(f"INSERT INTO {table} VALUES ({', '.join(marks)})", *values)
    return project


def test_history_tokens_and_import_batches(upgraded):
    pipeline = upgraded.load()
    run, extract = pipeline.runs()
    details = pipeline.run_details(run["run"])
    assert [change["fields"]["name"]["new"] for change in details["changes"]] == ["Birch", "Elm"]
    assert [failure["position"] for failure in details["failures"]] == ["in.csv:4"]
    with Host(pipeline.definition) as host:
        assert host.tokens.get("api") == {"refresh_token": "r-1"}
    assert counts(pipeline.run(batch=extract["batch"])) == {"unchanged": 2, "failed": 1}


def test_retry_and_undo(upgraded):
    first = upgraded.load().runs()[0]["run"]
    upgraded.file("pipeline.yaml", upgraded.path.read_text().replace("A: active", "A: active, B: blocked"))
    assert counts(upgraded.retry()) == {"created": 1}
    assert counts(upgraded.undo(run=first)) == {"deleted": 2}
    assert upgraded.sql("SELECT name, kind FROM customer") == [("Oak", "blocked")]


def test_a_saved_plan(upgraded):
    upgraded.file("saved.plan", gzip.compress((RELEASED / "plan.txt").read_bytes()))
    assert counts(upgraded.run(plan=upgraded.folder / "saved.plan"))["created"] == 1
    assert upgraded.sql("SELECT name FROM customer WHERE id = 3") == [("Ash",)]
