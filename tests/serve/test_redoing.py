"""A run that is begun again repeats no append, statement or call."""

import time

import pytest
from support.api import http
from support.project import read, step
from support.serving import until

EFFECTS = {
    "write": step("write", connector="db", resource="t"),
    "sql": step("sql", connector="db", statement="INSERT INTO t (n) VALUES (:n) RETURNING id, n"),
}


@pytest.mark.parametrize(("effect", "end"), [("write", "kill"), ("sql", "stop")])
def test_rows_that_a_step_has_had_are_passed_over(project, fleet, api, effect, end):
    api.answer = lambda request: (time.sleep(0.05), (200, {}))[1]
    project.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER CHECK (n <> 3))")
    numbers = [*range(58), 7, 7]
    project.file("in.csv", "n\n" + "".join(f"{n}\n" for n in numbers))
    later = http(method="PUT", path="rows")
    project.pipeline(read("in"), EFFECTS[effect] | {"batch_size": 20}, later)
    server = fleet.serve("--drain", "0")
    run = fleet.start()
    until(lambda: len(api.requests) > 25)
    getattr(server, end)()
    assert len(project.sql("SELECT n FROM t")) == 39
    api.requests.clear()
    fleet.serve()
    report = fleet.ended(run)
    numbers.remove(3)
    assert [n for (n,) in project.sql("SELECT n FROM t ORDER BY id")] == numbers
    assert [int(request.json["n"]) for request in api.requests] == numbers
    assert (report["counts"]["written"], report["counts"]["failed"]) == (59 * (effect == "write"), 1)
    if effect == "sql":
        assert [request.json["id"] for request in api.requests] == list(range(1, 60))
