"""How a connector describes a resource."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

ScalarType = Literal["string", "integer", "number", "decimal", "boolean", "date", "datetime"]  # what a rule converts to
FieldType = Literal[ScalarType, "time", "binary", "json", "any"]


@dataclass(frozen=True)
class Relation:
    """A `to_one` field holds an id; the other two read as a list of ids in rising order."""

    kind: Literal["to_one", "to_many", "many_to_many"]
    resource: str
    inverse: str | None = None  # to_many: the child's field that holds the parent's id


@dataclass(frozen=True)
class Field:
    """One field. Values travel as the Python type that `type` names, and null as `None`.

    `number` is `float`; `datetime` is aware and in UTC; `json` and `any` are taken as they come. For a relation,
    `type` is that of the ids.
    """

    name: str
    type: FieldType = "any"
    label: str = ""
    required: bool = False  # refuses null
    has_default: bool = False  # the destination may fill it when a create leaves it out
    writable: bool = True
    # Part of the record as a person edits it. `undo` looks for later edits in these fields, and restores them.
    # False for what the system moves by itself (modification stamps, computed values) or is costly to read.
    kept: bool = True
    opaque: bool = False  # reading it back does not show whether a write was taken, as with a password
    unique: bool = False
    length: int | None = None  # most characters
    precision: int | None = None  # most digits of a decimal
    scale: int | None = None  # most digits after the point of a decimal, or of a datetime's seconds
    choices: Mapping[str, str] | None = None  # allowed value -> its label
    null: object = None  # what the system stores for null where it has none, such as 0 or false
    relation: Relation | None = None
    # A write to any of these makes the system compute this field anew, unless that write holds it too.
    follows: frozenset[str] = frozenset()
    # A converted value, not null, as the system will give it back. It may raise `RecordError`.
    respelled: Callable[[Any], Any] | None = None
    fold: Callable[[str], str] | None = None  # texts with the same fold are equal to the system's `=`
    given: bool = False  # of an id with `has_default`: people usually choose it all the same, as they do a code


@dataclass(frozen=True)
class Resource:
    """A table, model, DocType or entity set."""

    name: str
    fields: Mapping[str, Field]
    id: tuple[str, ...] = ("id",)  # the fields that make a record's id; with several, an id is a tuple
    active: str | None = None  # the boolean field that is false on an archived record
    title: str | None = None  # the field by which people know a record
    open: bool = False  # it takes fields that are not listed
    rewrites: bool = False  # what it stores may differ from what was sent, so writes are read back
    write_size: int = 10_000  # most rows in one write
    linger: float = 0  # seconds for which a write may still commit after its sender is gone

    def field(self, name: str) -> Field:
        return self.fields.get(name) or Field(name)
