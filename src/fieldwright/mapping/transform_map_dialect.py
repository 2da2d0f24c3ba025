"""Lowers the two tables of a `transform_map` step to the rule tree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from fieldwright.mapping.lowering import Lowering
from fieldwright.mapping.runtime import ValueTable
from fieldwright.mapping.tree import Rule, Source, Tree
from fieldwright.records.errors import SetupError
from fieldwright.records.settings import Settings
from fieldwright.records.values import ABSENT, as_text
from fieldwright.records.where import Where


class FieldMapRow(Settings):
    source_path: str = Field(description="A source field, or a JSONPath.")
    target_field: str = Field(description="The destination field.")
    coalesce: bool = Field(False, description="Match records on this field.")
    default_value: Any = Field(None, description="Used when the source is absent, null or empty text.")


class ValueMapRow(Settings):
    source_field: str = Field(description="The source field to check.")
    source_value: Any = Field(description="The value to match, as text.")
    target_field: str = Field(description="The destination field.")
    target_value: Any = Field(description="The value to set.")


def lower_transform_map(
    field_map: Sequence[FieldMapRow], value_map: Sequence[ValueMapRow], where: Where, scripted: bool
) -> Tree:
    """`scripted` says that a script may supply fields which the source lacks."""
    lowering = Lowering()
    rules: list[Rule] = []
    for n, row in enumerate(field_map):
        at = where / "field_map" / n
        if earlier := next((rule for rule in rules if rule.dest == row.target_field), None):
            lowering.problem(at, f"duplicate destination {row.target_field!r}: it is also set at {earlier.where}")
        default = ABSENT if row.default_value is None else row.default_value
        source = _single(lowering.source(row.source_path, at / "source_path"))
        expected = default is ABSENT and not scripted
        rules.append(Rule(at, row.target_field, source, optional=True, expected=expected, default=default))
    tables: dict[tuple[str, str], tuple[Where, list[tuple[str, Any, Any]]]] = {}
    for n, pair in enumerate(value_map):
        _, entries = tables.setdefault((pair.source_field, pair.target_field), (where / "value_map" / n, []))
        at = where / "value_map" / n / "source_value"
        if isinstance(pair.source_value, dict | list):
            raise SetupError.at(at, "source_value is one value", "Give each value a row of its own.")
        entries.append((at.mark.text or as_text(pair.source_value), pair.source_value, pair.target_value))
    for (name, target), (at, entries) in tables.items():
        table = ValueTable(entries, strict=False, default=ABSENT, partial=True)
        source = _single(lowering.source(name, at / "source_field"))
        rules.append(Rule(at, target, source, optional=True, expected=not scripted, table=table))
    return lowering.checked(Tree(where, rules))


def _single(source: Source) -> Source:
    """A target field takes one value, so a JSONPath's only match stands for itself, and no match is absent."""
    if isinstance(source, tuple):
        return source

    def matched(record: Any) -> Any:
        found = source(record)
        return found if len(found) > 1 else found[0] if found else ABSENT

    return matched
