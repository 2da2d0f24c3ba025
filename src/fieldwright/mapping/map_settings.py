"""The declaration of a `map` rule."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from fieldwright.mapping.tree import IfMissing
from fieldwright.ports import Operator
from fieldwright.records.schema import ScalarType
from fieldwright.records.settings import Python, Settings


class LookupSettings(Settings):
    connector: str | None = Field(None, description="Where to look; by default the pipeline's `lookup_connector`.")
    resource: str = Field(description="The table or model to look in.")
    field: str | None = Field(None, description="The field that must match the rule's value.")
    match: dict[str, str] | None = Field(None, description="Several fields to match, each with its source path.")
    synced: bool = Field(False, description="The value is a source id: resolve it through the id map.")
    where: dict[str, Any] = Field({}, description="Fields that must have these constant values.")
    operator: Operator = Field("=", description="`like` and `ilike` mean contains; `ilike` ignores case.")
    returns: str | None = Field(None, alias="return", description="The field to give; by default the id.")
    if_missing: IfMissing = Field("fail", description="What happens when nothing matches.")
    fields: dict[str, Any] | None = Field(None, description="Rules for more fields of a record that it creates.")


class RuleSettings(Settings):
    source: str | None = Field(None, alias="from", description="A dotted path or JSONPath; `.` is the current value.")
    value: Any = Field(None, description="A constant.")
    code: Python | None = Field(None, description="Python, with `record`, `value` and `mapped`.")
    jsonata: str | None = Field(None, description="A JSONata expression.")
    values: dict[Any, Any] | None = Field(None, description="A value map. A value that it lacks fails the record.")
    strict_types: bool = Field(False, description="The value map tells 1 from '1'.")
    lookup: LookupSettings | None = Field(None, description="Find a record by the value.")
    fields: dict[str, Any] | None = Field(None, description="Rules for the fields of an object.")
    inline: bool = Field(False, description="The object's fields land in the parent.")
    each: Any = Field(None, description="One rule for each element of a list.")
    items: dict[str, Any] | None = Field(None, description="Rules for the fields of each object in a list.")
    loop: bool | None = Field(None, description="Map a source list item by item; true for `each` and `items`.")
    default: Any = Field(None, description="Used when the value is absent, null or empty text.")
    type: ScalarType | None = Field(None, description="Convert the value to this type.")
    format: str | None = Field(None, description="How a date is written, in Luxon tokens.")
    locale: str | None = Field(None, description="How numbers and month names are written, such as `de`.")
    timezone: str | None = Field(None, description="The zone of times that carry no offset; by default UTC.")
    key: bool = Field(False, description="The field is part of the record's key.")
    optional: bool = Field(False, description="When the source lacks the field, leave the destination alone.")
    skip_empty: bool = Field(False, description="Leave the field out when it is null, empty text, false or `[]`.")
    no_create: bool = Field(False, description="Never create related records for this field.")
    no_update: bool = Field(False, description="Never update related records for this field.")
    fill_only: bool = Field(False, description="Write only where the destination has no value.")
    only_if_changed: bool = Field(False, description="Write only when the source changed since the last sync.")
    only_if_triggered: bool = Field(False, description="Apply only if `instance_env['fields']` lists the source.")
    unlink: bool = Field(False, description="Remove related records that the source no longer has.")
    to: Literal["record", "env"] = Field("record", description="`env` writes to `instance_env` instead.")
    filter: Python | None = Field(None, description="Keeps the list items that pass; a single value becomes null.")
    skip_record: Python | None = Field(None, description="Skip the whole record when this is true.")
    comment: str | None = Field(None, description="A note for reviewers.")
    enabled: bool = Field(True, description="False turns the rule off.")
