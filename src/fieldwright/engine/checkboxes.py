"""Gives the checkboxes in a webhook from Odoo their `false` back.

Odoo sends it for an empty field of any type, so it arrives as null. The run can find out which fields are boolean.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from fieldwright.engine.stage import Stage
from fieldwright.mapping.tree import Rule, walk
from fieldwright.ports import Tables
from fieldwright.records.batch import Batch
from fieldwright.records.names import loose, match_name
from fieldwright.records.values import is_from_odoo


def with_checkboxes(batches: Iterator[Batch], stages: Sequence[Stage]) -> Iterator[Batch]:
    """For the rows that enter the first of these stages."""
    for batch in batches:
        if any(map(is_from_odoo, batch.rows)):
            batch = replace(batch, rows=[_restored(row, stages) if is_from_odoo(row) else row for row in batch.rows])
        yield batch


def _restored(row: dict[str, Any], stages: Sequence[Stage]) -> dict[str, Any]:
    empty = [name for name, value in row.items() if value is None]
    return row | {name: False for name in empty if _is_checkbox(str(row["_model"]), name, stages)}


def _is_checkbox(model: str, name: str, stages: Sequence[Stage]) -> bool:
    """As the pipeline's Odoo says, else by what the mapping does with it."""
    first = stages[0]
    if (odoo := first.execution.definition.browsable()) and (known := _type_of(first, odoo, model, name)):
        return known == "boolean"
    for n, stage in enumerate(stages):
        if mapping := getattr(stage.step, "mapping", None):
            rules = (rule for rule in walk(mapping.tree.rules) if _reads(rule, name))
            return any(_takes_boolean(rule, stages[n:]) for rule in rules)
    return False


def _reads(rule: Rule, name: str) -> bool:
    source = rule.source
    return isinstance(source, tuple) and len(source) == 1 and loose(source[0]) == loose(name) and not rule.compute


def _takes_boolean(rule: Rule, stages: Sequence[Stage]) -> bool:
    if rule.table:
        return rule.table.lists_false
    if rule.type or rule.lookup:
        return rule.type == "boolean"
    written = (place for stage in stages for place in stage.step.writes)
    return (place := next(written, None)) is not None and _type_of(stages[0], *place, str(rule.dest)) == "boolean"


def _type_of(stage: Stage, connector: str, resource: str, name: str) -> str | None:
    session = stage.execution.session
    if not (isinstance(session.connector(connector), Tables) and session.exists(connector, resource)):
        return None
    fields = session.target(connector, resource).resource.fields
    return fields[found].type if (found := match_name(name, fields)) else None
