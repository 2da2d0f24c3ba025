"""Set-aside rows: where they resume, what supersedes them, and exporting them."""

import json

import openpyxl
import pytest
from support.project import const, counts, key, mapping, read, step, sync

pytestmark = pytest.mark.drivers


@pytest.fixture
def load(project):
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT, name TEXT)")

    def load(text=None, **values):
        if text is not None:
            project.file("in.csv", "code,s\n" + text)
        return project.pipeline(read("in"), mapping(code=key("code"), name={"from": "s", "values": values}), sync("t"))

    return load


def test_a_row_that_failed_in_many_runs_is_replayed_once(project, load):
    for _ in range(3):
        load("a,A\nb,B\n", A="one").run()
    assert counts(load(A="one", B="two").retry()) == {"created": 1}
    assert project.retry().notes == ["there is nothing to retry"]


def test_a_row_corrected_in_the_source_is_skipped_although_it_still_fails(project, load):
    load("b,X\n", A="one").run()
    load("b,A\n", A="one").run()
    assert counts(project.retry()) == {"skipped": 1}


def test_of_two_set_aside_versions_the_newer_wins(project, load):
    first = load("b,X\n", A="").run()
    load("b,Y\n", A="").run()
    assert counts(project.retry(run=first.run)) == {"failed": 1}
    assert counts(load(X="old", Y="new").retry()) == {"created": 1, "skipped": 1}
    assert project.sql("SELECT name FROM t") == [("new",)]


def test_a_repeated_key_does_not_win_by_being_retried(project, load):
    load("a,A\na,B\n", A="one", B="two").run()
    assert counts(project.retry()) == {"failed": 1} and project.sql("SELECT name FROM t") == [("one",)]


def test_a_ragged_row_stays_failed_until_the_file_is_read_again(project, load):
    load("a,A,oops\n", A="one").run()
    assert counts(project.retry()) == {"failed": 1}
    load("a,A\n", A="one").run()
    assert counts(project.retry()) == {}


def test_it_resumes_after_the_last_effect_and_adds_to_the_file(project):
    project.sql("CREATE TABLE log (n INTEGER)")

    def steps(code):
        log = step("sql", connector="db", statement="INSERT INTO log VALUES (:n)")
        return const({"n": 0}, {"n": 1}), log, step("code", code=code), step("write", connector="jsonl", resource="out")

    project.pipeline(*steps("record.n = 1 // record.n")).run()
    assert counts(project.pipeline(*steps("record")).retry()) == {"written": 1}
    assert project.sql("SELECT n FROM log") == [(0,), (1,)]
    assert (project.folder / "out.jsonl").read_text() == '{"n":1}\n{"n":0}\n'


def test_the_siblings_of_a_failed_record_are_not_written_again(project):
    def steps(code):
        lines = step("code", code="[{'n': n} for n in record.ns]")
        return const({"ns": [0, 1]}), lines, step("code", code=code), step("write", connector="jsonl", resource="out")

    project.pipeline(*steps("{'n': 1 // record.n}")).run()
    project.pipeline(*steps("record")).retry()
    assert (project.folder / "out.jsonl").read_text() == '{"n":1}\n{"n":0}\n'


def test_it_has_the_arguments_and_instance_env_of_the_run(project):
    def steps(code):
        return step("code", code="instance_env['k'] = 'v'"), const({"n": 1}), step("code", code=code)

    project.pipeline(*steps("1 / 0")).run(arguments={"a": "b"})
    assert project.pipeline(*steps("{'k': instance_env['k'], 'a': arguments.a}")).retry().records == [
        {"k": "v", "a": "b"}
    ]


@pytest.mark.parametrize("name, connector", [("failed.csv", "csv"), ("failed.xlsx", "excel")])
def test_exported_rows_can_be_loaded_again(project, load, name, connector):
    report = load("a,A\n=b,B\n", A="one").run()
    project.load().run_details(report.run, failures=project.folder / name)
    [row] = project.records(read(name, connector))
    assert (row["code"], row["s"], row["failed_at"]) == ("=b", "B", "in.csv:3") and "'B'" in row["failed_because"]
    if connector == "excel":
        assert openpyxl.load_workbook(project.folder / name).active["A2"].data_type == "s"


def test_reports_stop_at_a_thousand_and_files_do_not(project, load):
    load("".join(f"a{n},A\nb{n},B\n" for n in range(1001)), A="one")
    report = project.plan(changes=project.folder / "c.jsonl", failures=project.folder / "f.json")
    assert (len(report.changes), len(report.failures), report.changes_truncated, report.failures_truncated) == (
        1000,
        1000,
        True,
        True,
    )
    assert (
        len((project.folder / "c.jsonl").read_text().splitlines())
        == len(json.loads((project.folder / "f.json").read_text()))
        == 1001
    )


def test_an_export_never_replaces_the_source(project, load):
    load("a,A\n", A="one")
    assert "is read by this pipeline" in project.run(failures=project.folder / "in.csv").error
    assert (project.folder / "in.csv").read_text() == "code,s\na,A\n"
