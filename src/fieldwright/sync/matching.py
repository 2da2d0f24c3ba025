"""Finds the destination record that each item means. A key is never guessed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Any

from fieldwright.ports import Row
from fieldwright.records.errors import RecordError
from fieldwright.records.values import is_blank, show
from fieldwright.sync import doubt
from fieldwright.sync.items import Item, Names, Shape, describe, grouped, picked, picker
from fieldwright.sync.target import Target, digest_of


def take_keys(target: Target, items: list[Item]) -> None:
    """Sets `by` and `key` to the first alternative that is complete; an item with none fails."""
    for shape, group in grouped(items, attrgetter("shape")).items():
        if len(shape.keys) == 1 and set(by := shape.keys[0]) <= set(shape.fields):
            keys = picked([shape.fields.index(name) for name in by], [item.row for item in group])
            for item, key in zip(group, keys, strict=True):
                item.by, item.key = by, key
                if None in key or "" in key:
                    item.fail(_incomplete(item))
        elif shape.keys:
            for item in group:
                item.by, item.key = next(complete_keys(item), ((), ()))
                if not item.by:
                    item.fail(_incomplete(item))
        for name in {name for key in shape.keys for name in key if target.field(name).type in ("json", "any")}:
            for item in group:
                if name in shape.fields and isinstance(value := item.value(name), dict | list):
                    item.fail(RecordError(f"the key {name} is {show(value)}, not a single value", field=name))
        for name in shape.lists & {name for key in shape.keys for name in key}:
            for item in group:
                item.fail(RecordError(f"{name} is a list of records, so it cannot be a key", field=name))


def complete_keys(item: Item) -> Iterator[tuple[Names, Row]]:
    for by in item.shape.keys:
        key = tuple(item.value(name) if name in item.shape.fields else None for name in by)
        if not any(map(is_blank, key)):
            yield by, key


def _incomplete(item: Item) -> RecordError:
    names = [name for key in item.shape.keys for name in key]
    blank = [name for name in names if name not in item.shape.fields or is_blank(item.value(name))]
    message = f"the key is incomplete: {' and '.join(blank)} {'is' if len(blank) == 1 else 'are'} empty"
    return RecordError(message, "Fill it in, or skip such rows with skip_record.", field=blank[0])


def all_fields(items: list[Item], more: Sequence[str] = ()) -> list[str]:
    shapes = dict.fromkeys(map(attrgetter("shape"), items))
    return list(dict.fromkeys([*(name for shape in shapes for name in shape.fields), *more]))


def adopt(items: list[Item], rows: Sequence[Any], fields: Sequence[str]) -> None:
    """Gives each item the id and the values of its row, where it has one."""
    pickers: dict[Shape, Any] = {}
    shape: Any = None
    for item, row in zip(items, rows, strict=True):
        if type(row) is tuple:
            if item.shape is not shape:
                shape = item.shape
                if shape not in pickers:
                    leads = shape.fields == tuple(fields[: len(shape.fields)])
                    places = list(map(fields.index, shape.fields))
                    pickers[shape] = itemgetter(slice(len(places))) if leads else picker(places)
                pick = pickers[shape]
            item.id, item.current = row[-1], pick(row)
        elif row is None:
            item.id = None
        else:
            item.fail(row)


def match(target: Target, items: list[Item], more: Sequence[str] = ()) -> tuple[list[str], list[Any]]:
    """Sets `id` and `current` of the items that exist. Gives the fields read, with `more`, and each item's row."""
    fields = all_fields(items, more)
    rows: list[Any] = [None] * len(items)
    places = list(range(len(items)))
    ways = [item.shape.keys if item.id is None else None for item in items]
    for keys, group in grouped(places, ways.__getitem__).items():
        chosen = items if group is places else [items[n] for n in group]
        if keys is None:
            found = list(map(target.get([item.id for item in chosen], fields).get, (item.id for item in chosen)))
        elif not keys:
            found = _by_source_id(target, chosen, fields)
        elif len(keys) == 1:
            found = _by_key(target, keys[0], [item.key for item in chosen], fields)
        else:
            found = _by_alternatives(target, keys, chosen, fields)
        if group is places:
            rows = found
        else:
            for n, row in zip(group, found, strict=True):
                rows[n] = row
    adopt(items, rows, fields)
    return fields, rows


def _by_key(target: Target, by: Names, keys: list[Row], fields: list[str]) -> list[Any]:
    found = target.find(by, keys, fields)
    if list in set(map(type, found)):
        found = [
            several(target, by, key, rows) if type(rows) is list else rows
            for key, rows in zip(keys, found, strict=True)
        ]
    if target.resource.rewrites and target.aliases.number:
        aliases = {n: digest_of([by, keys[n]]) for n, row in enumerate(found) if row is None}
        ids = target.aliases.get_many(list(aliases.values()))
        rows = target.get(ids.values(), fields)
        for n, alias in aliases.items():
            found[n] = rows.get(ids.get(alias))
    return found


def several(target: Target, by: Names, key: Row, rows: list[Row]) -> RecordError:
    ids = ", ".join(show(row[-1]) for row in rows[:10])
    message = f"{describe(by, key)} matches {len(rows)} records of {target.name} (ids {ids})"
    return RecordError(message, "Merge them, or add a field to the key.", field=by[0])


def _by_alternatives(target: Target, keys: tuple[Names, ...], items: list[Item], fields: list[str]) -> list[Any]:
    found: list[Any] = [None] * len(items)
    complete = [dict(complete_keys(item)) for item in items]
    for by in keys:
        places = [n for n, own in enumerate(complete) if by in own]
        for n, row in zip(
            places, _by_key(target, by, [complete[n][by] for n in places], fields) if places else (), strict=True
        ):
            item, first = items[n], found[n]
            if first is None and row is not None:
                found[n], item.by, item.key = row, by, complete[n][by]
            elif type(first) is tuple and type(row) is tuple and first[-1] != row[-1]:
                found[n] = RecordError(
                    f"{item.named()} is {target.name} {show(first[-1])}, "
                    f"but {describe(by, complete[n][by])} is {show(row[-1])}",
                    "Correct the row, or merge the two records.",
                    field=by[0],
                )
            elif type(first) is tuple and isinstance(row, RecordError):
                found[n] = row
    return found


def _by_source_id(target: Target, items: list[Item], fields: list[str]) -> list[Any]:
    ids = target.ids.get_many([item.source_id for item in items if item.source_id is not None])
    rows = target.get((id_ for id_ in ids.values() if id_ is not doubt.DOUBT), fields)
    found = (ids.get(item.source_id or "") for item in items)
    return [
        doubt.unknown_create(target, item.source_id) if id_ is doubt.DOUBT else rows.get(id_)
        for item, id_ in zip(items, found, strict=True)
    ]
