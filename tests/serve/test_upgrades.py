"""Work that waits in the queue outlasts a change of the program."""

import shutil
from pathlib import Path

import msgspec
from support.api import http
from support.serving import hook, until

import fieldwright
from fieldwright.service.orders import JobOrder, Order, RunOrder


def test_delayed_jobs_and_waiting_runs_go_on_in_a_program_with_other_source(project, fleet, api, tmp_path_factory):
    api.answer = lambda request: (409 if len(api.requests) == 1 else 200, {})
    project.pipeline(http({"queue": True, "retry": [4]}, method="POST"), triggers=[hook()])
    server = fleet.serve()
    runs = [fleet.http.post("/hooks/in", json={"n": n}).json()["run"] for n in range(2)]
    until(lambda: "trying 1 record again" in server.output)
    server.stop()

    source = tmp_path_factory.mktemp("release")
    shutil.copytree(Path(fieldwright.__file__).parent, source / "fieldwright")
    queues = source / "fieldwright" / "service" / "queues.py"
    line = "    return contextvars.Context()"
    queues.write_text(queues.read_text().replace(line, f"    print('the new release', flush=True)\n{line}"))
    fleet.environ["PYTHONPATH"] = str(source)
    upgraded = fleet.serve()
    assert [fleet.ended(run)["status"] for run in runs] == ["success"] * 2
    assert [request.json["n"] for request in api.requests] == [0, 0, 1] and "the new release" in upgraded.output


def test_orders_are_read_with_fields_that_are_missing_or_unknown():
    run = {"type": "run", "file": "a.yaml", "env": None, "scope": "a\ndefault", "run": "r", "trigger": "request"}
    job = {"type": "job", "file": "a.yaml", "env": None, "run": 1, "step": "http", "job": 2, "queue": "jobs", "new": 1}
    assert [type(msgspec.convert(order, Order)) for order in (run, job)] == [RunOrder, JobOrder]
