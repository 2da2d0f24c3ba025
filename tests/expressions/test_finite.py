"""NaN and infinity from code fail their record, and never pass for null."""

import pytest
from support.project import const, mapping, step

from fieldwright.expressions.python import Code
from fieldwright.records.where import Where

ROWS = [{"n": "1"}, {"n": "nan"}, {"n": "-inf"}]


@pytest.mark.parametrize("printed", [True, False])
@pytest.mark.parametrize(
    "made",
    [
        mapping(n={"code": "float(record.n)"}),
        mapping(n={"from": "n", "code": "if value:\n    return Decimal(value)\n0"}),
        step("code", code="{'n': float(record.n)}"),
        step("code", code="record.n = float(record.n)"),
        step("code", code="for row in data:\n    row.n = float(row.n)", per="batch"),
        step("code", code="({'n': float(row.n)} for row in data)", per="batch"),
    ],
)
def test_only_that_record_fails(project, made, printed):
    write = [] if printed else [step("write", connector="jsonl", resource="out")]
    report = project.pipeline(const(*ROWS), made, *write).run()
    assert [(one["field"], one["message"].partition(",")[0]) for one in report.failures] == [
        ("n", "the code gave NaN"),
        ("n", "the code gave infinity"),
    ]
    assert report.records == [{"n": 1}] if printed else report.counts["written"] == 1


@pytest.mark.parametrize(
    "code", ["1e308 * 10", "import math\n[{'x': math.inf}]", "(float(n) for n in ['nan'])", "10.0 ** 200 * 10.0 ** 200"]
)
def test_other_ways_to_make_one(project, code):
    report = project.pipeline(const({}), mapping(n={"code": code})).run()
    assert "the code gave" in report.failures[0]["message"] and not report.records


@pytest.mark.parametrize("expression", ["1 / 0", "0 / 0", "1e308 * 10", "$power(10, 400)", "$sum([1e308, 1e308])"])
def test_jsonata_makes_none(project, expression):
    report = project.pipeline(const({}), mapping(n={"jsonata": expression})).run()
    assert (len(report.failures), report.records) == (1, [])


def test_infinity_may_serve_inside_the_code(project):
    code = "def worst():\n    return float('inf')\nmin(worst(), 2)"
    assert project.records(const({}), mapping(n={"code": code})) == [{"n": 2}]


def test_other_code_is_not_checked():
    assert not Code("record.quantity * record.price", Where()).may_make_nan
