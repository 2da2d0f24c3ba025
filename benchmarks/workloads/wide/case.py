"""One case of the wide workload: a folder, a pipeline that may change, and commands that are timed and checked."""

import contextlib
import json
import sys
from pathlib import Path

from benchmarks import invented
from benchmarks.contenders import CHECKOUT, FIELDWRIGHT
from benchmarks.trial import Trial
from tests.support.databases import Database

FORMATS = ("csv", "excel", "json", "jsonl", "xml", "yaml")
DATABASES = ("SQLite", "PostgreSQL", "MariaDB")


class Case(Trial, contextlib.ExitStack):
    def __init__(self, trial, name):
        Trial.__init__(self, trial.workload, trial.contender, trial.size, trial.folder / name, trial.server)
        contextlib.ExitStack.__init__(self)
        self.connectors = {name: {"type": name} for name in FORMATS} | {"out": {"type": "jsonl", "path": "out"}}

    def scaled(self, count):
        """What stands for this many at full size."""
        return max(20, count * self.size // self.workload.size)

    def customers(self, count, edit_every=0):
        """Provides customers.csv, and gives the number of its rows."""
        self.give("customers.csv", invented.customers_csv(self.scaled(count), edit_every))
        return self.scaled(count)

    def database(self, kind, *statements):
        """Makes the connector `db` a new database. `{serial}` in a statement declares a numbered primary key."""
        if kind == "SQLite":
            database = Database("sqlite", f"sqlite:///{self.folder / f'{len(self.measurements)}.db'}", "main")
        else:
            database = self.enter_context(self.server[kind].database())
        for statement in statements:
            database.sql(statement.format(serial=database.serial))
        self.connectors["db"] = {"type": "sql", "url": database.url}
        return database

    def pipeline(self, *steps, **top):
        document = {"name": "case", "connectors": self.connectors, "steps": steps, **top}
        (self.folder / "pipeline.yaml").write_text(json.dumps(document, indent=1))

    def prepare(self, *arguments):
        """Runs a command on the pipeline, and keeps no measurement."""
        self.command("(preparing)", 1, *arguments, "pipeline.yaml")
        self.measurements.pop()

    def command(self, label, records, *arguments, status=0):
        """Gives what it printed."""
        return self.time(label, [FIELDWRIGHT, *arguments], CHECKOUT, records, status).read_bytes()

    def run(self, label, records, *arguments, **expected):
        """Times `run`, or another command that reports counts, which must be those `expected`."""
        status = 3 if expected.get("failed") else 0
        printed = self.command(label, records, *arguments or ["run"], "pipeline.yaml", "--json", status=status)
        report = json.loads(printed)
        self.expect({name: report["counts"][name] for name in expected}, expected)
        return report

    def api(self, label, records, function, expected):
        """Times a function of through_api.py, whose result must be as `expected`."""
        command = [sys.executable, Path(__file__).with_name("through_api.py"), function]
        self.expect(json.loads(self.time(label, command, CHECKOUT, records).read_bytes()), expected)

    def expect(self, found, expected):
        if found != expected:
            self.last.problem = f"gave {found}, not {expected}"
