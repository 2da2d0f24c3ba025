"""A saved plan applies exactly, and only to the system it was made for."""

import openpyxl
import pytest
from support.project import const, counts, key, mapping, read, step, sync

pytestmark = pytest.mark.drivers


@pytest.fixture
def saved(project):
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT, n INTEGER)")
    project.sql("INSERT INTO t (code, n) VALUES ('a', 1), ('b', 1)")
    project.file("in.csv", "code,n\na,2\nb,1\n=c,3\nd,x\n")
    environments = {"live": {"require_plan": True, "default": True}, "other": {}}
    project.pipeline(read("in"), mapping(code=key("code"), n="n"), sync("t"), environments=environments)
    project.plan(out=project.folder / "saved", report=project.folder / "report.xlsx")
    return project.folder / "saved"


def test_it_applies_what_was_planned_whatever_the_source_says_now(project, saved):
    project.file("in.csv", "code,n\na,99\n")
    assert counts(project.run(plan=saved)) == {"created": 1, "updated": 1, "unchanged": 1, "failed": 1}
    assert project.sql("SELECT code, n FROM t") == [("a", 2), ("b", 1), ("=c", 3)]
    assert counts(project.undo()) == {"deleted": 1, "updated": 1}


def test_a_record_created_meanwhile_is_not_duplicated(project, saved):
    project.sql("INSERT INTO t (code, n) VALUES ('=c', 8)")
    assert "created since the plan" in str(project.run(plan=saved).failures)
    assert project.sql("SELECT n FROM t WHERE code = '=c'") == [(8,)]


def test_require_plan_refuses_anything_else(project, saved):
    assert "require_plan" in project.run().error and "require_plan" in project.retry().error


def test_it_is_refused_whole_when_damaged_or_for_another_system(project, saved):
    assert "environment live" in project.run("other", plan=saved).error
    project.path.write_text(project.path.read_text().replace("target.db", "else.db"))
    assert "else.db" in project.run(plan=saved).error
    project.path.write_text(project.path.read_text().replace("else.db", "target.db"))
    saved.write_bytes(saved.read_bytes()[:-12])
    assert "damaged" in project.run(plan=saved).error and project.sql("SELECT n FROM t") == [(1,), (1,)]


def test_the_report_lists_every_change_as_text(project, saved):
    book = openpyxl.load_workbook(project.folder / "report.xlsx")
    rows = list(book["Changes"].iter_rows(min_row=2, values_only=True))
    assert ("t", "update", "a", "n", "1", "2", "in.csv:2") in rows and (
        "t",
        "create",
        "=c",
        "n",
        None,
        "3",
        "in.csv:4",
    ) in rows
    assert not any(cell.data_type == "f" for row in book["Changes"] for cell in row)
    assert book["Would fail"]["A2"].value == "in.csv:5"


def test_a_pipeline_with_other_effects_cannot_be_saved(project):
    project.pipeline(const({"a": 1}), step("write", connector="csv", resource="out"))
    assert "write to out" in project.plan(out=project.folder / "saved").error
    assert [path.name for path in project.folder.iterdir()] == ["pipeline.yaml"]


@pytest.mark.parametrize("script", ["on_after", "on_complete"])
def test_a_plan_is_not_saved_without_the_scripts_that_follow_its_writes(project, script):
    project.sql("CREATE TABLE scripted (id INTEGER PRIMARY KEY, n INTEGER)")
    field_map = [{"source_path": "n", "target_field": "n", "coalesce": True}]
    config = {"connector": "db", "target": "scripted", "allow_insert": True, "field_map": field_map, script: "pass"}
    report = project.pipeline(const({"n": 1}), step("transform_map", **config)).plan(out=project.folder / "p.plan")
    assert f"also does: {script}" in report.error and not (project.folder / "p.plan").exists()
