"""What each record of a sync may write, so that two jobs never write the same record."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator

from fieldwright.records.values import PENDING, STAYS, Record
from fieldwright.sync import matching
from fieldwright.sync.items import Item, Names, alive
from fieldwright.sync.keys import folder
from fieldwright.sync.shaping import Shaper
from fieldwright.sync.target import Target
from fieldwright.sync.waiting import needs_of

Ties = list[Hashable]


def ties(target: Target, items: list[Item]) -> list[Ties]:
    """For each item: its keys, and those of the related records that it brings along.

    An item whose record shows only when it is matched, or which waits for another, `STAYS`.
    """
    found: list[Ties] = [[STAYS] if item.nested and needs_of(item) else [] for item in items]
    for item, own in zip(items, found, strict=True):
        if item.source_id is not None:
            own.append(item.source_id)
    top = next((item.shape.keys for item in items if item.shape.keys), ())
    _Tying(target, top).records(target, items, found, related=False)
    return found


class _Tying:
    def __init__(self, target: Target, keys: tuple[Names, ...]) -> None:
        self._top, self._top_keys = target, keys

    def records(self, target: Target, items: list[Item], found: list[Ties], related: bool) -> None:
        matching.take_keys(target, alive(items))
        folds = {by: folder(target.resource, by) for shape in {item.shape for item in items} for by in shape.keys}
        for item, own in zip(items, found, strict=True):
            if item.error is not None:
                continue
            keys = item.shape.keys
            if len(keys) > 1 or (related and (not keys or (target is self._top and keys != self._top_keys))):
                own.append(STAYS)
            for by, key in [(item.by, item.key)] if len(keys) == 1 else matching.complete_keys(item):
                if not (item.nested and dict in map(type, key)):  # else the related record is the tie
                    own.append((target, by, folds[by](key)))
        self._below(target, items, found)

    def _below(self, target: Target, items: list[Item], found: list[Ties]) -> None:
        groups: dict[tuple[Target, bool], list[tuple[Record, Ties]]] = defaultdict(list)
        for item, own in zip(items, found, strict=True):
            for home, is_child, record in _nested(target, item) if item.nested and item.error is None else ():
                groups[home, is_child].append((record, own))
        for (home, is_child), group in groups.items():
            inner, owners = (
                Shaper(home).items([record for record, _ in group], [""] * len(group)),
                [o for _, o in group],
            )
            if is_child:  # its key counts only within its parent
                self._below(home, inner, owners)
            else:
                self.records(home, inner, owners, related=True)


def _nested(target: Target, item: Item) -> Iterator[tuple[Target, bool, Record]]:
    shape = item.shape
    for name, value in zip(shape.fields, item.row, strict=True):
        kind = target.kind(name)
        only_read = kind != "to_many" and name in shape.no_create and name in shape.no_update
        if only_read and not any(name in key for key in shape.keys):
            continue
        for record in value if type(value) is list else (value,):
            if type(record) is dict and (reference := record.get(PENDING)):
                if reference["if_missing"] == "create":
                    yield target.session.target(reference["connector"], reference["resource"]), False, record
            elif type(record) is dict and kind is not None:
                yield target.related(name), kind == "to_many", record
