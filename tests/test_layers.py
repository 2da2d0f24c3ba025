"""Imports run one way."""

import ast
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src" / "fieldwright"
LAYERS = [
    *("records", "ports", "expressions", "mapping", "connectors", "store", "sync", "steps", "pipeline", "engine"),
    *("authoring", "api", "service", "server", "cli"),
]


def test_no_part_imports_a_later_one():
    wrong = []
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())) if own in LAYERS else ():
            if isinstance(node, ast.ImportFrom) and (parts := node.module.split("."))[0] == "fieldwright":
                used = parts[1] if parts[1:] else node.names[0].name
                if used in LAYERS and LAYERS.index(used) > LAYERS.index(own):
                    wrong.append(f"{path.relative_to(SOURCE)} imports {used}")
    assert wrong == []
