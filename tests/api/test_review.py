"""A plan that is kept whole, to be read and then run."""

import gc
import shutil
from contextlib import closing

import openpyxl
import pytest
from support.project import const, counts, key, mapping, read, step, sync

from fieldwright.api.changes import Filter
from fieldwright.api.review import Review
from fieldwright.engine.host import open_store
from fieldwright.records.errors import Abort
from fieldwright.store import plans


def reviewed(project, **options):
    review = Review(project.load().definition, **options)
    review.work()
    return review


@pytest.fixture
def parts(project):
    project.file("parts.csv", "sku,size\n" + "".join(f"P{n},{n if n % 2 else 'big'}\n" for n in range(2400)))
    project.sql("create table part (sku text primary key, size integer)")
    return project.pipeline(
        read("parts"), mapping(sku=key("sku"), size={"from": "size", "type": "integer"}), sync("part")
    )


def test_it_holds_more_than_a_report_lists_and_writes_nothing(parts):
    review = reviewed(parts)
    result = review.result
    assert (result.report["status"], result.changed, result.failed, review.progress["read"]) == (
        "partial",
        1200,
        1200,
        2400,
    )
    assert result.changes.page(99, Filter()).items[-1]["key"] == {"sku": "P2399"}
    assert result.failures(result.causes[0], 99).items[-1]["position"] == "parts.csv:2400"
    result.export("failures", parts.folder / "failed.csv")
    assert len((parts.folder / "failed.csv").read_text().splitlines()) == 1201
    assert parts.sql("select count(*) from part") == [(0,)] and not (parts.folder / ".fieldwright").exists()


def test_what_was_reviewed_is_run_whatever_the_source_has_become(parts):
    review = reviewed(parts)
    parts.file("parts.csv", "sku,size\nOther,1\n")
    plan = shutil.copy(review.saved, parts.folder)
    scratch = review.saved
    del review
    gc.collect()
    assert not scratch.parent.exists()
    assert counts(parts.run(plan=plan)) == {"created": 1200, "failed": 1200}


def test_its_workbook_is_that_of_the_command_line(parts):
    reviewed(parts).sign_off(parts.folder / "review.xlsx")
    parts.load().plan(report=parts.folder / "plan.xlsx")

    def cells(name):
        rows = (row for sheet in openpyxl.load_workbook(parts.folder / name) for row in sheet.values)
        return [row for row in rows if row[0] not in ("Plan", "Made")]

    assert cells("review.xlsx") == cells("plan.xlsx") and len(cells("plan.xlsx")) > 3600


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_store_keeps_a_plan_for_a_week(parts, request, monkeypatch, kind):
    if kind == "postgresql":
        monkeypatch.setenv("FIELDWRIGHT_STORE", request.getfixturevalue("postgresql").url)
    monkeypatch.setattr(plans, "_PART", 1000)
    review, copy = reviewed(parts), parts.folder / "copy.plan"
    with closing(open_store(review.definition)) as one, closing(open_store(review.definition)) as other:
        for run in ("first", "second"):
            plans.Plans(one).put(run, review.saved)
        plans.Plans(other).copy("first", copy)
        assert copy.read_bytes() == review.saved.read_bytes()
        monkeypatch.setattr(plans, "DAYS", -1)
        plans.Plans(one).put("third", parts.path)
        with pytest.raises(Abort, match="no longer kept"):
            plans.Plans(other).copy("first", copy)
        assert one.database.one("SELECT count(*) FROM fw_value WHERE key NOT LIKE ?", "third%") == 0


def test_a_cancelled_plan_cannot_be_run(parts):
    review = Review(parts.load().definition)
    review.cancel()
    review.work()
    assert (review.result.report["status"], review.result.report["error"], review.saved) == ("cancelled", None, None)


SCRIPTED = {"connector": "db", "target": "part", "allow_insert": True, "on_after": "pass"}


@pytest.mark.parametrize(
    ("last", "why"),
    [
        (step("write", connector="jsonl", resource="copy"), "also does: write to copy"),
        (step("sql", connector="db", statement="delete from part"), "also does"),
        (step("code", code="record"), "no step of this pipeline syncs"),
        (step("transform_map", **SCRIPTED, field_map=[{"source_path": "sku", "target_field": "sku"}]), "on_after"),
    ],
)
def test_what_a_saved_plan_would_leave_out_is_planned_but_not_saved(parts, last, why):
    review = reviewed(parts.pipeline(const({"sku": "A"}), last))
    assert (review.result.report["status"], review.saved) == ("success", None)
    assert why in review.unsaved


def test_an_undo_is_previewed_with_what_it_must_leave(parts):
    run = parts.run().run
    parts.sql("update part set size = 0 where sku = 'P1'")
    result = reviewed(parts, undo=run).result
    assert (result.changes.actions, result.failed) == ({"delete": 1199}, 1)
    assert parts.sql("select count(*) from part") == [(1200,)]


def test_a_fault_of_ours_ends_the_review(parts, monkeypatch):
    monkeypatch.setattr("fieldwright.engine.commands.run", lambda _: {}["a secret"])
    review = Review(parts.load().definition)
    with pytest.raises(KeyError):
        review.work()
    assert review.result.report["status"] == "failed" and "a secret" not in review.result.report["error"]
