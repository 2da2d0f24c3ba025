"""Rebuilds the schema of a mapping's source or destination from its rows."""

from __future__ import annotations

from fieldwright.authoring.editor.mapping import MappingView
from fieldwright.authoring.json_schema import as_schema
from fieldwright.authoring.shapes import Shape, of_rules
from fieldwright.mapping.needs import needs
from fieldwright.records import paths
from fieldwright.records.values import Record


def rebuilt(view: MappingView, side: str) -> Record:
    """A JSON Schema with just the fields that the rows read, or write, and the types known of them so far."""
    known = view.source.shape if view.source else Shape()
    if side == "destination":
        shape = of_rules(view.tree.rules, known)
    else:
        shape = Shape({"object"})
        for path in sorted(needs(view.tree).paths):
            _add(shape, known, path)
    schema: Record = _lenient(as_schema(shape))
    return {"type": "object", "properties": schema.get("properties", {})}


def _add(shape: Shape, known: Shape, path: paths.Path) -> None:
    name, rest = paths.head(known.record.fields, path) or (path[0], path[1:])
    old = known.record.fields.get(name, Shape())
    member = shape.fields.setdefault(name, Shape(old.types - {"null"}))
    if rest and (old.record.fields or not member.types):  # code may go on to the methods of a text
        if "array" in member.types:
            member.item = member.item or Shape()
            member = member.item
        member.types = {"object"}
        _add(member, old, rest)


def _lenient(node: Record) -> Record:
    """Rows do not show what is required."""
    made = {name: value for name, value in node.items() if name != "required"}
    if "properties" in made:
        made["properties"] = {name: _lenient(inner) for name, inner in made["properties"].items()}
    return made | ({"items": _lenient(made["items"])} if "items" in made else {})
