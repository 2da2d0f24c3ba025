"""A sync whose input a fork reads and fits gives exactly what one process gives."""

import itertools
import json
import os
import random
import signal
import subprocess
import sys

import pytest
from support.project import counts, key, read, step, sync

from fieldwright.connectors.sql.connector import SqlConnector
from fieldwright.engine import ahead, forks
from fieldwright.sync.prefitting import Prefitted, Prefitting

TABLE = "CREATE TABLE t (no TEXT PRIMARY KEY, name TEXT CHECK (name <> 'refused'), n DECIMAL(8, 2), day DATE)"
RULES = {"no": key("no"), "name": "name", "n": {"from": "n", "type": "number"}, "day": {"from": "day", "type": "date"}}
ODD = [
    "{n},refused,1,2020-01-02",
    "{n},unmapped,x,2020-01-02",
    "{n},unfit,1.005,2020-01-02",
    "{n},skip,1,2020-01-02",
    "{n},ragged",
    "{n},nul\0,,",
    ",no key,1,2020-01-02",
    "20,Søren,1.5,2020-01-02",
    "21,repeated,2,2020-01-02",
]


@pytest.fixture
def outcome(project, monkeypatch):
    monkeypatch.setattr("fieldwright.connectors.files.text.FIRST_BLOCK", 200)
    monkeypatch.setattr("fieldwright.engine.wiring.IN_BULK", 7)
    monkeypatch.setattr(ahead, "LONG", 10)
    monkeypatch.setattr(forks, "is_only_thread", lambda: True)
    received, unpack = [], Prefitting.unpack
    monkeypatch.setattr(Prefitting, "unpack", lambda own, content: received.append(content) or unpack(own, content))

    def outcome(cores, connector="csv", rules=RULES, **reading):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores))
        project.sql("DROP TABLE IF EXISTS t")
        project.sql(TABLE)
        project.sql("INSERT INTO t VALUES ('30', 'Søren', 1.5, '2020-01-02'), ('31', 'old', 1, NULL)")
        mapping = step("map", fields=rules, skip_record="record.name == 'skip'")
        project.pipeline(read("in", connector, **reading), mapping, sync("t")).load().reset()
        (project.folder / "failed.jsonl").unlink(missing_ok=True)
        report = project.run(failures=project.folder / "failed.jsonl")
        failed = sorted((project.folder / "failed.jsonl").read_text().splitlines()) if not report.error else []
        steps = [(one.counts, one.skips) for one in report.steps]
        return report.error, steps, failed, project.sql("SELECT * FROM t ORDER BY rowid")

    outcome.received = received
    return outcome


def plain_rows(count):
    return "no,name,n,day\n" + "".join(f"{n}, Søren ,1.5,2020-01-02\n" for n in range(count))


@pytest.mark.parametrize("seed", range(8))
def test_any_csv(project, outcome, seed):
    chance = random.Random(seed)
    kinds = ["{n},Søren,1.5,2020-01-02"] * 30 + ["{n},,,", *chance.sample(ODD, 4)]
    project.file("in.csv", plain_rows(40) + "".join(chance.choice(kinds).format(n=n) + "\n" for n in range(40, 150)))
    assert outcome(2) == outcome(1)
    assert any(isinstance(content, Prefitted) for content in outcome.received)


def test_json_lines_up_to_a_limit(project, outcome):
    rows = ({"no": n, "name": "refused" if n == 60 else "a", "n": n, "day": None} for n in range(100))
    project.file("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    assert outcome(1, "jsonl", limit=80) == outcome(2, "jsonl", limit=80) and outcome.received
    project.sql("ALTER TABLE t RENAME TO strict")
    project.sql(TABLE.replace("'refused'", "''"))
    assert counts(project.retry()) == {"created": 1}
    assert project.sql("SELECT no, name, n FROM t") == [("60", "refused", 60)]


@pytest.mark.parametrize("abort", ["ZBSPipelineException('halt')", "ZBSPipelineException(record.keys())", "Own('x')"])
def test_an_abort_comes_after_the_rows_before_it(project, outcome, abort):
    project.file("in.csv", plain_rows(100))
    code = f"class Own(ZBSPipelineException): pass\nif record.no == '95':\n  raise {abort}"
    rules = RULES | {"name": {"code": code}}
    assert (forked := outcome(2, rules=rules)) == outcome(1, rules=rules)
    assert "in.csv:97" in forked[0] and outcome.received


@pytest.mark.parametrize("field", ["name", "n", "day"])
def test_a_value_that_cannot_leave_its_process(project, outcome, field):
    project.file("in.csv", plain_rows(100))
    rules = RULES | {field: {"code": "{}.keys() if record.no == '95' else None"}}
    assert (forked := outcome(2, rules=rules)) == outcome(1, rules=rules)
    assert not forked[0] and outcome.received


def test_a_process_with_another_thread_is_never_forked():
    code = """
import ctypes
from fieldwright.engine import forks
print(forks.is_only_thread())
libc = ctypes.CDLL(None)
libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
print(forks.cores())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "1"]


def test_a_fork_that_dies_aborts_the_run(project, outcome, monkeypatch):
    monkeypatch.setattr(Prefitting, "pack", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    project.file("in.csv", plain_rows(100))
    assert "has died" in outcome(2)[0]


def test_a_file_is_archived_and_so_read_by_the_run_itself(project, outcome):
    project.file("in.csv", plain_rows(100))
    assert len(outcome(2, archive_to="done")[-1]) == 100
    assert (project.folder / "done" / "in.csv").exists() and not outcome.received


def test_a_first_batch_that_is_long_by_itself(project, outcome, monkeypatch):
    monkeypatch.setattr("fieldwright.connectors.files.text.FIRST_BLOCK", 1000)
    project.file("in.csv", plain_rows(100))
    assert outcome(2) == outcome(1) and outcome.received


@pytest.mark.parametrize("first_block", [100, 150, 200])
def test_batches_that_grow_across_the_start_of_the_fork(project, outcome, monkeypatch, first_block):
    scans = itertools.count()
    monkeypatch.setattr(SqlConnector, "scans", property(lambda _: next(scans)))
    monkeypatch.setattr("fieldwright.connectors.files.text.FIRST_BLOCK", first_block)
    project.file("in.csv", plain_rows(100) + "".join(row.format(n=n) + "\n" for n, row in enumerate(ODD, 100)))
    assert outcome(2) == outcome(1) and outcome.received


def test_a_process_that_cannot_wait_for_a_fork_starts_none(project, outcome):
    project.file("in.csv", plain_rows(100))
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert outcome(2) == outcome(1) and not outcome.received
    finally:
        signal.signal(signal.SIGCHLD, before)


@pytest.mark.parametrize("value", ["lambda: 1", "[{}.keys()]", "{'a': iter([])}"])
def test_a_column_of_any_type_takes_no_value_that_cannot_be_stored(project, outcome, monkeypatch, value):
    monkeypatch.setitem(globals(), "TABLE", TABLE.replace("name TEXT", "name"))
    project.file("in.csv", plain_rows(100))
    rules = RULES | {"name": {"code": f"({value}) if record.no == '95' else 'a'"}}
    assert (forked := outcome(2, rules=rules)) == outcome(1, rules=rules)
    assert len(forked[2]) == 1 and len(forked[3]) == 99 and outcome.received
