"""Turns the nested records of matched items into ids and child edits, and then decides the items."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol

from fieldwright.records.bindings import binding
from fieldwright.records.errors import RecordError, SkipRecord
from fieldwright.records.schema import Relation
from fieldwright.records.values import KEYS, PENDING, Record, is_blank, is_bookkeeping, show
from fieldwright.sync import children, comparing, matching
from fieldwright.sync.items import Item, alive
from fieldwright.sync.keys import Ledger
from fieldwright.sync.shaping import Shaper
from fieldwright.sync.snapshots import note_recomputed
from fieldwright.sync.target import Target, digest_of


class Syncer(Protocol):
    """Syncs related records in their own table."""

    def items(self, records: list[Record], positions: list[str]) -> list[Item]: ...
    def sync(self, items: list[Item]) -> None: ...


# The related target, and whether records may be created and updated there.
Syncers = Callable[[Target, bool, bool], Syncer]


@dataclass
class _Slot:
    """A place in a row, or in a row's list, that holds a record and is to hold its id."""

    item: Item
    name: str
    holder: list[Any]
    place: int
    linked: Any = None  # the id it holds now, which identifies a record without a key

    @property
    def record(self) -> Record:
        record: Record = self.holder[self.place]
        return record

    @property
    def named(self) -> bool:
        """Whether the record says by itself which one it is."""
        return PENDING in self.record or bool(self.record.get(KEYS))


def _cells(record: Record) -> Iterator[Any]:
    for name, value in record.items():
        if type(value) is dict and PENDING not in value:
            yield from _cells(value)
        elif not is_bookkeeping(name):
            yield value


class Relations:
    def __init__(self, target: Target, syncers: Syncers, parent: Relation | None = None) -> None:
        """`parent` is the list that its items are children in."""
        self._target, self._syncers, self._parent = target, syncers, parent
        self._keyless, self._target_of = Ledger(), cache(target.session.target)
        self._below: dict[str, tuple[Shaper, Relations]] = {}

    def link_keys(self, items: list[Item]) -> None:
        """A related record that an item is known by must be an id before anything can be matched."""
        self._link([slot for slot in self._slots(items) if self._identifies(slot)])

    def _identifies(self, slot: _Slot) -> bool:
        shape = slot.item.shape
        if shape.keys or self._parent is None:
            return any(slot.name in key for key in shape.keys)
        return slot.named and slot.name not in shape.fill_only | shape.only_if_changed  # a child known by its content

    def _slots(self, items: list[Item]) -> list[_Slot]:
        return [
            _Slot(item, name, item.row, n)
            for item in items
            if item.nested
            for n, name in enumerate(item.shape.fields)
            if type(item.row[n]) is dict and self._is_record(item, n)
        ]

    def decide(self, items: list[Item]) -> None:
        comparing.note_sources(items)
        if nested := [item for item in items if item.nested]:
            self._link_own_kind(items)
            self._resolve(alive(nested))
            items = alive(items)
        comparing.decide(self._target, items, self._parent.inverse if self._parent else None)
        if self._parent is None:
            note_recomputed(self._target, items)

    def _link_own_kind(self, items: list[Item]) -> None:
        """A related record of the same resource may be one of the items too, so those are matched again after it."""
        target = self._target
        slots = [
            slot
            for slot in (self._slots(items) if self._parent is None else ())
            if slot.named and "answer" not in slot.record.get(PENDING, ()) and self._home(slot) is target
            if not comparing.left_alone(target, slot.item, slot.place)
        ]
        if slots:
            self._link(slots)
            matching.match(target, alive(items))

    def _home(self, slot: _Slot) -> Target:
        if (reference := slot.record.get(PENDING)) is None:
            return self._target.related(slot.name)
        return self._target_of(reference["connector"], reference["resource"])

    def _is_record(self, item: Item, n: int) -> bool:
        name = item.shape.fields[n]
        return name not in item.shape.lists and (self._target.kind(name) is not None or PENDING in item.row[n])

    def _resolve(self, items: list[Item]) -> None:
        target = self._target
        slots: list[_Slot] = []
        lists: list[tuple[Item, int]] = []
        families: dict[str, list[children.Family]] = defaultdict(list)
        for item in items:
            for n, (name, value) in enumerate(zip(item.shape.fields, item.row, strict=True)):
                if name not in item.shape.lists and not (type(value) is dict and self._is_record(item, n)):
                    continue
                held = item.current[n] if item.current is not None else None
                if comparing.left_alone(target, item, n):
                    item.row[n] = held
                elif target.kind(name) == "to_many":
                    families[name] += filter(None, [children.family(item, n)])
                elif name not in item.shape.lists:
                    slots.append(_Slot(item, name, item.row, n, held))
                elif value is not None:
                    listed = item.row[n] = list(value) if isinstance(value, list) else [value]
                    slots += [_Slot(item, name, listed, k) for k, one in enumerate(listed) if type(one) is dict]
                    lists.append((item, n))
                else:
                    item.row[n] = []
        for name, group in families.items():
            self._children(name, group)
        self._link([slot for slot in slots if slot.item.error is None])
        for item, n in lists:
            if item.error is None:
                self._id_list(item, n)

    def _id_list(self, item: Item, n: int) -> None:
        name = item.shape.fields[n]
        related = self._target.related(name)
        try:
            ids = {related.fitter(related.resource.id[0])(id_) for id_ in item.row[n] if not is_blank(id_)}
        except RecordError as error:
            item.fail(RecordError(f"{name} takes ids of {related.name}: {error.message}", "Use a lookup.", field=name))
            return
        held = (item.current[n] or []) if item.current is not None else []
        if fold := related.field(related.resource.id[0]).fold:
            spelled = {fold(str(id_)): id_ for id_ in held}
            ids = {spelled.get(fold(str(id_)), id_) for id_ in ids}
        if name not in item.shape.unlink:
            ids.update(held)
        item.row[n] = held if ids == set(held) else sorted(ids, key=lambda id_: (str(type(id_)), id_))

    def _children(self, name: str, families: list[children.Family]) -> None:
        related, relation = self._target.related(name), self._target.field(name).relation
        if name not in self._below:
            self._below[name] = Shaper(related), Relations(related, self._syncers, relation)
        shaper, below = self._below[name]
        records = [record for one in families for record in one.records]
        mapped = {(name,), *((name, *path) for record in records for path in children.list_paths(related, record))}
        owned = [path[1:] for path in children.owned_paths(self._target, mapped) if path[0] == name and path[1:]]
        items = shaper.items(records, [one.parent.position for one in families for _ in one.records])
        each = iter(items)
        for one in families:
            one.children = [next(each) for _ in one.records]
        families = children.pass_failures_up(families)
        items = [child for one in families for child in one.children]
        below.link_keys(items)
        matching.take_keys(related, alive(items))
        families = children.pass_failures_up(families)
        children.match_children(related, families)
        families = children.pass_failures_up(families)
        wanted = []
        for one in families:
            parent, shape = one.parent, one.parent.shape
            if any(child.shape.only_if_changed or child.shape.lists for child in one.children):
                for child, own in zip(one.children, children.memo_names(one.children), strict=True):
                    child.memo_path = f"{parent.memo_path}{name}/{own}/"
            for child in one.children:
                child.root = parent.root or parent
                if name not in (shape.no_create if child.current is None else shape.no_update):
                    wanted.append(child)
        below.decide(wanted)
        children.take_edits(related, children.pass_failures_up(families), owned)

    def _link(self, slots: list[_Slot]) -> None:
        groups: dict[tuple[Target, bool, bool], list[_Slot]] = defaultdict(list)
        for slot in slots:
            shape, reference = slot.item.shape, slot.record.get(PENDING)
            creates = slot.name not in shape.no_create
            if reference is not None and "answer" in reference:
                path, id_ = reference.get("binds"), reference["answer"]
                self._put(slot, binding(path, id_) if path else id_)
            elif reference is not None:
                groups[self._home(slot), creates, False].append(slot)
            elif (slot.named or slot.linked is None) and all(v == [] or is_blank(v) for v in _cells(slot.record)):
                self._put(slot, None if list(_cells(slot.record)) else slot.linked)  # empty cells are no record
            elif slot.named or slot.linked is None or self._claim(slot):
                groups[self._home(slot), creates, slot.name not in shape.no_update].append(slot)
        for (related, creates, updates), group in groups.items():
            syncer = self._syncers(related, creates, updates)
            items = syncer.items([slot.record for slot in group], [slot.item.position for slot in group])
            for slot, item in zip(group, items, strict=True):
                if not slot.record.get(KEYS):
                    item.id = slot.linked
                    if slot.name in slot.item.shape.lists:  # with nothing to tell them apart by, all fields do
                        item.shape = replace(item.shape, keys=(item.shape.fields,))
            syncer.sync(items)
            self._take_ids(related, group, items)

    def _claim(self, slot: _Slot) -> bool:
        """Records that share a related record without a key must agree on it."""
        home, note = self._home(slot), (digest_of(list(_cells(slot.record))), slot.item.position)
        [(digest, position)] = self._keyless.claim([(slot.name, slot.linked)], [note])
        if digest != note[0] and position != note[1]:
            message = f"it shares {home.name} {show(slot.linked)} with the row at {position}, which has other values"
            slot.item.fail(RecordError(message, f"Give the fields of {slot.name} a key.", field=slot.name))
        return slot.item.error is None

    def _take_ids(self, related: Target, slots: list[_Slot], items: list[Item]) -> None:
        returns = [slot.record.get(PENDING, {}).get("returns") for slot in slots]
        rows = {
            name: related.get(
                (item.id for item, own in zip(items, returns, strict=True) if own == name and item.id), [name]
            )
            for name in set(filter(None, returns))
        }
        for slot, item, name in zip(slots, items, returns, strict=True):
            if item.id is not None and not isinstance(item.error, RecordError):
                self._put(slot, rows[name][item.id][0] if name else item.id)
            elif isinstance(item.error, RecordError):
                slot.item.fail(RecordError(f"{related.name}: {item.error.message}", item.error.remedy, field=slot.name))
            elif isinstance(item.error, SkipRecord):
                message = f"no {related.name} has {item.named()}, and no_create is set"
                slot.item.fail(RecordError(message, "Correct the row, or create that record.", field=slot.name))

    def _put(self, slot: _Slot, id_: Any) -> None:
        try:
            slot.holder[slot.place] = id_ if slot.holder is not slot.item.row else self._target.fitter(slot.name)(id_)
        except RecordError as error:
            slot.item.fail(error)
