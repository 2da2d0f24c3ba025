"""What a picker offers: the fields at one level of a schema, and the resources of a connector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from fieldwright.authoring.drafts import path_to
from fieldwright.authoring.editor.rows import Row
from fieldwright.authoring.editor.trial import scope_of
from fieldwright.authoring.shapes import Shape
from fieldwright.authoring.survey import Survey
from fieldwright.ports import Inbox, ReadRequest
from fieldwright.records import paths
from fieldwright.records.errors import RecordError
from fieldwright.records.values import Record, as_text, is_bookkeeping

_SQLITE_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
_TABLES = "SELECT table_name AS name FROM information_schema.tables WHERE table_schema = {}"


def source_below(shape: Shape, parent: Row | None, in_lookup: bool) -> Shape:
    """The shape at which the paths of a row's children start."""
    for row in scope_of(parent)[: -1 if in_lookup else None] if parent else ():
        found, lacking = shape.follow(paths.split(str(row.rule.get("from", "."))))
        computed = not row.rule.keys().isdisjoint(("code", "jsonata", "value"))
        shape = Shape() if lacking or computed else found
    return shape.record


def destination_below(shape: Shape, parent: Row | None) -> Shape:
    for row in parent.lineage if parent else ():
        if row.dest is not None and not row.rule.get("inline"):
            shape = shape.record.child(row.dest) or Shape()
    return shape.record


def is_list(shape: Shape) -> bool:
    return "array" in shape.types


def fields(shape: Shape, trail: Sequence[str], mask: Callable[[str], str]) -> list[Record]:
    """Those at the end of `trail`. One that `opens` has fields of its own, or leads to a related resource."""
    for name in trail:
        shape = shape.record.child(name) or Shape()
    found = []
    for name, member in shape.record.fields.items():
        if is_bookkeeping(name):
            continue
        field, kinds = member.described, sorted(member.types - {"null"})
        relation = field.relation if field else None
        example = next(map(as_text, (value for value in member.values if value not in (None, ""))), "")
        found.append(
            {
                "name": name,
                "path": path_to(".".join([*trail, name])),
                "label": field.label if field and field.label != name else "",
                "type": relation.resource if relation else " or ".join(kinds).replace("array", "list"),
                "list": is_list(member),
                "required": bool(field and field.required and field.writable and not field.has_default),
                "writable": not field or field.writable,
                "example": mask(example)[:80],
                "choices": dict(field.choices) if field and field.choices else None,
                "opens": bool(member.refers or member.fields or (member.item and member.item.fields)),
            }
        )
    return found


def resources(survey: Survey, connector: str) -> list[Record]:
    """Each with its `name` and `label`. Where none are offered, as by a connector of another package, it is typed."""
    declared = survey.definition.connectors.get(connector)

    def listed(system: Any) -> list[tuple[str, str]]:
        def read(resource: str, **more: Any) -> list[Record]:
            return survey.records(system, ReadRequest(resource, **more))

        match declared.type_name if declared else "":
            case "sql":
                schema = "current_schema()" if system.identity.startswith("postgresql") else "database()"
                query = _SQLITE_TABLES if system.identity.startswith("sqlite") else _TABLES.format(schema)
                return [(one["name"], "") for one in read("tables", filters={"query": query})]
            case "odoo":
                models = read("ir.model", fields=["model", "name"], filters={"domain": [["transient", "=", False]]})
                return [(one["model"], one["name"]) for one in models]
            case "frappe":
                lists = {"doctype": "DocType", "filters": {"istable": 0, "issingle": 0}}
                with suppress(RecordError):  # the login holds, but only a system manager may list them
                    return [(one["name"], "") for one in system.call("frappe.client.get_list", lists)]
            case "odata":
                return [(name, "") for name in system._service.metadata.sets]
            case "http":
                return [(name, "") for name in system.config.resources]
        return [(name, "") for name in system.waiting("*", 0)] if isinstance(system, Inbox) else []

    return [{"name": name, "label": label} for name, label in sorted(survey.ask(connector, listed))]
