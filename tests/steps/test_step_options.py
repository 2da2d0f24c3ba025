"""What every step has: `if`, `retry`, `on_error` and `abort_after`, and the exceptions that steer a run."""

import pytest
from support.project import const, counts, read, step

from fieldwright.records.batch import CHUNK

FOUR = const(*({"n": n} for n in range(4)))
NOTE_TRY = "tries = instance_env[record.n] = instance_env.get(record.n, 0) + 1\n"
FIELD_MAP = [{"source_path": "n", "target_field": "n", "coalesce": True}]
# Each of these fails on the record whose n is 2, and stores or changes the others.
STEPS = {
    "code": {"code": "record.m = 1 / (record.n - 2)"},
    "map": {"fields": {"n": "n", "m": {"code": "1 / (record.n - 2)"}}},
    "map_fields": {"mapping": {"n": ["n", {"field": "m", "transform": "n = 2 ? $error('no') : 1"}]}},
    "transform": {"expression": "n = 2 ? $error('no') : {'n': n, 'm': 1}"},
    "sql": {"connector": "db", "statement": "INSERT INTO t (n) VALUES (:n)"},
    "write": {"connector": "db", "resource": "t"},
    "sync_record": {"connector": "db", "resource": "t", "key": "n"},
    "transform_map": {"connector": "db", "target": "t", "allow_insert": True, "field_map": FIELD_MAP},
}


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr("fieldwright.engine.execution.Execution.sleep", lambda _, wait: seconds.append(wait))
    return seconds


@pytest.fixture(params=STEPS)
def through(request, project):
    """Runs four records through a step with these options. Gives the report, what went on, and what was changed."""
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER CHECK (n <> 2))")

    def run(**options):
        seen = []
        look = step("code", code="logger.info('%s %s %s', record.n, 'm' in record, '___zbs_error' in record)")
        project.pipeline(FOUR, step(request.param, options, **STEPS[request.param]), look)
        report = project.run(on_log=lambda line: line["level"] == "info" and seen.append(line["message"].split()))
        changed = [int(n) for n, m, _ in seen if m == "True"] or [n for (n,) in project.sql("SELECT n FROM t")]
        return report, [n + "!" * (error == "True") for n, _, error in seen], changed

    return run


def test_if_lets_other_records_pass_in_order(through):
    report, passed, changed = through(**{"if": "record.n % 2"})
    assert (report.status, passed, changed) == ("success", list("0123"), [1, 3])


def test_continue_passes_the_record_on_with_its_error(through):
    report, passed, changed = through(on_error={"then": "continue"})
    assert (report.status, passed, changed) == ("success", ["0", "1", "2!", "3"], [0, 1, 3])


def test_skip_and_abort(through):
    report, passed, _ = through(on_error=[{"when": "record.n == 9", "then": "abort"}, {"then": "skip"}])
    assert report.counts["skipped"] == 1 and passed == list("013")
    assert through(on_error={"when": "error.message", "then": "abort"})[0].error.startswith("const:3")


def test_retry_sends_only_the_failed_record_again(through, waits):
    report, passed, changed = through(retry="1, 5")
    assert (report.counts["failed"], passed, changed, waits) == (1, list("013"), [0, 1, 3], [1, 5])


def test_a_record_whose_condition_fails_never_enters_the_step(through, waits):
    report, passed, changed = through(**{"if": "1 / record.n and record.n != 2", "retry": [1]})
    assert (report.counts["failed"], passed, changed) == (1, list("123"), [1, 3])


def test_a_retried_record_keeps_its_place(project, waits):
    flaky = step("code", {"retry": [0, 0]}, code=NOTE_TRY + "assert tries > record.n % 3\n{'n': record.n, 'i': index}")
    assert project.records(FOUR, flaky) == [{"n": n, "i": n} for n in range(4)]


def test_then_fail_rules_out_retrying(project, waits):
    project.pipeline(FOUR, step("code", {"retry": [9], "on_error": {"then": "fail"}}, **STEPS["code"]))
    assert counts(project.run()) == {"failed": 1} and waits == []


@pytest.mark.parametrize(
    ("raised", "waited"),
    [
        ("", [1, 5]),
        ("('busy', seconds=60)", [60, 60]),
        ("('b', timedelta(minutes=2))", [120, 120]),
        ("('b', -1)", [0, 0]),
    ],
)
@pytest.mark.parametrize("kind", ["code", "map"])
def test_retryable_job_error_waits_and_tries_again(project, waits, kind, raised, waited):
    source = NOTE_TRY + f"if tries < 3:\n    raise RetryableJobError{raised}\n{{'n': tries}}"
    config = (
        {"code": source}
        if kind == "code"
        else {"fields": {"_": {"code": source, "inline": True, "fields": {"n": "n"}}}}
    )
    assert project.records(const({"n": 0}), step(kind, **config)) == [{"n": 3}] and waits == waited


def test_retryable_job_error_gives_up_in_the_end(project, waits):
    [failure] = project.pipeline(const({}), step("code", code="raise RetryableJobError('busy')")).run().failures
    assert "busy" in failure["message"] and len(waits) == 5


@pytest.mark.parametrize("still_there", [True, False])
def test_retry_in_next_timeframe_keeps_the_record_for_the_next_run(project, still_there):
    project.file("in.csv", "n\n1\n2\n")
    code = "if record.n == '2' and not arguments:\n    raise RetryInNextTimeframe\nrecord.n"
    project.pipeline(read("in"), step("map", fields={"n": {"code": code}}))
    first = project.run()
    assert (first.status, first.records, counts(first)) == ("success", [{"n": "1"}], {"skipped": 1})
    project.file("in.csv", "n\n2\n3\n" if still_there else "n\n3\n")
    assert sorted(record["n"] for record in project.run(arguments={"go": "1"}).records) == ["2", "3"]
    project.file("in.csv", "n\n4\n")
    assert project.run(arguments={"go": "1"}).records == [{"n": "4"}]


@pytest.mark.parametrize("batch_size", [0, 1, 3])
@pytest.mark.parametrize(
    ("rows", "aborts"), [("xxxo", True), ("xxox", False), ("fxxxo", True), ("pxsxpxo", True), ("fpsxxoxxx", False)]
)
def test_abort_after_counts_failures_before_the_first_success(project, rows, aborts, batch_size):
    """A row is filtered, passed by `if`, skipped, bad (x) or good (o)."""
    options = {"abort_after": 3, "batch_size": batch_size, "if": "record.r != 'p'"}
    rules = {"filter": "record.r != 'f'", "skip_record": "record.r == 's'"}
    checked = step("map", options, fields={"r": {"from": "r", "values": {"o": 1}}}, **rules)
    report = project.pipeline(const(*({"r": row} for row in rows)), checked).run()
    assert report.status == ("failed" if aborts else "partial")


def test_a_step_with_an_effect_stops_at_abort_after(project):
    project.file("in.csv", "n\n" + "1\n" * 300)
    project.pipeline(read("in"), step("sql", connector="db", statement="INSERT INTO t VALUES (:n)"))
    project.sql("CREATE TABLE t (n INTEGER CHECK (n = 0))")
    report = project.run()
    assert "first 100 records" in report.error and report.counts["failed"] == 100


def test_steps_names_what_an_earlier_step_made_of_this_record(project):
    project.file("in.csv", "n\n" + "".join(f"{n}\n" for n in range(CHUNK + 3)))
    found = project.records(
        read("in") | {"name": "source"},
        step("code", {"name": "twice", "if": "record.n in ('1', '2')"}, code="[{'n': 'a'}, {'n': 'b'}]"),
        step("transform", expression="{'was': steps.source.n}"),
        step("map_fields", mapping={"was": ["was", {"field": "then", "transform": "steps.twice.n"}]}),
    )
    assert [record["was"] + record["then"] for record in found[:6]] == ["00", "1a", "1b", "2a", "2b", "33"]
    assert found[-1] == {"was": str(CHUNK + 2), "then": str(CHUNK + 2)}
