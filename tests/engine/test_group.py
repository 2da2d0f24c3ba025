"""The `group` step."""

import random

import pytest
from support.project import const, counts, mapping, read, step

pytestmark = pytest.mark.drivers

GROUP = step("group", by="no", header=["buyer"], into="lines")
SHAPE = mapping(no="no", buyer="buyer", skus={"from": "lines", "each": "sku"})


def run(project, text, *before):
    project.file("in.csv", "no,buyer,sku\n" + text)
    return project.pipeline(read("in"), *before, GROUP, SHAPE).run()


def test_rows_need_not_be_sorted_and_may_leave_the_header_empty(project):
    assert run(project, "S2,,a\nS1,Ida,b\nS2,Tom,c\n").records == [
        {"no": "S2", "buyer": "Tom", "skus": ["a", "c"]},
        {"no": "S1", "buyer": "Ida", "skus": ["b"]},
    ]


def test_a_conflict_fails_every_row_of_the_group_and_names_both(project):
    report = run(project, "S1,Ida,a\nS2,Tom,b\nS1,Eva,c\n")
    assert [failure["position"] for failure in report.failures] == ["in.csv:2", "in.csv:4"] and len(report.records) == 1
    assert "buyer is 'Ida' at in.csv:2 but 'Eva' at in.csv:4" in report.failures[0]["message"]


def test_a_ragged_row_takes_its_group_along_also_in_a_retry(project):
    report = run(project, "S1,Ida,a\nS1,Ida,b,oops\nS2,Tom,c\n")
    assert [record["no"] for record in report.records] == ["S2"] and counts(report) == {"failed": 2}
    again = project.retry()
    assert again.records == [] and counts(again) == {"failed": 2}


def test_a_row_that_fails_earlier_takes_its_group_along_until_mended(project):
    def skus(**values):
        return mapping(no={"code": "record.no.lower()"}, buyer="buyer", sku={"from": "sku", "values": values})

    assert [record["no"] for record in run(project, "S1,Ida,a\nS1,Ida,b\nS2,Tom,a\n", skus(a=1)).records] == ["s2"]
    [record] = project.pipeline(read("in"), skus(a=1, b=2), GROUP, SHAPE).retry().records
    assert record["skus"] == [1, 2]


def test_a_group_that_fails_later_keeps_its_rows(project):
    project.file("in.csv", "no,buyer,sku\nS1,Ida,a\nS1,Ida,b\n")
    project.pipeline(read("in"), GROUP, step("code", code="1 / 0")).run(failures=project.folder / "failed.csv")
    assert [row["sku"] for row in project.records(read("failed"))] == ["a", "b"]
    assert project.pipeline(read("in"), GROUP, SHAPE).retry().records == [
        {"no": "S1", "buyer": "Ida", "skus": ["a", "b"]}
    ]


@pytest.mark.parametrize("seed", range(3))
def test_any_order_gives_the_groups_in_order_of_first_appearance(project, monkeypatch, seed):
    monkeypatch.setattr("fieldwright.steps.group.GROUPS_AT_ONCE", 3)
    monkeypatch.setattr("fieldwright.sync.keys.IN_MEMORY", 4)
    chance, expected = random.Random(seed), {}
    rows = [{"no": f"S{chance.randrange(20)}", "buyer": "x", "sku": n} for n in range(80)]
    for row in rows:
        expected.setdefault(row["no"], []).append(row["sku"])
    records = project.records(const(*rows), GROUP | {"batch_size": 7}, SHAPE)
    assert [(record["no"], record["skus"]) for record in records] == list(expected.items())
