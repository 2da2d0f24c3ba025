"""A test with the mark `drivers` runs twice: as `fieldwright run` does it, and through DBOS as `serve` does.

In both, every step that can be queued is.
"""

import itertools
import queue
from contextlib import closing

import pytest
from support.project import Project

import fieldwright
from fieldwright.engine.execution import Execution
from fieldwright.pipeline import loading
from fieldwright.pipeline.definition import Definition
from fieldwright.pipeline.settings import QueueSettings

NUMBERS = itertools.count()


def pytest_generate_tests(metafunc):
    if mark := metafunc.definition.get_closest_marker("drivers"):
        metafunc.fixturenames.append("driver")
        metafunc.parametrize("driver", mark.args or ["unqueued", "threads", "dbos"], indirect=True)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    from fieldwright.service.service import Service

    with closing(Service(tmp_path_factory.mktemp("served"))) as opened:
        opened.open()
        yield opened


@pytest.fixture
def driver(request, project, monkeypatch):
    if request.param == "unqueued":
        return request.param
    build = Definition.build

    def queued(self, step, findings=None):
        built = build(self, step, findings)
        if not (step.settings.queue or loading.cannot_queue(built, step.settings)):
            step.settings = step.settings.model_copy(update={"queue": QueueSettings()})
        return built

    monkeypatch.setattr(Definition, "build", queued)
    if request.param == "dbos":
        _through(request.getfixturevalue("service"), monkeypatch)
    return request.param


@pytest.fixture
def project(request, project):
    if getattr(request.node, "callspec", None) and request.node.callspec.params.get("driver") == "dbos":
        folder = request.getfixturevalue("service").folder / f"case{next(NUMBERS)}"
        folder.mkdir()
        return Project(folder)
    return project


def _through(service, monkeypatch):
    reports, perform = queue.Queue(), Execution.perform

    def reporting(self, *arguments):
        self.options.on_records = None
        report = perform(self, *arguments)
        if self.duty:
            reports.put(report)
        return report

    def served(kind, direct):
        def start(pipeline, **options):
            if options.keys() & {"changes", "failures", "on_records", "on_progress"}:  # a server takes no such thing
                return direct(pipeline, **options)
            service.start(f"{pipeline.definition.folder.name}/pipeline.yaml", kind, **options)
            return reports.get(timeout=90)

        return start

    monkeypatch.setattr(Execution, "perform", reporting)
    for kind in ("run", "retry"):
        monkeypatch.setattr(fieldwright.Pipeline, kind, served(kind, getattr(fieldwright.Pipeline, kind)))
