"""Turns records into items: names and values as the destination has them, a column at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from itertools import repeat
from types import NoneType
from typing import Any

from fieldwright.records import jsontext, values
from fieldwright.records.batch import Batch
from fieldwright.records.errors import RecordError
from fieldwright.records.names import match_name
from fieldwright.records.values import KEYS, PENDING, Record, is_blank, is_bookkeeping, without_bookkeeping
from fieldwright.store.codec import hashable
from fieldwright.sync.items import Item, Names, Shape, grouped, picker
from fieldwright.sync.target import Target

ITEMS = "items"  # the tag of a batch whose items have been made already
_SCALARS = frozenset({NoneType, str, int, float, bool, Decimal, date, datetime, bytes})
_RULES = {
    values.UNLINK: "unlink",
    values.NO_CREATE: "no_create",
    values.NO_UPDATE: "no_update",
    values.FILL_ONLY: "fill_only",
    values.ONLY_IF_CHANGED: "only_if_changed",
}


def alternatives(key: Any) -> tuple[Names, ...]:
    """`code`, `[sku, variant]` or `[[staff], [login]]` as a list of alternative keys."""
    if not key:
        return ()
    if isinstance(key, str):
        return ((key,),)
    if all(isinstance(part, str) for part in key):
        return (tuple(key),)
    return tuple((part,) if isinstance(part, str) else tuple(part) for part in key)


def _uniform(records: Sequence[Record]) -> bool:
    names, count = tuple(records[0]), len(records)
    if list(map(tuple, records)).count(names) != count:
        return False
    marks = (mark for mark in (KEYS, *_RULES) if mark in names)
    return all([record[mark] for record in records].count(records[0][mark]) == count for mark in marks)


def _transposed(records: Sequence[Record]) -> list[Sequence[Any]]:
    pick = picker([name for name in records[0] if not is_bookkeeping(name)])
    return list(zip(*map(pick, records), strict=True))


def _columns_of(batch: Batch) -> list[Sequence[Any]] | None:
    """The data, if all rows have the same fields and the same bookkeeping."""
    if not batch.rows:
        return None
    if batch.columns is None:
        return _transposed(batch.rows) if _uniform(batch.rows) else None
    columns = dict(zip(batch.columns, zip(*batch.rows, strict=True), strict=True))
    if any(column.count(column[0]) != len(column) for name, column in columns.items() if is_bookkeeping(name)):
        return None
    data = (column for name, column in columns.items() if not is_bookkeeping(name))
    return [tuple(map(str.strip, column)) if batch.padded else column for column in data]


def _unwritable(name: str, column: Sequence[Any], nested: set[int]) -> dict[int, RecordError]:
    """A field of any type takes what it is given, but JSON must be able to hold that."""
    failed = {}
    for n, value in enumerate(column):
        try:
            if n not in nested and type(value) not in _SCALARS:
                jsontext.dumps(value)
        except (TypeError, ValueError) as error:
            failed[n] = RecordError(str(error), field=name)
    return failed


class Shaper:
    def __init__(self, target: Target, key: tuple[Names, ...] = (), scope: Names = ()) -> None:
        """`key` wins over the records' own; the fields of `scope` join every key."""
        self._target, self._key, self._scope = target, key, scope
        self._shapes: dict[Any, Shape] = {}

    def items(self, records: Sequence[Record], positions: Sequence[str]) -> list[Item]:
        if not records:
            return []
        if _uniform(records):
            return self._alike(records, positions)
        items: list[Any] = [None] * len(records)
        places = list(range(len(records)))
        for group in grouped(places, lambda n: self._signature(records[n])).values():
            made = self._alike([records[n] for n in group], [positions[n] for n in group])
            for n, item in zip(group, made, strict=True):
                items[n] = item
        return items

    def items_from(self, batch: Batch) -> list[Item]:
        """Spares positional rows the way through dicts."""
        if ITEMS in batch.tags:
            return list(batch.tags[ITEMS])
        if batch.columns is None or (columns := _columns_of(batch)) is None:
            return self.items(batch.records(), batch.positions())
        return self._shaped(batch.record(0), columns, batch.positions())

    def plain(self, batch: Batch) -> tuple[Shape, list[Sequence[Any]]] | None:
        """The shape and the fitted columns of a batch whose records are all alike, flat and fit."""
        if (columns := _columns_of(batch)) is None:
            return None
        try:
            shape = self._shape_of(batch.record(0))
        except RecordError:
            return None
        fitted, errors, nested = self._fitted(shape, columns)
        return None if errors or nested or len(shape.keys) != 1 or not fitted else (shape, fitted)

    def _signature(self, record: Record) -> Any:
        return tuple(record), *(hashable(record.get(mark)) for mark in (KEYS, *_RULES))

    def _alike(self, records: Sequence[Record], positions: Sequence[str]) -> list[Item]:
        return self._shaped(records[0], _transposed(records), positions)

    def _shape_of(self, sample: Record) -> Shape:
        signature = self._signature(sample)
        return self._shapes.get(signature) or self._shapes.setdefault(signature, self._shape(sample))

    def _fitted(
        self, shape: Shape, columns: Sequence[Sequence[Any]]
    ) -> tuple[list[Sequence[Any]], dict[int, RecordError], set[int]]:
        """With the places of the rows that do not fit, and of those that hold other records."""
        errors: dict[int, RecordError] = {}
        nested: set[int] = set()
        fitted = [
            self._column(name, column, name in shape.lists, errors, nested)
            for name, column in zip(shape.fields, columns, strict=True)
        ]
        return fitted, errors, nested

    def _shaped(self, sample: Record, columns: Sequence[Sequence[Any]], positions: Sequence[str]) -> list[Item]:
        try:
            shape = self._shape_of(sample)
        except RecordError as error:
            return [Item(position, error=error) for position in positions]
        fitted, errors, nested = self._fitted(shape, columns)
        items = list(map(Item, positions, repeat(shape), zip(*fitted, strict=True) if fitted else repeat(())))
        for n in nested:
            items[n].row, items[n].nested = list(items[n].row), True
        for n, failure in errors.items():
            items[n].error = failure
        if len(shape.keys) > 1:
            for item in items:
                self._spare_blank_keys(item)
        return items

    def _shape(self, record: Record) -> Shape:
        target = self._target
        fields = tuple(target.field_name(str(name)) for name in record if not is_bookkeeping(name))
        if len(set(fields)) < len(fields):
            twice = next(name for name in fields if fields.count(name) > 1)
            raise RecordError(f"two fields of the record both mean {twice!r}", "Rename or drop one.", field=twice)
        keys = tuple(
            tuple(dict.fromkeys(target.field_name(name) for name in (*key, *self._scope)))
            for key in self._key or alternatives(record.get(KEYS))
        )
        rules = {
            option: frozenset(match_name(name, fields) or name for name in record.get(mark) or ())
            for mark, option in _RULES.items()
        }
        lists = frozenset(name for name in fields if target.kind(name) in ("to_many", "many_to_many"))
        documents = frozenset(name for name in fields if target.field(name).type == "json")
        return Shape(fields, keys, lists=lists, documents=documents, **rules)

    def _column(
        self, name: str, column: Sequence[Any], is_list: bool, errors: dict[int, RecordError], nested: set[int]
    ) -> Sequence[Any]:
        field = self._target.field(name)
        if is_list:
            nested.update(range(len(column)))
            return column
        may_nest = field.relation or field.type in ("json", "any") or self._target.session.references
        if not may_nest or {dict, list}.isdisjoint(map(type, column)):
            fitted, failed = self._target.column_fitter(name)(column)
        else:
            fitted, failed = list(column), {}
            for n, value in enumerate(column):
                if type(value) is dict and (field.relation or PENDING in value):
                    nested.add(n)
                    continue
                try:
                    fitted[n] = self._target.fitter(name)(without_bookkeeping(value))
                except RecordError as error:
                    failed[n] = error
        if field.type == "any" and not _SCALARS.issuperset(map(type, fitted)):
            failed = _unwritable(name, fitted, nested) | failed
        for n, failure in failed.items():
            errors.setdefault(n, failure)
        return fitted

    def _spare_blank_keys(self, item: Item) -> None:
        """An alternative key that the source left blank says nothing, so it must not clear the destination's."""
        shape = item.shape
        blank = {name for key in shape.keys for name in key if name in shape.fields and is_blank(item.value(name))}
        if blank:
            self.narrow(item, blank)

    def narrow(self, item: Item, without: set[str]) -> None:
        """Leaves fields out of an item."""
        shape, signature = item.shape, (item.shape, frozenset(without))
        if signature not in self._shapes:
            fields = tuple(name for name in shape.fields if name not in without)
            self._shapes[signature] = replace(shape, fields=fields, lists=shape.lists - without)
        item.shape = self._shapes[signature]
        item.row = type(item.row)(
            value for name, value in zip(shape.fields, item.row, strict=True) if name not in without
        )
