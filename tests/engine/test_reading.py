"""Incremental reads, dropped files, and reading once for each record."""

import os

import pytest
from support.project import const, counts, read, step, sync

pytestmark = pytest.mark.drivers


@pytest.fixture
def stamp(project):
    for table in ("a", "b"):
        project.sql(f"CREATE TABLE {table} (code TEXT PRIMARY KEY, at DATETIME)")
    project.pipeline(read("a", "db", incremental={"field": "at", "overlap": 10}), sync("b", key="code"))
    return lambda code, time: project.sql("INSERT INTO a VALUES (?, ?)", code, f"2020-01-01 {time}")


def test_ties_and_late_commits_are_read_and_nothing_is_written_twice(project, stamp):
    stamp("old", "09:00:00"), stamp("first", "10:00:05")
    assert counts(project.run()) == {"created": 2}
    stamp("late", "10:00:03"), stamp("tie", "10:00:05")
    assert counts(project.plan()) == counts(project.run()) == {"created": 2, "unchanged": 1}
    assert counts(project.run()) == {"unchanged": 3}
    assert counts(project.run(since="2020-01-01")) == {"unchanged": 4}
    project.load().reset()
    assert counts(project.run()) == {"unchanged": 4}


def test_the_cursor_passes_nothing_that_was_not_read(project, stamp):
    stamp("z", "09:00:00"), stamp("a", "10:00:00")
    incremental = {"field": "at", "overlap": 0}
    project.pipeline(read("a", "db", incremental=incremental, limit=1), sync("b", key="code")).run()
    abort = step("code", code="raise ZBSPipelineException('no')")
    assert project.pipeline(read("a", "db", incremental=incremental), abort).run().error.startswith("no")
    assert len(project.records(read("a", "db", incremental=incremental))) == 2


def test_a_file_is_filtered_and_code_sees_the_cursor_in_its_spelling(project):
    project.file("in.csv", "at\n2020-01-01T10:00:00Z\n2020-01-01T12:00:00+01:00\n2020-01-01T11:30:00Z\n")
    steps = (
        read("in", incremental={"field": "at", "overlap": 1800}),
        step("code", code="{'at': record.at, 'from': cursor}"),
    )
    assert len(project.records(*steps)) == 3
    assert [(r["at"][11:16], r["from"]) for r in project.records(*steps)] == [
        (t, "2020-01-01T11:00:00Z") for t in ("12:00", "11:30")
    ]


def test_dropped_files_are_read_oldest_first_and_moved_after_the_run(project):
    for name, age in (("b", 1000), ("a", 2000), ("young", None)):
        project.file(f"{name}.csv", f"name\n{name}\n")
        if age:
            os.utime(project.folder / f"{name}.csv", (age, age))
    project.pipeline(read("*.csv", archive_to="done", min_age=600, if_missing="skip"))
    assert project.plan().records == [{"name": "b"}, {"name": "a"}] and not (project.folder / "done").exists()
    project.run()
    assert sorted(path.name for path in (project.folder / "done").iterdir()) == ["a.csv", "b.csv"]
    (project.folder / "young.csv").unlink()
    assert (project.run().status, project.run().exit_status) == ("skipped", 0)


def test_a_later_read_runs_for_each_record(project):
    project.sql("CREATE TABLE line (no TEXT, sku TEXT)")
    project.sql("INSERT INTO line VALUES ('S1', 'a'), ('S2', 'b'), ('S3', 'c')")
    lines = read("line", "db", where="no = :no", fields="sku")
    assert project.records(const({"no": "S2"}, {"no": "S1"}), lines) == [{"sku": "b"}, {"sku": "a"}]


def test_since_needs_an_incremental_step(project):
    assert "--since" in project.pipeline(const({})).run(since="2020-01-01").error


def test_a_condition_that_assigns_is_a_mistake(project):
    assert "write ==" in project.pipeline(const({}), step("code", {"if": "record.k = 1"}, code="record")).mistakes()


def test_a_filter_in_code_that_gives_nothing_does_not_read_everything(project):
    project.sql("CREATE TABLE t (n INTEGER)")
    assert "gives nothing" in project.pipeline(read("t", "db", where={"code": "n = 1"})).run().error
