"""Types from other packages that go wrong. docs/extending.md installs one that works."""

import pytest
from support.project import read

from fieldwright.pipeline import registry


@pytest.fixture
def package(project, monkeypatch):
    def add(name, source):
        project.file(f"{name}.py", source)
        (project.folder / f"{name}-1.dist-info").mkdir()
        project.file(f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
        project.file(f"{name}-1.dist-info/entry_points.txt", f"[fieldwright.connectors]\ncounter = {name}:Counter\n")
        monkeypatch.syspath_prepend(project.folder)

    project.connectors["mine"] = {"type": "counter"}
    project.pipeline(read("numbers", "mine"))
    return add


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("lacking", "import abacus", "(lacking:Counter) cannot be loaded: ModuleNotFoundError: No module named"),
        ("plain", "class Counter: ...", "(plain:Counter) is not a subclass of Connector with a Config"),
    ],
)
def test_a_broken_package_is_a_finding_and_spoils_no_other_type(project, package, name, source, message):
    package(name, source)
    assert message in project.mistakes()
    assert list(registry.classes("connector")) == list(registry.CONNECTORS)


def test_two_packages_that_claim_one_name_are_both_named(project, package):
    package("first", "")
    package("second", "")
    assert "'counter' is both first:Counter and second:Counter" in project.mistakes()
