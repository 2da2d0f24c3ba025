"""Imports run one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src" / "fieldwright"
LAYERS = [
    *("records", "ports", "expressions", "mapping", "connectors", "store", "sync", "steps", "pipeline", "engine"),
    *("authoring", "api", "service", "server", "cli"),
]
# Modules that name, for the type checker alone, a class that is built on them.
BACKWARDS = {("engine.execution", "engine.ahead"), ("sync.session", "sync.waiting"), ("sync.target", "sync.session")}


def imports():
    """Each module with those that it imports, also within functions and for types."""
    paths = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in SOURCE.rglob("*.py")}
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    found = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and (parts := node.module.split("."))[0] == "fieldwright":
                for alias in node.names:
                    inner = ".".join([*parts[1:], alias.name])
                    found[name] |= {inner if inner in paths else ".".join(parts[1:])} & paths.keys()
    return found


def test_no_part_imports_a_later_one():
    def layer(module):
        return LAYERS.index(module.partition(".")[0])

    parts = {name: used for name, used in imports().items() if not name.startswith("__")}
    assert [(name, one) for name, used in parts.items() for one in used if layer(one) > layer(name)] == []


def test_no_modules_import_each_other_in_a_circle():
    graph = imports()
    for name, used in BACKWARDS:
        graph[name].remove(used)
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)  # a CycleError names the circle
